"""The real cache, vnode and UFS code on the host, under sanitizers: see storage/workload.c."""

import contextlib
import functools
import os
import platform
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import sleuthkit
from fsck_support import TOP, expect
from ufs_editor import SUPERBLOCK, Volume, makefs

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a host that runs i386 programs")

SOURCES = ["kern/vm/cache.c", "kern/vm/writeback.c", "kern/vm/runs.c", "kern/io/backing.c",
           "kern/io/cluster.c", "kern/fs/flusher.c", "kern/fs/vnode.c", "kern/fs/mount.c", "kern/ufs/*.c",
           "tests/host/storage/*.c"]
GEOMETRIES = {"4K/512": (4096, 512), "4K/4K": (4096, 4096), "8K/1K": (8192, 1024), "16K/8K": (16384, 8192),
              "32K/4K": (32768, 4096)}
LARGE = 1 << 20  # beyond this a file is mostly holes, too many to read


def seeds(quick, thorough):
    """One test for `make test`, a longer one, and the first again on lab 5's starter."""
    return pytest.mark.parametrize("seeds, clustering", [
        pytest.param(range(quick), True, id="quick"),
        pytest.param(range(quick, thorough), True, id="thorough", marks=pytest.mark.full),
        pytest.param(range(quick), False, id="unsolved", marks=pytest.mark.full)])


@pytest.fixture
def clustering():
    return True


@functools.cache
def compile_workload(base, clustering):
    folder = base / f"storage-{clustering}"
    folder.mkdir(exist_ok=True)
    gcc = ["gcc", "-m32", "-g", "-no-pie", "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
           "-Wall", "-Wextra", "-Werror", "-DSOLVED_SYMLINKS", "-DSOLVED_NAMECACHE", "-DSOLVED_RUSAGE",
           "-DWITHOUT_OBSERVE", "-DWITHOUT_COMPAT",
           "-DSOLVED_DIRHASH", *["-DSOLVED_CLUSTERING"] * clustering, "-I", TOP]
    sources = [path for pattern in SOURCES for path in TOP.glob(pattern)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda half: subprocess.run([*gcc, "-c", *sources[half::2]], cwd=folder, check=True),
                      range(2)))
    subprocess.run([*gcc, *folder.glob("*.o"), "-o", folder / "workload"], check=True)
    return folder / "workload"


class Trial:
    """A volume, and the directory on the host that should hold the same."""

    def __init__(self, workload, fsck, folder):
        self.workload, self.fsck, self.image, self.model = workload, fsck, folder / "disk", folder / "model"

    def format(self, geometry="8K/1K", megabytes=16, density=16384):
        shutil.rmtree(self.model, ignore_errors=True)
        self.model.mkdir()
        block, fragment = GEOMETRIES[geometry]
        makefs(self.image, self.model, f"{megabytes}m",
               f"bsize={block},fsize={fragment},density={density},maxbpcg={(4 << 20) // fragment}")

    def run(self, **settings):
        """Returns the figures that the workload prints, and keeps its output."""
        print(settings)
        settings = {name.upper(): str(int(value)) for name, value in settings.items()}
        self.log = expect(0, self.workload, self.image, self.model, **settings)
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", self.log)}

    def check(self):
        expect(0, self.fsck, "-n", self.image)

    def preen(self):
        expect(0, self.fsck, "-p", self.image)
        self.check()

    def compare(self):
        found = sleuthkit.listing(self.image)
        found.pop("lost+found", None)
        model = {str(path.relative_to(self.model)): path for path in walk(self.model)}
        assert found.keys() == model.keys()
        volume = Volume(self.image)
        for name, (kind, number) in found.items():
            path = model[name]
            assert kind == ("l" if path.is_symlink() else "d" if path.is_dir() else "r")
            if kind == "r":
                assert volume.field(number, "size") == path.stat().st_size
                assert volume.field(number, "links") == path.stat().st_nlink
                if path.stat().st_size > LARGE:
                    compare_sparse(volume, number, path)
                elif path.stat().st_size > 0:
                    assert sleuthkit.contents(self.image, number) == path.read_bytes(), name


def walk(folder):
    for path in folder.iterdir():
        yield path
        if not path.is_symlink() and path.is_dir():
            yield from walk(path)


def block_address(volume, number, index):
    if index < 12:
        return volume.field(number, f"db{index}")
    index, depth, fan_out = index - 12, 1, volume.bsize // 4
    while index >= fan_out ** depth:
        index, depth = index - fan_out ** depth, depth + 1
    address = volume.field(number, f"ib{depth - 1}")
    for level in reversed(range(depth)):
        entry = index // fan_out ** level % fan_out
        address = address and volume.get("I", address * volume.fsize + 4 * entry)
    return address


def read_block(volume, number, index):
    length = min(volume.field(number, "size") - index * volume.bsize, volume.bsize)
    at = block_address(volume, number, index) * volume.fsize
    return volume.data[at:at + length] if at else bytes(length)


def ends_of(volume, number):
    """The first and last blocks of a file, which is where the workload writes most."""
    blocks = range(-(-volume.field(number, "size") // volume.bsize))
    return b"".join(read_block(volume, number, index) for index in {*blocks[:40], *blocks[-40:]})


def compare_sparse(volume, number, path):
    with open(path, "rb") as file, contextlib.suppress(OSError):  # ENXIO: there is no more data
        end = 0
        while True:
            index = os.lseek(file.fileno(), end, os.SEEK_DATA) // volume.bsize
            expected = os.pread(file.fileno(), volume.bsize, index * volume.bsize)
            assert read_block(volume, number, index) == expected
            end = (index + 1) * volume.bsize


@pytest.fixture
def trial(clustering, build, tmp_path, tmp_path_factory):
    workload = compile_workload(tmp_path_factory.getbasetemp(), clustering)
    return Trial(workload, build("user") / "user/bin/fsck", tmp_path)


@seeds(1, 4)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_random_operations_agree_with_the_host(trial, geometry, seeds, clustering):
    for seed in seeds:
        trial.format(geometry, megabytes=48)
        for asynchronous in (False, True):
            figures = trial.run(seed=2 * seed + asynchronous, operations=2000,
                                pages=(128, 200)[seed % 2 == asynchronous], **{"async": asynchronous})
            assert (figures["read_clusters"] > 10 and figures["write_clusters"] > 100) == clustering
            assert figures["worked"] > 1000 and figures["triple"] > 0 and "ufs:" not in trial.log
            trial.check()
        trial.compare()


@seeds(2, 10)
def test_a_full_disk_loses_nothing(trial, seeds):
    for seed in seeds:
        trial.format(("8K/1K", "4K/512", "32K/4K")[seed % 3], megabytes=2)
        figures = trial.run(seed=seed, operations=4000, **{"async": seed % 2})
        assert figures["enospc"] > 50 and "ufs:" not in trial.log
        trial.check()
        trial.compare()


def test_running_out_of_inodes_loses_nothing(trial):
    trial.format(megabytes=32, density=1 << 20)
    figures = trial.run(operations=5000)
    assert figures["enospc"] > 0 and figures["free"] > figures["total"] // 4
    trial.check()


def test_the_reserve_is_kept_for_root(trial):
    trial.format(megabytes=2)
    Volume(trial.image).put("I", SUPERBLOCK + 60, 50)  # minfree
    figures = trial.run(operations=3000, unprivileged=True)
    assert figures["enospc"] > 0 and figures["free"] >= figures["total"] * 0.47
    figures = trial.run(operations=3000)
    assert figures["free"] < figures["total"] * 0.3


@seeds(2, 10)
def test_a_shortage_of_memory_loses_nothing(trial, seeds):
    for seed in seeds:
        trial.format()
        assert trial.run(seed=seed, operations=3000, memory_faults=3, pages=64)["enomem"] > 0
        trial.check()
        trial.compare()


@seeds(4, 40)
@pytest.mark.parametrize("fault", ["read_faults", "write_faults"])
def test_disk_errors_leave_a_volume_that_preen_repairs(trial, fault, seeds, clustering):
    errors = failed_clusters = 0
    for seed in seeds:
        trial.format()
        figures = trial.run(seed=seed, pages=64, **{fault: 100})
        errors, failed_clusters = errors + figures["eio"], failed_clusters + figures["failed_clusters"]
        if "needs fsck" in trial.log:
            trial.preen()
        trial.check()
        if "read-only" not in trial.log:
            trial.compare()
    assert errors > 0 and (failed_clusters > 0) == clustering


@seeds(25, 400)
def test_a_power_cut_leaves_a_volume_that_preen_repairs(trial, seeds, clustering):
    in_clusters = 0
    for seed in seeds:
        trial.format(("8K/1K", "4K/512")[seed % 2], megabytes=8)
        in_clusters += trial.run(seed=seed, operations=100000, power_cuts=700)["in_cluster"]
        assert "power cut" in trial.log
        trial.preen()
        volume = Volume(trial.image)
        for path, (kind, number) in sleuthkit.listing(trial.image).items():
            if kind == "r" and path.startswith("w"):
                own = bytes([0, *range(int(path[1]) + 1, 256, 4)])
                assert not ends_of(volume, number).translate(None, own), f"{path} shows another file's data"
    assert (in_clusters > len(seeds) // 10) == clustering


def test_a_dirty_volume_is_not_written(trial):
    trial.format()
    trial.run(operations=100000, power_cuts=100)
    before = trial.image.read_bytes()
    assert trial.run() == {} and "not clean" in trial.log
    assert trial.image.read_bytes() == before


def metadata_of(volume):
    """The places of the superblock, the maps, and the inodes, directories and indirect blocks in use."""
    places = [(SUPERBLOCK, 212), (volume.csaddr * volume.fsize, 16 * volume.ncg)]
    places += [(volume.group(number), length) for number in range(volume.ncg) for length in (200, 1000)]
    for kind, number in sleuthkit.listing(volume.path).values():
        places.append((volume.inode(number), 108))
        for field in ("db0",) if kind == "d" else ("ib0", "ib1", "ib2") if kind == "r" else ():
            if volume.field(number, field):
                places.append((volume.field(number, field) * volume.fsize, 64))
    return places


@seeds(25, 600)
def test_damage_is_reported_and_survived(trial, seeds):
    trial.format(megabytes=8)
    trial.run(operations=1500)
    sound, volume, reports = trial.image.read_bytes(), Volume(trial.image), 0
    places = metadata_of(volume)
    for seed in seeds:
        generator = random.Random(seed)
        volume.data[:] = sound
        for start, length in generator.choices(places, k=20):
            volume.data[start + generator.randrange(length)] ^= 1 << generator.randrange(8)
        trial.run(seed=seed, operations=600, damaged=True)
        reports += "ufs: hdb: " in trial.log
    assert reports > len(seeds) // 2


def test_a_filesystem_needs_no_disk(tmp_path):
    """The VFS links and runs with nothing of kern/io/ or kern/ufs/: see storage/diskless/main.c."""
    sources = ["kern/fs/mount.c", "kern/fs/vnode.c", "kern/fs/namei.c", "kern/fs/permission.c",
               "tests/host/storage/diskless/main.c"]
    subprocess.run(["gcc", "-m32", "-g", "-no-pie", "-fsanitize=address,undefined", "-Wall", "-Wextra",
                    "-Werror", "-DWITHOUT_OBSERVE", "-DWITHOUT_COMPAT", "-I.", "-ffunction-sections",
                    "-Wl,--gc-sections", *sources, "-o", tmp_path / "diskless"], cwd=TOP, check=True)
    assert expect(0, tmp_path / "diskless").split() == ["mounted", "synced", "unmounted"]
