"""A board with a PCI bus or none, and its chips: 8259, PIT, battery clock, 8042 and UART.

Every access takes a microsecond of the virtual clock. A port with nothing behind it reads as all ones.
"""

import ctypes
import re
from ctypes import c_uint8

from fake_pc import FakePC

PIT_HZ, PIT_PERIOD = 1193182, 11932


class Function:
    """One function of a PCI device."""

    def __init__(self, identity=0x12345678, kind=0x020000, irq=0, header=0):
        self.config = bytearray(256)
        for offset, size, value in (0, 4, identity), (9, 3, kind), (0x0E, 1, header), (0x3C, 1, irq):
            self.store(offset, size, value)

    def load(self, offset, size):
        return int.from_bytes(self.config[offset:offset + size], "little")

    def store(self, offset, size, value):
        self.config[offset:offset + size] = value.to_bytes(size, "little")

    def configure(self, offset, size, value):
        self.store(offset, size, value)


class Board(FakePC):
    """`functions` maps (bus, slot, function) to a Function; `chips` maps an address to what answers there."""

    def __init__(self, library, folder, mechanism=None, functions=None, echoes=False):
        super().__init__(library, folder)
        self.mechanism, self.functions, self.echoes = mechanism, functions or {}, echoes
        self.chips, self.accesses, self.on_the_bus = {}, 0, 0xFF
        self.pci_address = self.pci_bus = 0
        self.memory = memoryview((c_uint8 * (2 << 20)).in_dll(self.kernel, "physical_memory")).cast("B")

    def plug(self, chip, *addresses):
        self.chips.update(dict.fromkeys(addresses, chip))
        return chip

    def delay(self, microseconds):
        self.on_the_bus = 0  # a pause is a write to port 0x80
        self.now += microseconds

    def access(self):
        self.accesses += 1
        self.delay(1)

    def config_register(self, port):
        if self.mechanism == 1 and 0xCFC <= port <= 0xCFF and self.pci_address >> 31:
            address = self.pci_address
            place = address >> 16 & 0xFF, address >> 11 & 31, address >> 8 & 7
            return self.functions.get(place), (address & 0xFC) + port % 4
        if self.mechanism == 2 and port >> 12 == 0xC and self.pci_address & 0xF0:
            return self.functions.get((self.pci_bus, port >> 8 & 15, self.pci_address >> 1 & 7)), port & 0xFF
        return None, 0

    def read(self, port, size=1):
        echo = self.on_the_bus
        self.access()
        function, offset = self.config_register(port)
        if function:
            return function.load(offset, size)
        if (port, size, self.mechanism) in ((0xCF8, 4, 1), (0xCF8, 1, 2)):
            return self.pci_address
        if (port, size, self.mechanism) == (0xCFA, 1, 2):
            return self.pci_bus
        if port in self.chips:
            return self.chips[port].read(port)
        return echo if self.echoes else (1 << 8 * size) - 1

    def write(self, port, value):
        self.write_wide(port, 1, value)

    def write_wide(self, port, size, value):
        self.access()
        self.on_the_bus = value
        function, offset = self.config_register(port)
        if function:
            function.configure(offset, size, value)
        elif (port, size, self.mechanism) in ((0xCF8, 4, 1), (0xCF8, 1, 2)):
            self.pci_address = value
        elif (port, size, self.mechanism) == (0xCFA, 1, 2):
            self.pci_bus = value
        elif port in self.chips:
            self.chips[port].write(port, value)


class Pic:
    """One 8259. `lines` gives the bits that are requesting."""

    def __init__(self, lines=lambda: 0):
        self.lines, self.mask, self.in_service = lines, 0, 0
        self.words_due, self.shows_in_service, self.ends = 0, False, 0

    def read(self, port):
        return self.mask if port & 1 else self.in_service if self.shows_in_service else self.lines()

    def write(self, port, value):
        if port & 1 and self.words_due:
            self.words_due -= 1
        elif port & 1:
            self.mask = value
        elif value == 0x11:
            self.words_due = 3
        elif value == 0x20:
            assert self.in_service, "an end of interrupt with none in service"
            self.in_service &= self.in_service - 1
            self.ends += 1
        else:
            self.shows_in_service = {0x0A: False, 0x0B: True}[value]


class Pit:
    """Channel 0. One that `tears` does not latch, so a carry may come between the two bytes."""

    def __init__(self, board, tears=False):
        self.board, self.tears = board, tears
        self.latched, self.high_is_next, self.ticks_taken = 0, False, 0

    def counts(self):
        return self.board.now * PIT_HZ // 1_000_000

    def is_requesting(self):
        return self.counts() // PIT_PERIOD > self.ticks_taken

    def latch(self):
        self.latched = PIT_PERIOD - self.counts() % PIT_PERIOD

    def read(self, port):
        if self.tears:
            self.latch()
        self.high_is_next = not self.high_is_next
        return self.latched & 0xFF if self.high_is_next else self.latched >> 8

    def write(self, port, value):
        if port == 0x43:
            assert value in (0, 0x34), "only the rate generator can tell the time"
            self.latch()


class Rtc:
    """Holds `before` up to the microsecond `change`, and `after` from then on. Both are datetimes."""

    def __init__(self, board, before, after=None, change=0, form=0x02, battery=0x80):
        self.board, self.before, self.after, self.change = board, before, after or before, change
        self.form, self.battery, self.index = form, battery, 0

    def write(self, port, value):
        assert port == 0x70
        self.index = value

    def read(self, port):
        date = self.before if self.board.now < self.change else self.after
        twelve = not self.form & 0x02
        fields = {0: date.second, 2: date.minute, 4: (date.hour % 12 or 12) if twelve else date.hour,
                  7: date.day, 8: date.month, 9: date.year % 100}
        if self.index not in fields:
            return {10: 0x26, 11: self.form, 13: self.battery}[self.index]
        value = fields[self.index] if self.form & 0x04 else int(str(fields[self.index]), 16)
        return value | (0x80 if self.index == 4 and twelve and date.hour >= 12 else 0)


class KeyboardController:
    """An 8042. One that is `deaf` takes no commands, like some BIOSes' imitations.

    `coming` holds (time, byte, "keyboard" or "mouse"). A keyboard that is turned off keeps its bytes, except
    one that it had begun to send. An answer takes time, and queues behind whatever came first.
    """

    ANSWER_US, BYTE_US = 30, 1000
    INTERRUPT, KEYBOARD_OFF, TRANSLATE = 0x01, 0x10, 0x40

    def __init__(self, board, deaf=False, mode=KEYBOARD_OFF | TRANSLATE, coming=()):
        self.board, self.deaf, self.mode, self.coming = board, deaf, mode, list(coming)
        self.waiting, self.off_since, self.command, self.busy_until = [], -self.BYTE_US, None, 0

    def advance(self):
        for event in sorted(self.coming):
            time, byte, source = event
            held_back = self.mode & self.KEYBOARD_OFF and time >= self.off_since + self.BYTE_US
            if time <= self.board.now and not (source == "keyboard" and held_back):
                self.coming.remove(event)
                self.waiting.append((byte, source))

    def read(self, port):
        self.advance()
        if port == 0x60:
            return self.waiting.pop(0)[0]
        busy = 0x02 if self.board.now < self.busy_until else 0
        return busy | (0 if not self.waiting else 0x21 if self.waiting[0][1] == "mouse" else 0x01)

    def write(self, port, value):
        assert self.board.now >= self.busy_until, "the controller has not taken the last byte"
        assert port == 0x60 or value in (0x20, 0x60, 0xAD, 0xAE), "a self-test or reset upsets an imitation"
        assert port == 0x64 or self.command == 0x60, "this byte would go to the keyboard as a command"
        self.advance()
        if self.deaf:
            return
        self.command, self.busy_until = value if port == 0x64 else None, self.board.now + 10
        if port == 0x60:
            self.mode = value
        elif value == 0x20:
            self.coming.append((self.board.now + self.ANSWER_US, self.mode, "controller"))
        elif value == 0xAD and not self.mode & self.KEYBOARD_OFF:
            self.mode, self.off_since = self.mode | self.KEYBOARD_OFF, self.board.now
        elif value == 0xAE:
            self.mode &= ~self.KEYBOARD_OFF


PARITY_ERROR, FRAMING_ERROR, BREAK = 0x04, 0x08, 0x10


def low_periods(data, baud, bits=8, start=0):
    """What sending `data` does to a serial line: the (from, to) microseconds in which it is low."""
    levels = "".join("0" + f"{byte:0{bits}b}"[::-1] + "1" for byte in data)
    return [(start + run.start() * 1e6 / baud, start + run.end() * 1e6 / baud)
            for run in re.finditer("0+", levels)]


def as_received(lows, restarts=False):
    """The (time, byte, errors) that a receiver at 115200 baud, 8N1, makes of a line.

    After a break the PC16550D waits for the line to rise. One that `restarts` takes the missing stop bit for
    a start bit, as that chip does after other framing errors, so the end of a break can be a valid byte.
    """
    bit, time, frames = 1e6 / 115200, 0, []
    for start, end in lows:
        while (time := max(time, start)) + bit / 2 < end:
            samples = [not any(a <= time + (n + 0.5) * bit < b for a, b in lows) for n in range(1, 10)]
            byte = sum(level << n for n, level in enumerate(samples[:8]))
            errors = 0 if samples[8] else FRAMING_ERROR | (BREAK if end >= time + 10 * bit else 0)
            frames.append((int(time + 10 * bit), byte, errors))
            time = end if errors & BREAK and not restarts else time + (9.5 if samples[8] else 9) * bit
    return frames


class Uart:
    """A character takes its real time, and one too many fails. Its FIFO is "none", "faulty" or "good".

    `coming` holds what as_received() gives. A byte's errors show when it is next to be read, and only once.
    """

    CHARACTER_US = 87

    def __init__(self, board, fifo):
        self.board, self.fifo, self.fifo_on = board, fifo, False
        self.registers, self.sent, self.idle_at = [0] * 8, bytearray(), 0
        self.coming, self.received, self.errors = [], [], 0

    def advance(self):
        room = 16 if self.fifo_on else 1
        while self.coming and self.coming[0][0] <= self.board.now:
            _, byte, errors = self.coming.pop(0)
            if len(self.received) == room:
                self.errors |= 0x02
                self.received = self.received if self.fifo_on else []
            if not self.received:
                self.errors |= errors
            self.received = [*self.received, (byte, errors)][:room]

    def cause(self):
        self.advance()
        enabled = self.registers[1]
        return 0x06 if self.errors and enabled & 4 else 0x04 if self.received and enabled & 1 else 0x01

    def held(self):
        """Characters that wait behind the one being shifted out."""
        return max(0, self.idle_at - self.board.now - 1) // self.CHARACTER_US

    def read(self, port):
        self.advance()
        if port % 8 == 0:
            byte, _ = self.received.pop(0)
            self.errors |= self.received[0][1] if self.received else 0
            return byte
        if port % 8 == 5:
            status, self.errors = self.errors | bool(self.received), 0
            return status | (0 if self.held() else 0x20) | (0x40 if self.board.now >= self.idle_at else 0)
        if port % 8 == 2:
            return self.cause() | ({"faulty": 0x80, "good": 0xC0}[self.fifo] if self.fifo_on else 0)
        return self.registers[port % 8]

    def write(self, port, value):
        if port % 8 < 2 and self.registers[3] & 0x80:
            return
        self.registers[port % 8] = value
        if port % 8 == 2:
            self.fifo_on = bool(value & 1) and self.fifo != "none"
        elif port % 8 == 0:
            assert not (self.fifo_on and self.fifo == "faulty"), "this FIFO must stay off"
            assert self.held() < (16 if self.fifo_on and self.fifo == "good" else 1), "overrun"
            self.idle_at = max(self.idle_at, self.board.now) + self.CHARACTER_US
            self.sent.append(value)


def array(board, kind, name, length):
    return (kind * length).from_address(ctypes.addressof(c_uint8.in_dll(board.kernel, name)))
