"""The source for the board's own chips against fakes: what emulators are too kind to show."""

import ctypes
import functools
import itertools
import random
import struct
from ctypes import c_bool, c_char_p, c_int, c_uint8, c_uint32, c_uint64
from datetime import datetime, timezone

import pytest

from fake_board import (BREAK, FRAMING_ERROR, PARITY_ERROR, Board, Function, KeyboardController, Pic, Pit,
                        Rtc, Uart, array, as_received, low_periods)
from fake_pc import compile_driver

KB, MB = 1 << 10, 1 << 20
KERNEL_END = 0x140000
RAM, RESERVED = 1, 2


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_driver(
        tmp_path_factory.mktemp("board") / "board.so", "tests/host/board/around_board.c", "drivers/pci/*.c",
        "arch/x86/pi[ct].c", "arch/x86/rtc.c", "arch/x86/multiboot.c", "kern/core/clock.c",
        "kern/core/interrupt.c", "drivers/console/*.c")


@pytest.fixture
def make_board(library, tmp_path):
    return functools.partial(Board, library, tmp_path)


def pages(ranges):
    return sorted(page for start, end in ranges for page in range(start, end, 4 * KB))


def free_pages(board):
    found = (c_uint32 * 65)()
    board.call("multiboot_find_memory", found)
    return pages(list(zip(found[1::2], found[2::2]))[:found[0]])


@pytest.mark.parametrize("upper_kb, entries, expected", [
    (3 * KB, None, [(KERNEL_END, 4 * MB)]),
    (14 * KB, [], [(KERNEL_END, 15 * MB)]),
    (14 * KB, [(0, 639 * KB, RAM), (MB, 14 * MB, RAM), (16 * MB, 16 * MB, RAM)],
     [(KERNEL_END, 15 * MB), (16 * MB, 32 * MB)]),
    (0, [(15 * MB + 5, MB - 10, RESERVED), (8 * MB, 24 * MB + 99, RAM), (0, 8 * MB, RAM), (2 * MB, MB, RAM),
         (639 * KB, KB, RESERVED)], [(KERNEL_END, 15 * MB), (16 * MB, 32 * MB)]),
    (0, [(0, 639 * KB, RAM), (MB, 3 << 30, RAM), (4 << 30, 2 << 30, RAM), ((4 << 30) + MB, MB, RESERVED),
         (1 << 63, (1 << 64) - 1, RESERVED)], [(KERNEL_END, 768 * MB)]),
], ids=["no map, 4 MB", "empty map", "hole at 15 MB", "unsorted, overlapping, unaligned", "above 4 GB"])
def test_memory_maps(make_board, upper_kb, entries, expected):
    board = make_board()
    packed = b"".join(struct.pack("<IQQI", 20, *entry) for entry in entries or [])
    info = array(board, c_uint32, "multiboot_info", 12)
    info[0:3], info[11] = (1 if entries is None else 0x41, 639, upper_kb), len(packed)
    array(board, c_uint8, "multiboot_map", len(packed))[:] = packed
    assert free_pages(board) == pages([(64 * KB, 636 * KB), *expected])


@pytest.mark.parametrize("ebda, base_kb, end_kb", [(0, 640, 636), (0x9FC0, 639, 636), (0x9600, 640, 600),
                                                   (0, 510, 508), (0x9E80, 620, 620), (0x40, 0xFFFF, 636)])
def test_the_bios_keeps_both_ends_of_low_memory_whatever_its_map_says(make_board, ebda, base_kb, end_kb):
    board = make_board()
    array(board, c_uint32, "multiboot_info", 3)[:] = (1, 640, 3 * KB)
    board.memory[0x40E:0x415] = struct.pack("<H3xH", ebda, base_kb)
    assert free_pages(board) == pages([(64 * KB, end_kb * KB), (KERNEL_END, 4 * MB)])


def test_every_module_is_kept_out_of_free_memory(make_board):
    board = make_board()
    array(board, c_uint32, "multiboot_info", 6)[:] = (9, 640, 3 * KB, 0, 0, 2)
    array(board, c_uint32, "multiboot_modules", 8)[:] = (3 * MB, 3 * MB + 1, 0, 0, 2 * MB, 3 * MB, 0, 0)
    assert free_pages(board) == pages([(64 * KB, 636 * KB), (KERNEL_END, 2 * MB), (3 * MB + 4 * KB, 4 * MB)])


def pci_devices(board):
    board.call("pci_init")
    count = c_uint32.in_dll(board.kernel, "pci_device_count").value
    raw = bytes(array(board, c_uint8, "pci_devices", 14 * count))
    return [(fields[:3], fields[-1]) for fields in struct.iter_unpack("<3Bx2H4BBx", raw)]


@pytest.mark.parametrize("mechanism", [1, 2])
def test_pci_mechanisms(make_board, mechanism):
    bridge, everywhere = Function(kind=0x060400), Function(irq=0xFF)
    bridge.store(0x19, 1, 1)
    board = make_board(mechanism, {
        (0, 0, 0): Function(kind=0x060000), **{(0, 3, number): everywhere for number in range(8)},
        (0, 7, 0): Function(header=0x80), (0, 7, 5): Function(irq=11), (0, 15, 0): bridge,
        (1, 2, 0): Function(irq=9)})
    assert pci_devices(board) == [((0, 0, 0), 0), ((0, 3, 0), 0), ((0, 7, 0), 0), ((0, 7, 5), 11),
                                  ((0, 15, 0), 0), ((1, 2, 0), 9)]
    assert f"mechanism {mechanism}" in board.log
    assert mechanism == 1 or board.pci_address == 0, "the window must not be left over ports 0xC000 and up"


@pytest.mark.parametrize("echoes", [False, True])
def test_no_pci(make_board, echoes):
    board = make_board(echoes=echoes)
    assert pci_devices(board) == [] and "pci: none" in board.log


class SharedLine:
    """Two devices with drivers, 0 and 1, on one level-triggered line of the slave; any other has none."""

    IRQ, BIT = 11, 1 << 3

    def __init__(self, board):
        self.board, self.asking = board, set()
        self.master, self.slave = board.plug(Pic(), 0x20, 0x21), board.plug(Pic(), 0xA0, 0xA1)
        board.hook("on_device", self.silence, c_bool, c_int)
        board.hook("tsc_read", lambda: 0, c_uint32)
        c_bool.in_dll(board.kernel, "cpu").value = True
        board.call("pic_init")
        for device in 0, 1:
            board.call("attach_sharer", device, self.IRQ)

    def silence(self, device):
        was_asking = device in self.asking
        assert not was_asking or self.slave.in_service or self.slave.mask & self.BIT, "acknowledged too soon"
        self.asking.discard(device)
        return was_asking

    def ask(self, *devices):
        """Returns how many interrupts it takes for the line to fall silent."""
        self.asking.update(devices)
        for taken in range(5000):
            if not self.asking or self.slave.mask & self.BIT:
                return taken
            self.master.in_service, self.slave.in_service = 1 << 2, self.BIT
            self.board.call("interrupt_dispatch", self.IRQ, False)
            assert self.master.in_service == self.slave.in_service == 0
        raise AssertionError("nothing but interrupts")


def test_a_shared_line_serves_both_devices_and_is_not_masked_for_one_that_is_quiet(make_board):
    line = SharedLine(make_board())
    assert line.ask(0, 1) == 1 and (line.master.mask, line.slave.mask) == (0xFB, 0xF7)
    for device in 0, 1:
        assert all(line.ask(device) == 1 for _ in range(1100))


def test_a_line_that_nobody_claims_is_masked_and_polled(make_board):
    line = SharedLine(board := make_board())
    assert line.ask("stranger") == 1000 and board.log.count("irq 11: an unknown device") == 1
    for device in 0, 1:
        assert line.ask(device) == 0 and board.timer is not None
        board.timer = None
        board.call("expire_timer")
        assert line.asking == {"stranger"}


@pytest.mark.parametrize("irq, in_service, ends, spurious", [
    (7, (0, 0), (0, 0), 1), (15, (4, 0), (1, 0), 1), (7, (0x80, 0), (1, 0), 0), (15, (4, 0x80), (1, 1), 0)])
def test_spurious_interrupts(make_board, irq, in_service, ends, spurious):
    line = SharedLine(board := make_board())
    line.master.in_service, line.slave.in_service = in_service
    board.call("interrupt_dispatch", irq, False)
    assert (line.master.ends, line.slave.ends) == ends and board.kstat("interrupt.spurious").value == spurious
    assert not line.master.shows_in_service and not line.slave.shows_in_service


class Clock:
    def __init__(self, board, tears=False, tsc=None):
        self.board, self.pit = board, board.plug(Pit(board, tears), 0x40, 0x43)
        self.pic = board.plug(Pic(self.pit.is_requesting), 0x20, 0x21)
        board.plug(Rtc(board, datetime(1995, 8, 24)), 0x70, 0x71)
        board.hook("tsc_read", tsc or self.no_tsc, c_uint32)
        c_bool.in_dll(board.kernel, "cpu").value = bool(tsc)
        board.kernel.clock_now.restype = c_uint64
        board.call("clock_init")
        self.tick()

    def no_tsc(self):
        raise AssertionError("this processor has no time-stamp counter")

    def tick(self):
        while self.pit.is_requesting():
            self.pit.ticks_taken += 1
            self.pic.in_service = 1
            self.board.call("interrupt_dispatch", 0, False)

    def read(self, tolerance):
        now = self.board.call("clock_now")
        assert abs(now - self.board.now) <= tolerance
        return now


@pytest.mark.parametrize("tears, tolerance", [(False, 10), (True, 230)])
def test_the_clock_wraps_before_each_access_in_turn_and_never_steps_back(make_board, tears, tolerance):
    clock = Clock(board := make_board(), tears)
    times = []
    for period in range(1, 30):
        board.now = int(period * 10000.15) - 28 + period
        times += [clock.read(tolerance) for _ in range(8)]
        clock.tick()
        times += [clock.read(tolerance) for _ in range(100)]
    assert times == sorted(times)


def test_a_time_stamp_counter_that_stops_in_hlt(make_board):
    board, halted = make_board(), 0
    clock = Clock(board, tsc=lambda: (board.now - halted) * 100 % 2**32)
    assert abs(board.kstat("clock.tsc_khz").value - 100_000) < 500
    for _ in range(30):
        clock.read(15)
        board.now, halted = board.now + 2700, halted + 2700
        board.call("clock_distrust_tsc")
        clock.read(15)
        board.now += 1000
        clock.read(15)
        clock.tick()


def test_a_torn_reading_does_not_shorten_a_delay(make_board):
    board = make_board()
    board.plug(Pit(board, tears=True), 0x40, 0x43)
    for start in range(9500, 10500):
        board.now = start
        board.call("delay_us", 60)
        assert 60 <= board.now - start < 500


def test_a_delay_ends_without_a_timer(make_board):
    board = make_board()
    board.call("delay_us", 100)
    assert 100 <= board.now < 50_000


def read_date(board, rtc):
    board.plug(Pit(board), 0x40, 0x43)
    if rtc:
        board.plug(rtc, 0x70, 0x71)
    seconds = c_uint32()
    board.kernel.rtc_read.restype = c_bool
    if board.call("rtc_read", ctypes.byref(seconds)):
        return datetime.fromtimestamp(seconds.value, timezone.utc).replace(tzinfo=None)


def test_the_year_turns_before_each_read_of_the_date(make_board):
    board, old, new = make_board(), datetime(1999, 12, 31, 23, 59, 59), datetime(2000, 1, 1)
    assert {read_date(board, Rtc(board, old, new, board.now + offset)) for offset in range(60)} == {old, new}


def test_forms_of_the_date(make_board):
    board = make_board()
    for form, hour, day in itertools.product([0, 2, 4, 6], [0, 1, 11, 12, 13, 23],
                                             [(1970, 1, 1), (2000, 2, 29), (2024, 3, 1), (2069, 12, 31)]):
        date = datetime(*day, hour, 59, 58)
        assert read_date(board, Rtc(board, date, form=form)) == date


def test_no_battery_clock_or_a_dead_battery_gives_no_date(make_board):
    board = make_board()
    assert read_date(board, None) is None and board.now < 50_000
    assert read_date(board, Rtc(board, datetime(1980, 1, 4), battery=0)) is None


def start_console(board):
    typed = bytearray()
    board.hook("on_input", typed.append, None, c_uint8)
    board.call("console_early_init")
    board.call("console_init")
    return typed


@pytest.mark.parametrize("echoes", [False, True])
def test_no_keyboard_controller_and_no_uart(make_board, echoes):
    typed = start_console(board := make_board(echoes=echoes))
    assert "com1: none" in board.log and (echoes or "keyboard: none" in board.log)
    board.call("write_to_console", b"x" * 5000, 5000)
    assert board.now < (1_100_000 if echoes else 200) and not typed


@pytest.mark.parametrize("deaf", [False, True])
def test_keys_arrive_and_the_mouse_is_ignored(make_board, deaf):
    board = make_board()
    controller = board.plug(KeyboardController(board, deaf), 0x60, 0x64)
    typed = start_console(board)
    controller.waiting += [(0x1E, "keyboard"), (0x1F, "mouse"), (0x30, "keyboard")]
    board.call("raise_interrupt", 1)
    assert typed == b"ab" and controller.mode == (0x50 if deaf else 0x41)


@pytest.mark.parametrize("mode", [0x45, 0x44, 0x65], ids=hex)
@pytest.mark.parametrize("source, codes", [("keyboard", [0x1C, 0x9C]), ("keyboard", [0x1E, 0x1E]),
                                           ("mouse", [0x08, 0x08, 0x08])])
def test_a_byte_at_any_moment_of_the_boot_is_not_taken_for_the_mode(library, tmp_path, mode, source, codes):
    for start in range(0, 330, 7):
        (folder := tmp_path / str(start)).mkdir()
        board = Board(library, folder)
        gap = KeyboardController.BYTE_US if source == "keyboard" else 100
        coming = [(start + number * gap, code, source) for number, code in enumerate(codes)]
        controller = board.plug(KeyboardController(board, mode=mode, coming=coming), 0x60, 0x64)
        typed = start_console(board)
        board.now += 5000
        board.call("raise_interrupt", 1)
        assert controller.mode == mode | KeyboardController.INTERRUPT, start
        assert set(typed) <= set(b"\ra"), f"at {start}, the mode was taken for a key"
        assert "keyboard: PS/2" in board.log


class SerialLine:
    """A console whose UART interrupts, and whose timer runs, while time passes."""

    def __init__(self, board, fifo, before_boot=()):
        self.board, self.uart = board, board.plug(Uart(board, fifo), *range(0x3F8, 0x400))
        self.uart.coming += before_boot
        self.typed = start_console(board)

    def run(self, microseconds):
        board, end = self.board, self.board.now + microseconds
        while board.now < end:
            next_byte = self.uart.coming[0][0] if self.uart.coming else end
            board.now = max(board.now + 1, min(end, next_byte, board.timer or end))
            if self.uart.cause() != 0x01:
                board.call("raise_interrupt", 4)
            if board.timer and board.timer <= board.now:
                board.timer = None
                board.call("expire_timer")

    def receive(self, frames):
        """Lets them arrive, and then half a second of silence."""
        self.uart.coming += [(self.board.now + time, *rest) for time, *rest in frames]
        self.run(frames[-1][0] + 500_000)

    def type(self, text):
        self.receive(as_received(low_periods(text, 115200)))

    @property
    def dumps(self):
        return c_uint32.in_dll(self.board.kernel, "dumps").value


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("fifo", ["none", "good"])
def test_a_serial_mouse_types_nothing_and_dumps_nothing(make_board, fifo, restarts):
    """Microsoft's protocol: an M when RTS rises, then three bytes a movement, at 1200 baud and 7N1."""
    chance, line = random.Random(5), SerialLine(make_board(), fifo)
    packets = [bytes([0x40 | chance.randrange(64), chance.randrange(64), chance.randrange(64)])
               for _ in range(12)]
    for data in b"M", b"\x40\0\0", b"\x7f\x3f\x3f", *packets[:4], b"".join(packets):
        line.receive(as_received(low_periods(data, 1200, bits=7), restarts))
    assert (line.typed, line.dumps) == (b"", 0)
    line.type(b"ls\0\xff\r")
    assert line.typed == b"ls\0\xff\r"


@pytest.mark.parametrize("error", [PARITY_ERROR, FRAMING_ERROR])
@pytest.mark.parametrize("fifo", ["none", "good"])
def test_a_byte_with_an_error_is_dropped_whoever_reads_the_status(make_board, fifo, error):
    line = SerialLine(board := make_board(), fifo, before_boot=[(0, ord("w"), error)])
    line.receive([(100_000, ord("a"), 0), (100_087, ord("x"), error)])
    line.uart.coming.append((board.now, ord("y"), error))
    board.call("write_to_console", b"!", 1)  # the transmitter's look at the status clears the error
    line.run(500_000)
    line.type(b"b")
    assert line.typed == b"ab" and board.kstat("serial.errors").value == 3


def test_a_lone_break_dumps_the_processes_but_not_for_ever(make_board):
    line, a_break = SerialLine(make_board(), "good"), as_received([(0, 250_000)])
    assert [frame[1:] for frame in a_break] == [(0, BREAK | FRAMING_ERROR)]
    for expected in 1, 2, 3, 3, 3:
        line.receive(a_break)
        assert line.dumps == expected
    line.type(b"\r")
    line.receive(a_break)
    assert (line.typed, line.dumps) == (b"\r", 4)


def test_a_uart_without_its_interrupt_is_polled(make_board):
    line, text = SerialLine(board := make_board(), "good"), b"x" * 1000
    line.uart.cause = lambda: 0x01
    board.call("write_to_console", text, len(text))
    line.run(900_000)
    assert line.uart.sent == text
    line.type(b"ls\r")
    assert line.typed == b"ls\r"


def test_a_uart_that_vanishes_does_not_hang_its_handler(make_board):
    line = SerialLine(board := make_board(), "good")
    board.chips.clear()
    board.call("raise_interrupt", 4)
    assert (line.typed, line.dumps) == (b"", 0) and board.now < 10_000


@pytest.mark.parametrize("fifo", ["none", "faulty", "good"])
def test_a_uart_is_never_overrun(make_board, fifo):
    board, text = make_board(), bytes(range(32, 127)) * 13
    uart = board.plug(Uart(board, fifo), *range(0x3F8, 0x400))
    start_console(board)
    board.call("write_to_console", text, len(text))
    for _ in range(50):
        board.now += 200
        board.call("raise_interrupt", 4)
    board.call("serial_drain")
    assert uart.sent == text and board.now >= uart.idle_at
    assert (b"no FIFO" in c_char_p.in_dll(board.kernel, "serial_kind").value) == (fifo != "good")


@pytest.mark.parametrize("mode, used, unused", [(7, 0xB0000, 0xB8000), (3, 0xB8000, 0xB0000)])
def test_the_bios_says_where_the_screen_is(make_board, mode, used, unused):
    board = make_board()
    board.memory[0x449] = mode
    board.call("console_early_init")
    assert bytes(board.memory[used:used + 160:2]).strip() == b"com1: probing"
    assert not any(board.memory[unused:unused + 4000])
