"""IDE drives that are less forgiving than an emulator's. A breach of the protocol fails the test."""

import ctypes
import math
import struct
from dataclasses import dataclass, field

from fake_pc import FakePC

SECOND, SECTOR = 1_000_000, 512
BUSY, READY, DATA_REQUEST, ERROR = 0x80, 0x50, 0x08, 0x01
ABORTED, UNREADABLE = 0x04, 0x40
READ, WRITE, FLUSH = range(3)


@dataclass
class Drive:
    """A drive's options, and its contents. Its behaviour is a generator, which yields at each wait."""

    geometry: tuple = (100, 4, 17)
    lba_sectors: int = 6900  # 0 for a drive that knows only CHS
    max_multiple: int = 16
    refuses_multiple: bool = False
    can_flush: bool = True
    atapi: bool = False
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

    def identify(self):
        words = [0] * 256
        words[1], words[3], words[6] = self.geometry
        words[27:47] = struct.unpack(">20H", b"Fake disk".ljust(40))
        words[47], words[49] = self.max_multiple, 0x200 if self.lba_sectors else 0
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
                (self.cache if self.cache_on else self.medium).update(
                    (number, data[i * SECTOR:(i + 1) * SECTOR]) for i, number in enumerate(sectors))
            else:
                yield "give", b"".join(map(self.sector, sectors)), True
        return 0 if writing else None

    def run(self, code, registers):
        """Returns the error register, or None if the command ends with its data."""
        if code == 0xEC and not self.atapi:
            yield "give", self.identify(), True
            return None
        if code in (0x20, 0x30) or code in (0xC4, 0xC5) and self.multiple:
            block = self.multiple if code in (0xC4, 0xC5) else 1
            return (yield from self.transfer(registers, code in (0x30, 0xC5), block))
        if code == 0x91:
            self.heads, self.per_track = (registers[6] & 15) + 1, registers[2]
        elif code == 0xC6 and registers[2] in (2, 4, 8, 16) and registers[2] <= self.max_multiple:
            self.multiple = 0 if self.refuses_multiple else registers[2]
            return ABORTED if self.refuses_multiple else 0
        elif code == 0xEF and registers[1] == 0x82:
            self.cache_on = False
        elif code == 0xE7 and self.can_flush:
            self.medium.update(self.cache)
            self.cache.clear()
        else:
            return ABORTED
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
        if not any(self.drives):
            return self.last_written if self.floating == "echo" else self.floating
        if offset == 7 and not self.busy:
            self.interrupt_at = None
        if offset in (7, "control") or self.busy:
            return self.read_status()
        if offset in (4, 5) and self.drive and self.drive.atapi:
            return (0x14, 0xEB)[offset - 4]
        return self.error if offset == 1 else self.registers[offset]

    def write(self, offset, value):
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
        self.buffer, self.expected = b"", None
        try:
            what, argument, interrupts = self.command.send(data)
            self.status = READY | DATA_REQUEST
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


class IdePC(FakePC):
    def __init__(self, library, folder, floating=0xFF, hda=None, hdb=None, hdc=None, hdd=None):
        super().__init__(library, folder)
        self.channels = [Channel(self, 14, [hda, hdb], floating), Channel(self, 15, [hdc, hdd], floating)]
        self.ports = {base + offset: (channel, "control" if offset > 7 else offset)
                      for base, channel in zip((0x1F0, 0x170), self.channels)
                      for offset in (*range(8), 0x206)}
        self.disks, self.results, self.commands = {}, {}, []
        self.extra_interrupts = False
        self.hook("on_attach", lambda name, sectors: self.disks.update({name.decode(): sectors}),
                  None, ctypes.c_char_p, ctypes.c_uint32)
        self.hook("on_complete", self.complete, None, ctypes.c_int, ctypes.c_int)
        self.call("ide_init")

    def read(self, port):
        channel, offset = self.ports[port]
        return channel.read(offset)

    def write(self, port, value):
        channel, offset = self.ports[port]
        channel.write(offset, value)

    def read_words(self, port, memory, words):
        ctypes.memmove(memory, self.ports[port][0].give(2 * words), 2 * words)

    def write_words(self, port, memory, words):
        self.ports[port][0].take(ctypes.string_at(memory, 2 * words))

    def complete(self, slot, error):
        assert slot not in self.results, "request completed twice"
        self.results[slot] = error

    def next_event(self):
        if self.extra_interrupts:
            self.call("raise_interrupt", 14)
            self.call("raise_interrupt", 15)
        waiting = [channel for channel in self.channels if channel.interrupt_at is not None]
        if waiting and (self.timer is None or waiting[0].interrupt_at <= self.timer):
            self.now, waiting[0].interrupt_at = max(self.now, waiting[0].interrupt_at), None
            self.call("raise_interrupt", waiting[0].irq)
        elif self.timer is not None:
            self.now, self.timer = max(self.now, self.timer), None
            self.call("expire_timer")

    def perform(self, *requests, piece_sectors=8):
        """Submits (disk, operation, sector, data) requests all at once. Returns (error, data) for each."""
        buffers = [ctypes.create_string_buffer(data, len(data)) for *_, data in requests]
        self.results.clear()
        for slot, (disk, operation, sector, data) in enumerate(requests):
            self.call("submit", slot, list(self.disks).index(disk), operation, sector, buffers[slot],
                      len(data) // SECTOR, piece_sectors)
        deadline = self.now + 600 * SECOND
        while len(self.results) < len(requests):
            assert self.timer is not None and self.now < deadline, "the driver would wait for ever"
            self.next_event()
        assert self.timer is None, "the timer runs while the driver is idle"
        return [(self.results[slot], buffer.raw) for slot, buffer in enumerate(buffers)]
