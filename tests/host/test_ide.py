"""The IDE driver's source against fake drives: what emulators are too kind to show."""

import errno
import functools
import math
import random

import pytest

from fake_ide import FLUSH, READ, SECOND, SECTOR, WRITE, Drive, IdePC
from fake_pc import TOP, compile_driver

EIO = -errno.EIO


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_driver(tmp_path_factory.mktemp("ide") / "ide.so", *TOP.glob("drivers/ide/*.c"))


@pytest.fixture
def make_pc(library, tmp_path):
    return functools.partial(IdePC, library, tmp_path)


def contents(drive, first, count):
    return b"".join(map(drive.sector, range(first, first + count)))


def read(pc, first, count, disk="hda"):
    return pc.perform((disk, READ, first, bytes(count * SECTOR)))[0]


def write(pc, first, data):
    return pc.perform(("hda", WRITE, first, data))[0][0]


def exercise(pc, drive, disk="hda", rounds=12):
    """Random transfers must move the right sectors, and a flush must leave nothing in the cache."""
    chance = random.Random(1)
    for _ in range(rounds):
        piece = chance.randint(1, 8)
        count = chance.randint(1, 16 * piece)
        top = pc.disks[disk] - count
        first, other = chance.choices([0, chance.randrange(top), top], k=2)
        data = chance.randbytes(count * SECTOR)
        results = pc.perform((disk, WRITE, first, data), (disk, READ, other, bytes(len(data))),
                             (disk, FLUSH, 0, b""), piece_sectors=piece)
        assert results == [(0, data), (0, contents(drive, other, count)), (0, b"")]
        assert contents(drive, first, count) == data and not drive.cache


@pytest.mark.parametrize("floating", [0xFF, 0x7F, 0x00, "echo"])
def test_empty_cables_are_given_up_at_once(make_pc, floating):
    pc = make_pc(floating)
    assert pc.disks == {} and pc.now < 100


@pytest.mark.parametrize("name", ["hda", "hdb", "hdc", "hdd"])
def test_a_lone_drive_in_any_position(make_pc, name):
    drive = Drive()
    pc = make_pc(**{name: drive})
    assert pc.disks == {name: 6900} and f"{name}: Fake disk, 6900 sectors" in pc.log and pc.now < 5000
    exercise(pc, drive, name, rounds=3)


@pytest.mark.parametrize("options, sectors", [
    ({"lba_sectors": 0}, 6800),
    ({"lba_sectors": 0, "geometry": (1024, 16, 63)}, 1032192),
    ({"lba_sectors": 0x0FFFFFFF, "geometry": (16383, 16, 63)}, 0x0FFFFFFF),
    ({"words": {60: 0, 61: 6900}}, 6900),
    ({"words": {0: 0x848A}, "max_multiple": 1, "can_flush": False, "latency": 30_000}, 6900),
    ({"max_multiple": 0}, 6900),
    ({"max_multiple": 6}, 6900),
    ({"refuses_multiple": True}, 6900),
    ({"can_flush": False}, 6900),
    ({"spin_up": 25 * SECOND}, 6900),
], ids=str)
def test_kinds_of_drive(make_pc, options, sectors):
    drive = Drive(**options)
    pc = make_pc(hda=drive)
    assert pc.disks == {"hda": sectors}
    exercise(pc, drive)
    assert pc.kstat("ide.retries").value == pc.kstat("ide.lost_interrupts").value == 0


def test_forced_chs_still_reaches_the_last_partial_cylinder(make_pc):
    drive = Drive()
    pc = make_pc(hda=drive)
    pc.kstat("ide.force_chs").value = 1
    assert read(pc, 6790, 10) == (0, contents(drive, 6790, 10)) and pc.kstat("ide.chs_commands").value == 1
    assert read(pc, 6795, 10) == (0, contents(drive, 6795, 10)) and pc.kstat("ide.chs_commands").value == 1


@pytest.mark.parametrize("multiple", [1, 4, 16])
def test_sectors_per_interrupt(make_pc, multiple):
    pc = make_pc(hda=Drive())
    read(pc, 0, 1)
    pc.kstat("ide.multiple").value = multiple
    read(pc, 0, 1)
    before = pc.kstat("ide.interrupts").value
    assert read(pc, 0, 128)[0] == 0
    assert pc.kstat("ide.interrupts").value - before == 128 // multiple


def test_four_busy_drives_share_one_command_at_a_time(make_pc):
    drives = {name: Drive(words={10: ord(name[2])}) for name in ("hda", "hdb", "hdc", "hdd")}
    pc = make_pc(**drives)
    results = pc.perform(*((name, WRITE, 7, name.encode() * 512) for name in drives),
                         *((name, READ, 7, bytes(1536)) for name in drives))
    assert results[4:] == [(0, name.encode() * 512) for name in drives]
    assert all(contents(drive, 7, 3) == name.encode() * 512 for name, drive in drives.items())


def test_a_cd_rom_on_the_cable_is_left_alone(make_pc):
    pc = make_pc(hda=Drive(atapi=True), hdb=Drive())
    assert list(pc.disks) == ["hdb"] and "hda: ATAPI" in pc.log and pc.commands == [0xEC]


def test_a_card_that_answers_as_slave_too_is_one_disk(make_pc):
    card = Drive(words={0: 0x848A})
    assert list(make_pc(hda=card, hdb=card).disks) == ["hda"]


def test_a_drive_that_is_busy_for_ever_does_not_stop_the_boot(make_pc):
    pc = make_pc(hda=Drive(spin_up=math.inf), hdc=Drive())
    assert list(pc.disks) == ["hdc"] and "hda: stays busy" in pc.log and 31 * SECOND <= pc.now < 32 * SECOND


@pytest.mark.parametrize("lost", [1, math.inf])
def test_lost_interrupts(make_pc, lost):
    drive = Drive(interrupts_to_lose=lost)
    pc = make_pc(hda=drive)
    exercise(pc, drive, rounds=3)
    assert pc.kstat("ide.lost_interrupts").value >= 1 and pc.kstat("ide.resets").value == 0


def test_interrupts_with_no_cause(make_pc):
    drive = Drive()
    pc = make_pc(hda=drive, hdc=Drive())
    pc.extra_interrupts = True
    exercise(pc, drive)


def test_a_bad_sector_fails_only_the_requests_that_touch_it(make_pc):
    drive = Drive(bad={50: math.inf})
    pc = make_pc(hda=drive)
    assert read(pc, 30, 40)[0] == EIO and "hda: error reading sector 50\n" in pc.log
    assert write(pc, 43, bytes(8 * SECTOR)) == EIO and "hda: error writing sector 50\n" in pc.log
    assert read(pc, 51, 40) == (0, contents(drive, 51, 40))


def test_weak_sectors_are_retried(make_pc):
    drive = Drive(bad={40: 3, 60: 3, 205: 2})
    pc = make_pc(hda=drive)
    assert read(pc, 30, 40) == (0, contents(drive, 30, 40))
    data = random.Random(2).randbytes(20 * SECTOR)
    assert write(pc, 190, data) == 0 and contents(drive, 190, 20) == data


def test_a_promised_flush_that_fails_is_an_error(make_pc):
    pc = make_pc(hda=Drive(can_flush=False, words={83: 0x5000}))
    assert pc.perform(("hda", FLUSH, 0, b"")) == [(EIO, b"")]


def test_a_reset_is_followed_by_the_settings_of_both_drives(make_pc):
    master, slave = Drive(), Drive(lba_sectors=0, can_flush=False)
    pc = make_pc(hda=master, hdb=slave)
    exercise(pc, slave, "hdb", rounds=1)
    master.commands_to_hang = 1
    assert read(pc, 100, 20) == (0, contents(master, 100, 20)) and pc.kstat("ide.resets").value == 1
    exercise(pc, slave, "hdb")
    exercise(pc, master)


def test_a_drive_that_dies_fails_its_whole_queue_in_bounded_time_and_may_return(make_pc):
    drive = Drive()
    pc = make_pc(hda=drive)
    drive.commands_to_hang, drive.spin_up = 1, 100 * SECOND
    assert [error for error, _ in pc.perform(*[("hda", READ, 0, bytes(SECTOR))] * 8)] == [EIO] * 8
    assert pc.now < 65 * SECOND and pc.log.count("not ready even after a reset") == 1
    pc.now += 100 * SECOND
    exercise(pc, drive, rounds=2)
