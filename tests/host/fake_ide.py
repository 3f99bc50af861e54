"""IDE drives that are less forgiving than an emulator's. A breach of the protocol fails the test."""

import ctypes
import itertools
import math
import struct
from dataclasses import dataclass, field

from fake_board import Board, Function
from fake_bus_master import BusMaster

SECOND, SECTOR = 1_000_000, 512
BUSY, READY, DATA_REQUEST, ERROR = 0x80, 0x50, 0x08, 0x01
ABORTED, UNREADABLE = 0x04, 0x40
READ, WRITE, FLUSH = range(3)
READ_DMA, WRITE_DMA = 0xC8, 0xCA
PAGE, BUS_MASTER_PORT = 4096, 0xF000
PIIX3, RZ1000, RZ1001, CMD640 = 0x70108086, 0x10001042, 0x10011042, 0x06401095
BUFFERS = 0x110000  # up to the end of the board's 2 MB


@dataclass
class Drive:
    """A drive's options, and its contents. Its behaviour is a generator, which yields at each wait."""

    model: str = "Fake disk"
    geometry: tuple = (100, 4, 17)
    lba_sectors: int = 6900  # 0 for a drive that knows only CHS
    max_multiple: int = 16
    refuses_multiple: bool = False
    refuses: tuple = ()  # other commands
    refusal: int = ABORTED  # the error register then; ATA leaves the other bits undefined
    can_flush: bool = True
    atapi: bool = False
    dma: bool = False  # offered, and a mode is selected
    reset_undoes_dma: bool = False
    dma_corrupts: bool = False  # in writes, so that no trial by reading shows it
    words: dict = field(default_factory=dict)  # changes to the answer to IDENTIFY
    spin_up: float = 1000
    latency: float = 300
    bad: dict = field(default_factory=dict)  # sector: how many more times it fails
    interrupts_to_lose: float = 0
    commands_to_hang: int = 0
    medium: dict = field(default_factory=dict)
    cache: dict = field(default_factory=dict)
    cache_on: bool = True

    def sector(self, number):
        return self.cache.get(number) or self.medium.get(number) or struct.pack("<I", number) * 128

    def reset(self):
        self.heads, self.per_track, self.multiple, self.cache_on = 2, 34, 0, True
        self.dma_works = self.dma and not self.reset_undoes_dma

    def identify(self):
        words = [0] * 256
        words[1], words[3], words[6] = self.geometry
        words[27:47] = struct.unpack(">20H", self.model.encode().ljust(40))
        words[47], words[49] = self.max_multiple, 0x200 if self.lba_sectors else 0
        if self.dma:
            words[49], words[63] = words[49] | 0x100, 0x0407
        words[61], words[60] = divmod(self.lba_sectors, 0x10000)
        words[83] = 0x5000 if self.can_flush else 0xFFFF
        return struct.pack("<256H", *(self.words.get(index, word) for index, word in enumerate(words)))

    def address(self, registers):
        low, middle, high, device = registers[3:7]
        if device & 0x40:
            assert self.lba_sectors, "LBA sent to a drive without it"
            return (device & 15) << 24 | high << 16 | middle << 8 | low
        assert device & 15 < self.heads and 1 <= low <= self.per_track
        return ((high << 8 | middle) * self.heads + (device & 15)) * self.per_track + low - 1

    def fails(self, sectors):
        worst = next((number for number in sectors if self.bad.get(number)), None)
        if worst is not None:
            self.bad[worst] -= 1
        return worst is not None

    def store(self, sectors, data):
        (self.cache if self.cache_on else self.medium).update(
            (number, data[i * SECTOR:(i + 1) * SECTOR]) for i, number in enumerate(sectors))

    def transfer(self, registers, writing, block):
        first = self.address(registers)
        end = first + (registers[2] or 256)
        assert end <= (self.lba_sectors or math.prod(self.geometry))
        for start in range(first, end, block):
            sectors = range(start, min(start + block, end))
            if writing:
                data = yield "take", len(sectors) * SECTOR, start != first
            if self.fails(sectors):
                return UNREADABLE
            if writing:
                self.store(sectors, data)
            else:
                yield "give", b"".join(map(self.sector, sectors)), True
        return 0 if writing else None

    def transfer_by_dma(self, registers, writing):
        assert self.dma, "DMA on a drive without it"
        first = self.address(registers)
        sectors = range(first, first + (registers[2] or 256))
        assert sectors.stop <= (self.lba_sectors or math.prod(self.geometry))
        if not self.dma_works:
            return ABORTED
        if self.fails(sectors):
            return UNREADABLE
        if writing:
            data = yield "dma", len(sectors) * SECTOR, False
            self.store(sectors, data[::-1] if self.dma_corrupts else data)
        else:
            yield "dma", b"".join(map(self.sector, sectors)), False
        return 0

    def run(self, code, registers):
        """Returns the error register, or None if the command ends with its data."""
        if code in self.refuses:
            return self.refusal
        if code == 0xEC and not self.atapi:
            yield "give", self.identify(), True
            return None
        if code in (0x20, 0x30) or code in (0xC4, 0xC5) and self.multiple:
            block = self.multiple if code in (0xC4, 0xC5) else 1
            return (yield from self.transfer(registers, code in (0x30, 0xC5), block))
        if code in (READ_DMA, WRITE_DMA):
            return (yield from self.transfer_by_dma(registers, code == WRITE_DMA))
        if code == 0x91:
            self.heads, self.per_track = (registers[6] & 15) + 1, registers[2]
        elif code == 0xC6 and registers[2] in (2, 4, 8, 16) and registers[2] <= self.max_multiple:
            self.multiple = 0 if self.refuses_multiple else registers[2]
            return self.refusal if self.refuses_multiple else 0
        elif code == 0xEF and registers[1] == 0x82:
            self.cache_on = False
        elif code == 0xE7 and self.can_flush:
            self.medium.update(self.cache)
            self.cache.clear()
        else:
            return self.refusal
        return 0


class Channel:
    """A cable. With nothing on it, it reads as `floating`: a byte, or "echo" for the last one written."""

    def __init__(self, pc, irq, drives, floating):
        self.pc, self.irq, self.drives, self.floating = pc, irq, drives, floating
        self.registers = [0] * 8
        self.control = self.last_written = self.error = 0
        self.status = self.stale_status = READY
        self.changed_at = -1
        self.busy_until = 0
        self.interrupt_at = self.command = self.expected = None
        self.buffer = b""
        self.for_dma = None  # the bytes that the drive offers the bus master, or the number that it wants
        self.engine = BusMaster(self)

    @property
    def drive(self):
        return self.drives[self.registers[6] >> 4 & 1]

    @property
    def busy(self):
        return self.pc.now < self.busy_until

    def read_status(self):
        if self.pc.now == self.changed_at:
            return self.stale_status
        if self.busy:
            return BUSY | DATA_REQUEST | ERROR  # the other bits mean nothing
        return self.status if self.drive and not self.drive.atapi else 0

    def about_to_change(self):
        self.stale_status, self.changed_at = self.read_status(), self.pc.now

    def read(self, offset):
        assert not self.engine.has_the_cable, "a drive's register was read in the middle of DMA"
        if not any(self.drives):
            return self.last_written if self.floating == "echo" else self.floating
        if offset == 7 and not self.busy:
            self.engine.advance()
            self.interrupt_at = None
        if offset in (7, "control") or self.busy:
            return self.read_status()
        if offset in (4, 5) and self.drive and self.drive.atapi:
            return (0x14, 0xEB)[offset - 4]
        return self.error if offset == 1 else self.registers[offset]

    def write(self, offset, value):
        assert not self.engine.started, "a drive's register was written with the bus master started"
        self.last_written = value
        if offset == "control":
            if self.control & 4 and not value & 4:
                self.reset()
            self.control = value
        elif offset == 7:
            self.start(value)
        elif not self.busy:
            if offset == 6:
                self.about_to_change()
            self.registers[offset] = value

    def reset(self):
        self.registers, self.status, self.interrupt_at, self.command = [0] * 8, READY, None, None
        self.for_dma = None
        for drive in filter(None, self.drives):
            drive.reset()
        self.busy_until = self.pc.now + max(drive.spin_up for drive in self.drives if drive)

    def start(self, code):
        assert not self.busy and not self.status & DATA_REQUEST, "command to a drive that is not ready"
        assert not any(other.command for other in self.pc.channels), "two commands at once"
        assert self.drive, "command to a missing drive"
        self.pc.commands.append(code)
        self.command = self.drive.run(code, list(self.registers))
        self.proceed(None)
        if self.drive.commands_to_hang:
            self.drive.commands_to_hang -= 1
            self.busy_until, self.interrupt_at = math.inf, None

    def proceed(self, data):
        self.about_to_change()
        self.buffer, self.expected, self.for_dma = b"", None, None
        try:
            what, argument, interrupts = self.command.send(data)
            self.status = READY | DATA_REQUEST
            if what == "dma":
                self.for_dma = argument
            else:
                self.buffer, self.expected = (argument, None) if what == "give" else (b"", argument)
        except StopIteration as end:
            self.command, self.error, interrupts = None, end.value or 0, end.value is not None
            self.status = READY | (ERROR if self.error else 0)
            if not interrupts:
                return
        self.busy_until = self.pc.now + self.drive.latency
        if interrupts and not self.control & 2:
            if self.drive.interrupts_to_lose:
                self.drive.interrupts_to_lose -= 1
            else:
                self.interrupt_at = self.busy_until

    def interrupt(self):
        self.engine.advance()
        self.interrupt_at = None
        self.pc.call("raise_interrupt", self.irq)

    def give(self, size):
        assert not self.busy and self.expected is None and size <= len(self.buffer), "no data to read"
        data, self.buffer = self.buffer[:size], self.buffer[size:]
        if not self.buffer:
            self.proceed(None)
        return data

    def take(self, data):
        self.buffer += data
        assert not self.busy and len(self.buffer) <= (self.expected or 0), "data that was not asked for"
        if len(self.buffer) == self.expected:
            self.proceed(self.buffer)


class Controller(Function):
    """The RZ1000 and the CMD640 come from the BIOS with their faulty read-ahead on."""

    def __init__(self, identity, interface):
        super().__init__(identity, 0x010100 | interface)
        self.identity = identity
        self.config[0x40:0x60] = b"\x33" * 0x20

    def configure(self, offset, size, value):
        assert self.identity != CMD640 or size < 4, "a CMD640 cannot take a 32-bit configuration write"
        super().configure(offset, size, value)

    def reads_ahead(self):
        if self.identity == CMD640:
            return self.config[0x51] & 0xC0 != 0xC0 or self.config[0x57] & 0x0C != 0x0C
        return self.identity in (RZ1000, RZ1001) and self.load(0x40, 2) & 0x2000


class IdePC(Board):
    """With `controller`, a PCI programming interface, there is a bus master; the BIOS set up `bios_dma`."""

    def __init__(self, library, folder, floating=0xFF, controller=None, bios_dma=(), chip=PIIX3, **drives):
        self.controller = Controller(chip, controller or 0)
        self.controller.store(0x04, 2, 1)
        self.controller.store(0x20, 4, BUS_MASTER_PORT | 1)
        super().__init__(library, folder, None if controller is None else 1,
                         {(0, 0, 0): Function(kind=0x060000), (0, 1, 0): self.controller})
        self.channels, self.ports = [], {}
        for index, (base, names) in enumerate([(0x1F0, ("hda", "hdb")), (0x170, ("hdc", "hdd"))]):
            channel = Channel(self, 14 + index, [drives.get(name) for name in names], floating)
            channel.engine.notes = channel.engine.status = sum(
                bit for name, bit in zip(names, (0x20, 0x40)) if name in bios_dma)
            self.channels.append(channel)
            self.ports |= {base + offset: (channel, offset) for offset in range(8)}
            self.ports[base + 0x206] = channel, "control"
            if (controller or 0) & 0x80:
                self.ports |= {BUS_MASTER_PORT + 8 * index + offset: (channel.engine, offset)
                               for offset in (0, 2, 4)}
        self.disks, self.results, self.commands = {}, {}, []
        self.extra_interrupts = False
        self.lent = {}  # slot: the (address, size) of each piece of a request that is under way
        self.hook("on_attach", lambda name, sectors: self.disks.update({name.decode(): sectors}),
                  None, ctypes.c_char_p, ctypes.c_uint32)
        self.hook("on_complete", self.complete, None, ctypes.c_int, ctypes.c_int)
        self.call("pci_init")
        self.now = 0

    def boot(self):
        self.call("ide_init")
        return self

    def read(self, port, size=1):
        if port >> 4 == 0xCF:
            return super().read(port, size)
        assert size == 1, "a wide read"
        device, offset = self.ports[port]
        return device.read(offset)

    def write_wide(self, port, size, value):
        if port >> 4 == 0xCF:
            return super().write_wide(port, size, value)
        device, offset = self.ports[port]
        assert size == (4 if isinstance(device, BusMaster) and offset == 4 else 1), "a write's size is wrong"
        device.write(offset, value)

    def read_words(self, port, memory, words):
        assert not self.controller.reads_ahead(), "data was read through a faulty read-ahead buffer"
        ctypes.memmove(memory, self.ports[port][0].give(2 * words), 2 * words)

    def write_words(self, port, memory, words):
        self.ports[port][0].take(ctypes.string_at(memory, 2 * words))

    def complete(self, slot, error):
        assert slot not in self.results, "request completed twice"
        assert not any(channel.engine.started for channel in self.channels), "the bus master still runs"
        self.results[slot] = error

    def next_event(self):
        if self.extra_interrupts:
            self.call("raise_interrupt", 14)
            self.call("raise_interrupt", 15)
        events = [] if self.timer is None else [(self.timer, self.expire_timer)]
        for channel in self.channels:
            if channel.interrupt_at is not None:
                events.append((channel.interrupt_at, channel.interrupt))
            if channel.engine.done_at is not None:
                events.append((channel.engine.done_at, channel.engine.advance))
        if events:
            when, happen = min(events, key=lambda event: event[0])
            self.now = max(self.now, when)
            happen()

    def expire_timer(self):
        self.timer = None
        self.call("expire_timer")

    def perform(self, *requests, segment_sectors=8, pages=None):
        """Submits (disk, operation, sector, data) requests all at once. Returns (error, data) for each.

        Each piece starts a page. `pages` gives their numbers in BUFFERS, which by default are 0, 1, 2...
        """
        pages, step = iter(pages or itertools.count()), segment_sectors * SECTOR
        origin = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        self.results.clear()
        self.lent.clear()
        for slot, (disk, operation, sector, data) in enumerate(requests):
            self.lent[slot] = pieces = []
            for start in range(0, len(data), step):
                address, piece = BUFFERS + next(pages) * PAGE, data[start:start + step]
                self.memory[address:address + len(piece)] = piece
                pieces.append((address, len(piece)))
            places = (ctypes.c_void_p * len(pieces))(*(origin + address for address, _ in pieces))
            self.call("submit", slot, list(self.disks).index(disk), operation, sector, places,
                      len(data) // SECTOR, segment_sectors)
        deadline = self.now + 600 * SECOND
        while len(self.results) < len(requests):
            assert self.timer is not None and self.now < deadline, "the driver would wait for ever"
            self.next_event()
        assert self.timer is None, "the timer runs while the driver is idle"
        return [(self.results[slot], b"".join(self.memory[start:start + size] for start, size in pieces))
                for slot, pieces in self.lent.items()]
