"""UHCI, OHCI and EHCI controllers on a fake board, each still in the hands of the BIOS.

A controller fetches its descriptors when a frame begins and writes the last of its results when the frame
ends. It fails the test if they were changed in between.
"""

import ctypes
import struct
from ctypes import c_char_p, c_int, c_uint32, c_uint64

from fake_board import Board, Function
from fake_stick import IN, MS, NAK, OUT, SECTOR, SETUP, SILENCE, STALL

READ, WRITE, FLUSH = range(3)
PACKETS_PER_FRAME = 19
BUFFERS = 0x180000


class Port:
    def __init__(self, controller, stick):
        self.controller, self.stick, self.pc = controller, stick, controller.pc
        self.enabled, self.changed, self.connected_at, self.reset_at = True, False, None, None
        if stick:
            stick.clock, stick.on_vanish = lambda: self.pc.now, self.pull

    def pull(self):
        self.stick = None

    def is_connected(self):
        connected = bool(self.stick and self.pc.now >= self.stick.plugged_at and self.controller.has_ports())
        if connected != (self.connected_at is not None):
            self.changed, self.connected_at = True, self.pc.now if connected else None
            self.enabled &= connected
        return connected

    def end_reset(self):
        if self.is_connected():
            self.stick.reset(self.pc.now - self.reset_at, self.reset_at - self.connected_at)


class Controller(Function):
    def __init__(self, pc, interface, irq, sticks):
        super().__init__(kind=0x0C0300 | interface, irq=irq)
        self.pc = pc
        self.ports = [Port(self, stick) for stick in sticks]
        self.owned, self.running, self.frame = False, False, 0
        self.held, self.write_backs = {}, []

    def has_ports(self):
        return self.owned and not (self.pc.ehci and self.pc.ehci.configured)

    def fetch(self, address, words):
        assert self.load(4, 2) & 4, "it is not a bus master"
        assert address % 16 == 0 and 0x100000 <= address < BUFFERS, f"a descriptor at {address:#x}"
        return struct.unpack_from(f"<{words}I", self.pc.memory, address)

    def put(self, address, value):
        struct.pack_into("<I", self.pc.memory, address, value)

    def hold(self, *addresses):
        self.held.update({address: bytes(self.pc.memory[address:address + 4]) for address in addresses})

    def next_frame(self):
        for address, value in self.held.items():
            assert self.pc.memory[address:address + 4] == value, "a descriptor was changed while live"
        for write_back in self.write_backs:
            write_back()
        self.held, self.write_backs = {}, []
        if self.running:
            self.frame += 1
            self.run_frame()

    def transact(self, token, address, endpoint, toggle, memory, length):
        """One packet. Returns the bytes moved, or NAK, STALL, SILENCE or "babble"."""
        assert length == 0 or 0x100000 <= memory <= len(self.pc.memory) - length, f"data at {memory:#x}"
        data = b"" if token == IN else bytes(self.pc.memory[memory:memory + length])
        answers = [port.stick.packet(token, address, endpoint, toggle, data)
                   for port in self.ports if port.is_connected() and port.enabled]
        answers = [answer for answer in answers if answer != SILENCE] or [SILENCE]
        assert len(answers) == 1, "two devices have one address"
        if isinstance(answers[0], str):
            return answers[0]
        data, its_toggle = answers[0]
        if token != IN:
            return length
        if its_toggle != toggle:
            return NAK  # acknowledged, and thrown away as a repetition
        if len(data) > length:
            return "babble"
        self.pc.memory[memory:memory + len(data)] = data
        return len(data)


class Uhci(Controller):
    """With `forgets` it is a PIIX, which at times does not move a queue past a finished packet."""

    BASE, ACTIVE = 0xD000, 1 << 23

    def __init__(self, pc, irq, sticks, forgets=False):
        super().__init__(pc, 0x00, irq, sticks)
        self.store(0x20, 4, self.BASE | 1)
        pc.plug(self, *range(self.BASE, self.BASE + 32))
        self.forgets, self.packets, self.status, self.enables, self.frame_list = forgets, 0, 0, 0, 0

    def configure(self, offset, size, value):
        super().configure(offset, size, value)
        self.owned |= (offset, value) == (0xC0, 0x8F00)

    def is_interrupting(self):
        return self.status and self.enables and self.load(0xC0, 2) & 0x2000

    def read(self, address):
        offset = address - self.BASE
        if offset < 16:
            return {0: 0, 2: self.status | (0 if self.running else 0x20), 6: self.frame % 2048}[offset]
        if offset >= 16 + 2 * len(self.ports):
            return 0xFF7F
        port = self.ports[offset // 2 - 8]
        connected = port.is_connected()
        return 0x80 | connected | port.changed << 1 | port.enabled << 2 | (
            connected and port.stick.low_speed) << 8

    def write(self, address, value):
        offset = address - self.BASE
        if offset == 0:
            self.running = bool(value & 1)
        elif offset == 2:
            self.status &= ~value
        elif offset == 4:
            self.enables = value
        elif offset == 8:
            assert value % 4096 == 0
            self.frame_list = value
        elif offset >= 16:
            port = self.ports[offset // 2 - 8]
            if port.reset_at is not None and not value & 0x200:
                port.end_reset()
                port.changed = True
            port.enabled = bool(value & 4) and port.is_connected()
            port.reset_at = self.pc.now if value & 0x200 else None
            port.changed &= not value & 2

    def run_frame(self):
        link = self.fetch(self.frame_list + self.frame % 1024 // 4 * 16, 4)[self.frame % 4]
        while not link & 1:
            assert link & 2
            queue = link & ~15
            link, first = self.fetch(queue, 2)
            self.run_queue(queue, first)
        assert not first & 1 and not self.fetch(first, 2)[1] & self.ACTIVE, "a PIIX needs an idle last packet"

    def run_queue(self, queue, pointer):
        for _ in range(PACKETS_PER_FRAME):
            address = pointer & ~15
            if pointer & 1 or not self.fetch(address, 2)[1] & self.ACTIVE or not self.run_packet(address):
                return
            self.packets += 1
            if self.forgets and self.packets % 7 == 0:
                return
            pointer = self.fetch(address, 1)[0]
            self.write_backs.append(lambda pointer=pointer: self.put(queue + 4, pointer))
            if not pointer & 4:
                return

    def signal(self, bit):
        self.write_backs.append(lambda: setattr(self, "status", self.status | bit))

    def run_packet(self, address):
        """Returns whether the queue moves on."""
        _, status, token, memory = self.fetch(address, 4)
        self.hold(address, address + 8, address + 12)
        length = (token >> 21) + 1 & 0x7FF
        outcome = self.transact(token & 0xFF, token >> 8 & 127, token >> 15 & 15, token >> 19 & 1, memory,
                                length)
        if outcome == NAK:
            self.write_backs.append(lambda: self.put(address + 4, status | 1 << 19))
            return False
        status &= ~self.ACTIVE & ~0x7FF
        if isinstance(outcome, str):
            status &= ~(3 << 27 if outcome == SILENCE else 0)
            status |= {STALL: 0, SILENCE: 1 << 18, "babble": 1 << 20}[outcome]
            self.put(address + 4, status | 1 << 22 | 0x7FF)
            self.signal(2)
            return False
        if self.packets % 5 == 0:  # it got through at the second try
            status = status - (1 << 27) | 1 << 18
        self.put(address + 4, status | outcome - 1 & 0x7FF)
        stops = outcome < length and status & 1 << 29
        if stops or status & 1 << 24:
            self.signal(1)
        return not stops


class Ohci(Controller):
    """In the states of `forgets_in`, writes to the frame's timing are lost, as on some SiS and OPTi chips."""

    BASE, TUNED_INTERVAL, NOMINAL_INTERVAL = 0xE0000000, 11998, 11999
    RESET, OPERATIONAL, SUSPENDED = 0x00, 0x80, 0xC0
    ALI_M5237 = 0x523710B9

    def __init__(self, pc, irq, sticks, identity=0x00351033, forgets_in=()):
        super().__init__(pc, 0x10, irq, sticks)
        self.is_m5237, self.forgets_in = identity == self.ALI_M5237, forgets_in
        self.store(0, 4, identity)
        self.store(0x10, 4, self.BASE)
        pc.plug(self, *range(self.BASE, self.BASE + 0x100, 4))
        self.registers = {0x04: 0x180, 0x08: 0, 0x0C: 0, 0x10: 0, 0x34: self.TUNED_INTERVAL, 0x40: 0,
                          0x48: 25 << 24 | len(sticks)}
        self.asked_at, self.reset_at, self.powered_at, self.pulses = None, None, None, {}

    def has_ports(self):
        return super().has_ports() and self.powered_at is not None and self.pc.now >= self.powered_at

    def is_interrupting(self):
        return self.registers[0x10] >> 31 and self.registers[0x10] & self.registers[0x0C]

    def read(self, address):
        offset = address - self.BASE
        assert self.load(4, 2) & 2
        assert not (self.is_m5237 and offset == 0x34), "reading the frame interval hangs an M5237"
        if self.asked_at is not None and not self.owned and self.pc.now > self.asked_at + 5 * MS:
            self.owned = True
            self.registers[0x04] &= ~0x100
        if offset < 0x54:
            return self.frame % 65536 if offset == 0x3C else self.registers[offset]
        port = self.ports[(offset - 0x54) // 4]
        connected, done = port.is_connected(), port in self.pulses and self.pc.now >= self.pulses[port]
        if done and not port.enabled:
            port.end_reset()
            port.enabled = connected
        return (connected | port.enabled << 1 | (connected and port.stick.low_speed) << 9
                | port.changed << 16 | done << 20)

    def write(self, address, value):
        offset, registers = address - self.BASE, self.registers
        assert self.owned or offset in (0x08, 0x10), "the BIOS still owns it"
        if offset == 0x08:
            self.asked_at = self.pc.now if value & 8 else self.asked_at
            registers[0x08] |= value & 6
            if value & 1:
                self.reset_at, self.running = self.pc.now, False
                registers.update({0x04: self.SUSPENDED, 0x10: 0, 0x18: None, 0x34: self.NOMINAL_INTERVAL,
                                  0x40: 0})
        elif offset in (0x0C, 0x14):
            registers[0x0C if offset == 0x0C else 0x10] &= ~value
        elif offset == 0x10:
            registers[0x10] |= value
        elif offset >= 0x54:
            self.write_port(self.ports[(offset - 0x54) // 4], value)
        elif offset not in (0x34, 0x40) or registers[0x04] & 0xC0 not in self.forgets_in:
            registers[offset] = value
        if offset == 0x04:
            self.running = value & 0xC0 == self.OPERATIONAL
            if self.running:
                assert self.pc.now - self.reset_at < 2 * MS and registers[0x18] % 256 == 0
                assert registers[0x34] >> 16 & 0x7FFF and registers[0x40], "no packet would fit in a frame"
                assert registers[0x34] & 0x3FFF == self.TUNED_INTERVAL or self.is_m5237

    def write_port(self, port, value):
        port.enabled &= not value & 1
        port.changed &= not value & 1 << 16
        if value & 0x100:
            self.powered_at = self.pc.now + 50 * MS
        if value & 1 << 20:
            port.pulse_ended = self.pulses.pop(port)
        if value & 0x10:
            if self.pc.now - getattr(port, "pulse_ended", 0) > 3 * MS:
                port.reset_at = self.pc.now
            self.pulses[port], port.enabled = self.pc.now + 10 * MS, False

    def run_frame(self):
        for head, enabled, filled in (0x20, 0x10, 2), (0x28, 0x20, 4):
            if self.registers[0x04] & enabled and self.registers[0x08] & filled:
                if not self.run_endpoint(self.registers[head]):
                    self.registers[0x08] &= ~filled

    def run_endpoint(self, endpoint):
        """Returns whether there was work."""
        control, tail, head, following = self.fetch(endpoint, 4)
        assert following == 0
        if control & 1 << 14 or head & 1 or head & ~15 == tail:
            return False
        work = head & ~15
        flags, memory, after, last = self.fetch(work, 4)
        self.hold(endpoint + 4, endpoint + 8, work + 12)
        assert flags & 1 << 25 and (memory == 0 or memory >> 12 == last >> 12)
        size, condition = control >> 16 & 0x7FF, None
        for _ in range(PACKETS_PER_FRAME):
            length = min(size, last + 1 - memory) if memory else 0
            outcome = self.transact((SETUP, OUT, IN)[flags >> 19 & 3], control & 127, control >> 7 & 15,
                                    flags >> 24 & 1, memory, length)
            if isinstance(outcome, str):
                condition = {NAK: None, STALL: 4, SILENCE: 5, "babble": 8}[outcome]
                break
            flags, memory = flags ^ 1 << 24, 0 if memory + outcome > last else memory + outcome
            if memory == 0 or outcome < length:
                condition = 0 if memory == 0 or flags & 1 << 18 else 9
                break
        self.put(work + 4, memory)
        self.put(work, flags if condition is None else flags & 0x0FFFFFFF | condition << 28)
        if condition is not None:
            self.write_backs.append(lambda: self.retire(endpoint, work, after | bool(condition)))
        return True

    def retire(self, endpoint, work, head):
        self.put(work + 8, 0)
        self.put(endpoint + 8, head)
        self.registers[0x0C] |= 2


class Ehci(Function):
    """A `stubborn` BIOS never answers the request to let go."""

    BASE, OPERATIONAL, LEGACY = 0xE0001100, 0x20, 0x70

    def __init__(self, pc, stubborn):
        super().__init__(kind=0x0C0320)
        self.stubborn, self.configured, self.running = stubborn, True, True
        self.store(0x10, 4, self.BASE)
        self.store(0x68, 2, self.LEGACY << 8 | 0x0A)
        self.store(self.LEGACY, 8, 0xE03F << 32 | 1 << 16 | 1)
        pc.plug(self, *range(self.BASE, self.BASE + 0x100, 4))

    def configure(self, offset, size, value):
        super().configure(offset, size, value)
        if self.config[self.LEGACY + 3] and not self.stubborn:
            self.config[self.LEGACY + 2] = 0

    def read(self, address):
        return {0: 0x01000000 | self.OPERATIONAL, 8: 0x6800, self.OPERATIONAL: int(self.running),
                self.OPERATIONAL + 4: 0 if self.running else 0x1000}[address - self.BASE]

    def write(self, address, value):
        assert self.load(self.LEGACY + 2, 6) == 0x100, "the BIOS still owns it, or still traps"
        offset = address - self.BASE - self.OPERATIONAL
        if offset == 0:
            assert not (value & 2 and self.running), "reset while running"
            self.running = bool(value & 1)
        elif offset == 0x40:
            self.configured = bool(value)


class UsbPC(Board):
    """Boots with these sticks on the ports. `wired` says whether the interrupt line is the one it seems."""

    def __init__(self, library, folder, kind, *sticks, irq=11, wired=True, ehci=None, enabled=1, **options):
        super().__init__(library, folder, mechanism=1)
        self.irq, self.in_handler, self.disks, self.results = irq if wired else None, False, {}, {}
        self.ehci = ehci and Ehci(self, ehci == "stubborn")
        self.controller = kind(self, irq, [*sticks, None][:max(2, len(sticks))], **options)
        self.functions = {(0, 0, 0): Function(kind=0x060000), (0, 4, 0): self.controller,
                          (0, 5, 0): self.ehci}
        self.hook("on_clock", lambda: self.now, c_uint64)
        self.hook("on_attach", lambda name, size: self.disks.update({name.decode(): size}), None, c_char_p,
                  c_uint32)
        self.hook("on_complete", self.results.__setitem__, None, c_int, c_int)
        self.kstat("usb.enabled").value = enabled
        self.call("pci_init")
        self.call("usb_init")

    def delay(self, microseconds):
        end = self.now + microseconds
        while self.now // MS < end // MS and not self.failures:
            self.now = (self.now // MS + 1) * MS
            self.controller.next_frame()
            if self.irq and self.controller.is_interrupting() and not self.in_handler:
                self.in_handler = True
                self.kernel.raise_interrupt(self.irq)
                self.in_handler = False
                assert not self.controller.is_interrupting(), "the handler left the line asserted"
        self.now = max(self.now, end)

    def perform(self, operation, first=0, data=b"", disk=0, segment_sectors=8):
        """Returns the request's error and its memory afterwards."""
        assert disk < len(self.disks), self.log
        self.results.clear()
        self.memory[BUFFERS:BUFFERS + len(data)] = data
        start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory, BUFFERS))
        places = (ctypes.c_void_p * 16)(*range(start, start + len(data), segment_sectors * SECTOR))
        self.call("submit", 0, disk, operation, first, places, len(data) // SECTOR, segment_sectors)
        self.call("run_task")
        return self.results[0], bytes(self.memory[BUFFERS:BUFFERS + len(data)])
