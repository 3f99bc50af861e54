"""The USB driver's source against fake controllers and sticks: what emulators are too kind to show."""

import errno
import functools
import math
import random

import pytest

from fake_pc import compile_driver
from fake_stick import MODE_SENSE, MS, SECOND, SECTOR, SYNCHRONIZE, Stick, configuration, mode_data
from fake_usb import FLUSH, READ, WRITE, Ohci, Uhci, UsbPC

EIO = -errno.EIO
PAGE = bytes(range(256)) * 16
GOOD = configuration(64, 1, 2)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_driver(tmp_path_factory.mktemp("usb") / "usb.so", "tests/host/board/around_usb.c",
                          "drivers/usb/*.c", "drivers/pci/*.c")


@pytest.fixture(params=[Uhci, Ohci])
def make_pc(request, library, tmp_path):
    return functools.partial(UsbPC, library, tmp_path, request.param)


def contents(stick, first, count):
    return b"".join(map(stick.sector, range(first, first + count)))


def exercise(pc, stick, disk=0, rounds=2):
    """Random transfers must move the right sectors with no recovery, and a flush must empty the cache."""
    chance, recoveries = random.Random(1), pc.kstat("usb.recoveries").value
    for _ in range(rounds):
        piece = chance.choice([1, 2, 8])
        count = chance.randint(1, 10 * piece)
        first, data = chance.randrange(stick.sectors - count), chance.randbytes(count * SECTOR)
        assert pc.perform(WRITE, first, data, disk, piece) == (0, data)
        assert pc.perform(FLUSH, disk=disk)[0] == 0 and not stick.cache
        assert contents(stick, first, count) == data
        first = stick.sectors - count
        assert pc.perform(READ, first, bytes(len(data)), disk, piece) == (0, contents(stick, first, count))
    assert pc.kstat("usb.recoveries").value == recoveries


@pytest.mark.parametrize("options", [
    {}, {"control_size": 8, "bulk_size": 8, "endpoints": (3, 3)},
    {"control_size": 16, "bulk_size": 32, "endpoints": (15, 1)}, {"configuration": configuration(512, 1, 2)},
    {"can_flush": False}, {"false_residue": True, "signature": 0x55425355}, {"sectors": 0xF1234567},
    {"ready_at": 9 * SECOND}, {"plugged_at": 2 * SECOND}, {"ignored_resets": 2},
    {"attention_at": MODE_SENSE},
], ids=lambda options: ",".join(options))
def test_kinds_of_stick(make_pc, options):
    stick = Stick(**options)
    pc = make_pc(stick)
    assert pc.disks == {"sda": stick.sectors} and f"sda: Fake Stick, {stick.sectors} sectors" in pc.log
    assert pc.kstat("usb.recoveries").value == 0
    exercise(pc, stick)


@pytest.mark.parametrize("data", [
    mode_data(False), None, b"", b"\x03\0\0\0", b"\x03" + mode_data(True)[1:], mode_data(True, filler=166),
    b"\xff\0\0\xff" + bytes(188), b"\xff\0\0\0" + b"\x41\0\xff\xff" * 47],
    ids=["cache off", "refused", "empty", "no pages", "junk after the end", "cut short", "long descriptors",
         "long page"])
def test_a_stick_that_reports_no_write_cache_is_never_flushed(make_pc, data):
    pc = make_pc(stick := Stick(can_flush=False, mode_data=data, hangs_on=[SYNCHRONIZE]))
    exercise(pc, stick, rounds=1)
    assert SYNCHRONIZE not in stick.commands and pc.kstat("usb.recoveries").value == 0


@pytest.mark.parametrize("size", [54, 64, 192])
@pytest.mark.parametrize("stalls_short", [False, True])
def test_a_write_cache_is_found_and_flushed_only_on_request(make_pc, size, stalls_short):
    pc = make_pc(stick := Stick(mode_data=mode_data(True, filler=size - 44), stalls_short=stalls_short))
    assert len(stick.mode_data) == size and SYNCHRONIZE not in stick.commands
    exercise(pc, stick, rounds=1)


def test_a_stick_that_hangs_when_asked_about_its_cache_is_asked_once(make_pc):
    pc = make_pc(stick := Stick(can_flush=False, hangs_on=[MODE_SENSE], restart_time=SECOND))
    exercise(pc, stick, rounds=1)
    assert stick.commands.count(MODE_SENSE) == 1


def test_a_stick_that_reports_a_cache_but_does_not_know_the_flush_is_asked_once(make_pc):
    pc = make_pc(stick := Stick(can_flush=False, mode_data=mode_data(True)))
    exercise(pc, stick)
    assert stick.commands.count(SYNCHRONIZE) == 1


def test_a_flush_that_fails_is_an_error(make_pc):
    pc = make_pc(stick := Stick())
    stick.ready_at = math.inf
    assert pc.perform(FLUSH)[0] == EIO
    stick.ready_at = 0
    exercise(pc, stick, rounds=1)


@pytest.mark.parametrize("options", [
    {"identity": Ohci.ALI_M5237}, {"forgets_in": [Ohci.SUSPENDED]},
    {"identity": Ohci.ALI_M5237, "forgets_in": [Ohci.SUSPENDED]}], ids=",".join)
def test_kinds_of_ohci(library, tmp_path, options):
    exercise(UsbPC(library, tmp_path, Ohci, stick := Stick(), **options), stick, rounds=1)


def test_an_ohci_that_keeps_no_frame_interval_is_not_used(library, tmp_path):
    pc = UsbPC(library, tmp_path, Ohci, Stick(), forgets_in=[Ohci.SUSPENDED, Ohci.RESET])
    assert pc.disks == {} and "frame interval; not used" in pc.log and not pc.controller.running


def test_the_largest_request(make_pc):
    pc, data = make_pc(stick := Stick()), random.Random(2).randbytes(16 * len(PAGE))
    assert pc.perform(WRITE, 7, data)[0] == 0 and contents(stick, 7, 128) == data
    assert pc.perform(READ, 7, bytes(len(data))) == (0, data)


def test_without_the_boot_option_the_bios_keeps_the_controller(make_pc):
    pc = make_pc(Stick(), enabled=0)
    assert pc.disks == {} and not pc.controller.owned and "usb" not in pc.log


@pytest.mark.parametrize("bios", ["willing", "stubborn"])
def test_hand_off_from_ehci(make_pc, bios):
    pc = make_pc(stick := Stick(), ehci=bios)
    exercise(pc, stick, rounds=1)


@pytest.mark.parametrize("options", [{}, {"irq": 0}, {"irq": 0xFF, "wired": False}, {"wired": False}],
                         ids=str)
def test_a_page_takes_a_few_frames_with_or_without_an_interrupt(make_pc, options):
    pc = make_pc(Stick(), **options)
    began = pc.now
    assert pc.perform(WRITE, 0, PAGE)[0] == 0 and pc.now - began < 15 * MS
    assert (pc.kstat("usb.interrupts_taken").value > 0) == (options == {})


def test_a_piix_that_forgets_to_advance_its_queue(library, tmp_path):
    exercise(UsbPC(library, tmp_path, Uhci, stick := Stick(), forgets=True), stick)


def test_two_sticks_a_keyboard_and_a_hub(make_pc):
    first, second = Stick(), Stick(sectors=777)
    pc = make_pc(Stick(device_class=9), first, Stick(low_speed=True), second)
    assert pc.disks == {"sda": 5000, "sdb": 777} and "a hub" in pc.log and "a keyboard" in pc.log
    exercise(pc, second, disk=1)
    assert not first.medium and not first.cache


@pytest.mark.parametrize("options, complaint", [
    ({"configuration": GOOD[:9] + b"\0" + GOOD[10:]}, "make no sense"),
    ({"configuration": GOOD[:-7] + b"\xff" + GOOD[-6:]}, "make no sense"),
    ({"configuration": GOOD[:2] + b"\xff\xff" + GOOD[4:9] + b"\x02\x24" * 40_000}, "make no sense"),
    ({"configuration": GOOD[:2] + b"\0\0" + GOOD[4:]}, "does not describe itself"),
    ({"configuration": configuration(0, 1, 2)}, "not a stick"),
    ({"configuration": configuration(64, 1, 2, kind=(3, 1, 1))}, "not a stick"),
    ({"control_size": 9}, "make no sense"), ({"sector_size": 2048}, "not of 512 bytes"),
    ({"ready_at": math.inf, "not_ready_code": 0x3A}, "no medium"),
    ({"ignored_resets": 99}, "does not answer"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_unusable_devices_are_named_and_ignored(make_pc, options, complaint):
    pc = make_pc(Stick(**options))
    assert pc.disks == {} and complaint in pc.log and "no stick found" in pc.log and pc.now < 10 * SECOND


@pytest.mark.parametrize("fault, recoveries, port_resets", [
    ("slow", 0, 1), ("stall data", 0, 1), ("short data", 0, 1), ("stall status", 0, 1),
    ("empty status", 0, 1), ("stall command", 2, 3), ("wrong tag", 2, 3), ("phase error", 2, 3),
    ("hang", 2, 3), ("hang until the port reset", 2, 3), ("hang until the class reset", 2, 5)])
def test_a_fault_in_a_write_and_in_a_read_is_mended(make_pc, fault, recoveries, port_resets):
    pc = make_pc(stick := Stick())
    stick.faults = [fault]
    assert pc.perform(WRITE, 9, PAGE)[0] == 0 and contents(stick, 9, 8) == PAGE
    stick.faults = [fault]
    assert pc.perform(READ, 9, bytes(len(PAGE))) == (0, PAGE)
    assert (pc.kstat("usb.recoveries").value, pc.kstat("usb.port_resets").value) == (recoveries, port_resets)
    assert stick.class_resets == (2 if "class" in fault else 0)
    exercise(pc, stick, rounds=1)


def test_a_stick_gets_time_to_become_ready_after_each_reset(make_pc):
    pc = make_pc(stick := Stick(restart_time=SECOND))
    stick.faults = ["phase error"] * 3
    assert pc.perform(WRITE, 9, PAGE)[0] == 0 and contents(stick, 9, 8) == PAGE and not stick.faults


def test_a_port_reset_that_fails_is_repeated(make_pc):
    pc = make_pc(stick := Stick())
    stick.faults, stick.ignored_resets = ["phase error"], 1
    assert pc.perform(READ, 9, PAGE) == (0, contents(stick, 9, 8)) and stick.class_resets == 0


def test_a_stick_that_comes_out_of_a_reset_as_something_else_is_lost(make_pc):
    pc = make_pc(stick := Stick())
    stick.faults, stick.configuration = ["phase error"], configuration(64, 1, 2, kind=(3, 1, 1))
    assert pc.perform(READ, 9, PAGE)[0] == EIO and "stopped answering" in pc.log


def test_bad_sectors_and_write_protection_fail_only_their_own_requests(make_pc):
    pc = make_pc(stick := Stick(bad_sectors={12}, protected=True))
    assert pc.perform(READ, 8, PAGE)[0] == EIO and "error reading sector 8" in pc.log
    assert pc.perform(WRITE, 16, PAGE)[0] == EIO and "write-protected" in pc.log
    assert pc.perform(READ, 16, PAGE) == (0, contents(stick, 16, 8))


@pytest.mark.parametrize("operation", [READ, WRITE])
def test_a_stick_that_is_pulled_out_fails_at_once_and_for_good(make_pc, operation):
    pc = make_pc(stick := Stick())
    stick.faults, began = ["vanish"], pc.now
    assert pc.perform(operation, 0, PAGE)[0] == EIO and pc.now - began < 100 * MS
    pc.controller.ports[0].stick, stick.mute_until = stick, 0
    assert pc.perform(WRITE, 0, PAGE)[0] == pc.perform(FLUSH)[0] == EIO
    assert pc.log.count("sda: the stick was pulled out") == 1 and not stick.cache


def test_a_stick_that_was_swapped_while_idle_is_not_written_to(make_pc):
    pc = make_pc(Stick())
    port, other = pc.controller.ports[0], Stick()
    other.clock = port.stick.clock
    for port.stick in None, other:
        port.is_connected()
    assert pc.perform(WRITE, 0, PAGE)[0] == EIO and not other.cache and "pulled out" in pc.log


def test_a_controller_that_dies_fails_requests_in_bounded_time(make_pc):
    pc = make_pc(Stick())
    pc.controller.running = False
    assert pc.perform(READ, 0, PAGE)[0] == EIO and pc.now < 40 * SECOND and "stopped answering" in pc.log
    began = pc.now
    assert pc.perform(READ, 0, PAGE)[0] == EIO and pc.now == began


def test_the_controller_is_stopped_before_a_restart(make_pc):
    pc = make_pc(Stick())
    assert pc.controller.running
    pc.call("usb_stop")
    assert not pc.controller.running
