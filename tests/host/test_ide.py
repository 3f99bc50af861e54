"""The IDE driver's source against fake drives: what emulators are too kind to show."""

import errno
import math
import random

import pytest

from fake_ide import (CMD640, FLUSH, PIIX3, READ, READ_DMA, RZ1000, RZ1001, SECOND, SECTOR, WRITE, WRITE_DMA,
                      Drive, IdePC)
from fake_pc import compile_driver

EIO = -errno.EIO


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_driver(tmp_path_factory.mktemp("ide") / "ide.so", "drivers/ide/*.c", "drivers/pci/*.c")


@pytest.fixture
def make_pc(library, tmp_path):
    return lambda *arguments, **options: IdePC(library, tmp_path, *arguments, **options).boot()


@pytest.fixture
def dma_pc(make_pc):
    """A PC whose BIOS has set both drives of the first channel up for DMA."""
    return lambda drive, **others: make_pc(controller=0x80, bios_dma=["hda", "hdb"], hda=drive, **others)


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
        pages = [page for run in chance.sample(range(0, 200, 5), 8) for page in range(run, run + 5)]
        results = pc.perform((disk, WRITE, first, data), (disk, READ, other, bytes(len(data))),
                             (disk, FLUSH, 0, b""), segment_sectors=piece, pages=pages)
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


@pytest.mark.parametrize("refusal", [0x04, 0x14, 0x05, 0xFF], ids=hex)
@pytest.mark.parametrize("command", [0x91, 0xC6, 0xE7, 0xEF], ids=["geometry", "multiple", "flush", "cache"])
def test_a_refusal_may_come_with_other_error_bits(make_pc, command, refusal):
    drive = Drive(refuses=(command,), refusal=refusal, words={83: 0})
    pc = make_pc(hda=drive)
    exercise(pc, drive, rounds=2)
    assert command in pc.commands and pc.kstat("ide.retries").value == 0


def test_an_error_that_is_no_refusal_fails_even_a_flush_that_was_not_promised(make_pc):
    pc = make_pc(hda=Drive(can_flush=False, refusal=0x40))
    assert pc.perform(("hda", FLUSH, 0, b"")) == [(EIO, b"")]


@pytest.mark.parametrize("chip, changes", [
    (RZ1000, {0x41: 0x13}), (RZ1001, {0x41: 0x13}), (CMD640, {0x51: 0xF3, 0x57: 0x3F}), (PIIX3, {})],
    ids=["RZ1000", "RZ1001", "CMD640", "PIIX3"])
def test_faulty_read_ahead_is_turned_off(library, tmp_path, chip, changes):
    """Before the driver starts, since as a process it may not write to the configuration."""
    drive = Drive()
    pc = IdePC(library, tmp_path, controller=0x00, chip=chip, hdc=drive)
    assert {at: byte for at in range(0x40, 0x60) if (byte := pc.controller.config[at]) != 0x33} == changes
    assert ("read-ahead" in pc.log) == bool(changes)
    exercise(pc.boot(), drive, "hdc", rounds=1)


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


# DMA

def counts(pc, *names):
    return [pc.kstat(f"ide.{name}").value for name in names]


@pytest.mark.parametrize("name, options", [
    ("hda", {}), ("hdb", {"lba_sectors": 0}), ("hdc", {"can_flush": False}), ("hdd", {"latency": 300_000})])
def test_dma_in_any_position(make_pc, name, options):
    drive = Drive(dma=True, **options)
    pc = make_pc(controller=0x80, bios_dma=[name], **{name: drive})
    exercise(pc, drive, name)
    assert pc.commands.count(WRITE_DMA) == 12 and pc.log.count(f"{name}: using DMA") == 1
    assert counts(pc, "dma_commands", "dma_errors", "lost_interrupts", "resets") == [25, 0, 0, 0]


@pytest.mark.parametrize("controller, bios_dma, drive, least_policy", [
    (0x80, ["hda"], {"dma": True}, 1),
    (0x80, ["hda"], {"dma": True, "words": {63: 7, 53: 4, 88: 0x0407}}, 1),
    (0x80, ["hda"], {"dma": True, "words": {63: 7, 88: 0xFFFF}}, 2),
    (0x80, ["hda"], {"dma": True, "words": {63: 7}}, 2),
    (0x80, ["hdb", "hdc"], {"dma": True}, 2),
    (0x80, ["hda"], {}, None),
    (0x81, ["hda"], {"dma": True}, None),
    (0x00, ["hda"], {"dma": True}, None),
    (None, ["hda"], {"dma": True}, None),
], ids=["set up", "Ultra DMA", "junk for Ultra DMA", "no mode selected", "only other drives set up",
        "drive without DMA", "some other channel's engine", "no bus master", "no PCI"])
def test_where_dma_is_used(make_pc, controller, bios_dma, drive, least_policy):
    drive = Drive(**drive)
    pc = make_pc(controller=controller, bios_dma=bios_dma, hda=drive)
    assert counts(pc, "dma") == [1]
    for policy in 1, 0, 2, 0:
        pc.kstat("ide.dma").value = policy
        pc.commands.clear()
        exercise(pc, drive, rounds=1)
        assert (WRITE_DMA in pc.commands) == (least_policy is not None and policy >= least_policy)
    assert counts(pc, "dma_errors") == [0]


@pytest.mark.parametrize("model, is_faulty", [
    ("WDC AC11000H", True), ("WDC AC31600H", True), ("WDC AC23200L", True), ("SanDisk SDP3B-64", True),
    (" 2GB ATA Flash Disk", True), ("WDC AC31200F", False), ("SanDisk SDCFB-64", False), ("", False)])
def test_models_whose_dma_is_faulty_use_pio(dma_pc, model, is_faulty):
    drive = Drive(model=model, dma=True, dma_corrupts=is_faulty)
    pc = dma_pc(drive)
    for pc.kstat("ide.dma").value in 1, 2:
        exercise(pc, drive, rounds=1)
    assert (WRITE_DMA not in pc.commands) == ("DMA is known to be faulty" in pc.log) == is_faulty


@pytest.mark.parametrize("pages, kilobytes", [
    (range(1, 5), [16]),
    (range(4, 0, -1), [4, 4, 4, 4]),
    ([1, 2, 7, 8, 9, 3], [8, 12, 4]),
    (range(14, 19), [8, 12]),
    (range(16), [60, 4]),
    (range(0, 32, 2), [4] * 16),
], ids=["adjacent", "descending", "mixed", "across 64 KB", "a whole 64 KB", "scattered"])
def test_adjacent_pages_share_a_descriptor(dma_pc, pages, kilobytes):
    drive = Drive(dma=True)
    pc = dma_pc(drive)
    result, = pc.perform(("hda", READ, 9, bytes(len(pages) * 4096)), pages=pages)
    assert result == (0, contents(drive, 9, len(pages) * 8))
    assert [size // 1024 for _, size in pc.channels[0].engine.table] == kilobytes
    assert counts(pc, "dma_descriptors") == [1 + len(kilobytes)]


@pytest.mark.parametrize("fault, cause", [
    ("never ends", "timed out"), ("moves nothing", "reads wrong data"), ("corrupts", "reads wrong data"),
    ("bus error", "failed"), ("stops short", "failed")])
def test_dma_that_fails_its_trial_never_carries_a_request(dma_pc, fault, cause):
    drive = Drive(dma=True)  # its sector 0 is all zeros, as is a fresh page
    pc = dma_pc(drive)
    pc.channels[0].engine.fault = fault
    exercise(pc, drive, rounds=3)
    assert pc.commands.count(READ_DMA) == 1 and WRITE_DMA not in pc.commands and pc.now < 6 * SECOND
    assert f"hda: DMA {cause}; using PIO" in pc.log and counts(pc, "dma_errors") == [1]


@pytest.mark.parametrize("operation", [READ, WRITE])
@pytest.mark.parametrize("fault", ["never ends", "bus error", "stops short"])
def test_dma_that_fails_later_is_made_good_by_pio(dma_pc, fault, operation):
    drive = Drive(dma=True)
    pc = dma_pc(drive)
    read(pc, 0, 1)
    pc.channels[0].engine.fault = fault
    data = random.Random(3).randbytes(40 * SECTOR)
    expected = data if operation == WRITE else contents(drive, 70, 40)
    assert pc.perform(("hda", operation, 70, data)) == [(0, expected)] and contents(drive, 70, 40) == expected
    exercise(pc, drive, rounds=2)
    assert counts(pc, "dma_commands", "dma_errors", "resets") == [3, 1, 1] and pc.now < 32 * SECOND


@pytest.mark.parametrize("sector", [0, 50])
def test_a_bad_sector_under_dma(dma_pc, sector):
    drive = Drive(dma=True, bad={sector: math.inf})
    pc = dma_pc(drive)
    assert read(pc, 1, 40) == (0, contents(drive, 1, 40))
    assert read(pc, 0, 60)[0] == EIO and f"hda: error reading sector {sector}\n" in pc.log


def test_lost_and_extra_interrupts_under_dma(dma_pc):
    drive = Drive(dma=True, interrupts_to_lose=9)
    pc = dma_pc(drive)
    exercise(pc, drive, rounds=4)
    assert counts(pc, "lost_interrupts") == [9]
    pc.extra_interrupts = True
    exercise(pc, drive, rounds=4)
    assert pc.commands.count(WRITE_DMA) == 8 and counts(pc, "dma_errors", "resets") == [0, 0]


@pytest.mark.parametrize("undone", [False, True])
def test_dma_is_tried_again_after_a_reset(dma_pc, undone):
    master, slave = Drive(dma=True), Drive(words={10: 1})
    pc = dma_pc(master, hdb=slave)
    exercise(pc, master, rounds=1)
    master.reset_undoes_dma, slave.commands_to_hang = undone, 1
    exercise(pc, slave, "hdb", rounds=1)
    pc.commands.clear()
    exercise(pc, master, rounds=1)
    assert (WRITE_DMA in pc.commands) != undone and pc.log.count("hda: using DMA") == 2 - undone


def test_an_engine_that_was_left_running_is_stopped_before_it_gets_the_bus(library, tmp_path):
    drive = Drive(dma=True)
    pc = IdePC(library, tmp_path, controller=0x80, bios_dma=["hda"], hda=drive)
    engines, store = [channel.engine for channel in pc.channels], pc.controller.store
    for engine in engines:
        engine.command, engine.status = 0x09, engine.status | 0x07

    def configure(offset, size, value):
        assert not any(engine.started for engine in engines)
        store(offset, size, value)
    pc.controller.configure = configure
    exercise(pc.boot(), drive, rounds=1)
    assert WRITE_DMA in pc.commands


# The queue. The first request is taken at once, so the head stands just past it while the others arrive.

def service_order(pc, *requests):
    """Each request is (operation, sector, count). Returns their indexes, as they were finished."""
    results = pc.perform(*(("hda", operation, sector, bytes(count * SECTOR))
                           for operation, sector, count in requests))
    assert not any(error for error, _ in results)
    return list(pc.results)


@pytest.mark.parametrize("sort, order", [(1, [50, 60, 70, 90, 10, 30]), (0, [50, 90, 10, 60, 30, 70])])
def test_the_queue_is_served_in_sweeps(make_pc, sort, order):
    pc, sectors = make_pc(hda=Drive()), [50, 90, 10, 60, 30, 70]
    pc.kstat("disk.sort").value = sort
    assert [sectors[i] for i in service_order(pc, *((READ, sector, 1) for sector in sectors))] == order


def test_nothing_passes_a_flush_or_an_overlapping_request(make_pc):
    assert service_order(make_pc(hda=Drive()), (READ, 0, 1), (WRITE, 90, 1), (WRITE, 80, 1), (FLUSH, 0, 0),
                         (WRITE, 20, 8), (READ, 13, 8), (WRITE, 5, 8)) == [0, 2, 1, 3, 6, 4, 5]


def test_a_request_is_passed_only_so_often(make_pc):
    stream = [(READ, 101 + i, 1) for i in range(60)]
    assert service_order(make_pc(hda=Drive()), (READ, 100, 1), (READ, 5, 1), *stream).index(1) == 1 + 32


@pytest.mark.parametrize("seed", range(4))
def test_sorting_cannot_be_told_from_the_data(dma_pc, seed):
    chance, drive = random.Random(seed), Drive(dma=True)
    pc, model = dma_pc(drive), bytearray(contents(drive, 0, 200))
    requests, expected = [], []
    for operation in chance.choices([READ, WRITE, FLUSH], [8, 8, 1], k=60):
        first, count = chance.randrange(184), 0 if operation == FLUSH else chance.randint(1, 16)
        span, data = slice(first * SECTOR, (first + count) * SECTOR), chance.randbytes(count * SECTOR)
        if operation == WRITE:
            model[span] = data
        requests.append(("hda", operation, first, data))
        expected.append((0, model[span]))
    assert pc.perform(*requests) == expected and contents(drive, 0, 200) == model
    order = list(pc.results)
    assert all(sorted(order[:i]) == list(range(i)) and order[i] == i
               for i, request in enumerate(requests) if request[1] == FLUSH)
    assert pc.kstat("disk.passes").value > 10
