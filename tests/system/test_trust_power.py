"""Power cuts under the real kernel: trust/promise.h has the method, and docs/filesystem.md the promises."""

import platform
import random
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from fsck_support import TOP, expect, sanitized_fsck

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a host that runs i386 programs")

SOURCES = Path(__file__).parent / "trust"
SECTOR = 512
TABLE_START, VOLUME_START, VOLUME_SECTORS = 1, 64, 4096  # in sectors, as in cut_replay.c
LOG_SIZE = 64 << 20


@pytest.fixture(scope="module")
def replayer(tmp_path_factory):
    program = tmp_path_factory.mktemp("power") / "cut_replay"
    subprocess.run(["gcc", "-O3", "-march=native", "-Wall", "-Wextra", "-Werror", "-I", TOP, "-o", program,
                    SOURCES / "cut_replay.c", SOURCES / "cut_checker.c"], check=True)
    return program


@pytest.fixture(scope="module")
def workload(guest_program):
    return guest_program(SOURCES / "cut_workload.c")


class Rig:
    """A small disk, whose space is soon used again, in a folder that lies in memory."""

    def __init__(self, folder, programs, replayer, workload, run):
        self.folder, self.programs, self.replayer, self.run = folder, programs, replayer, run
        self.disk, self.blank, self.log = folder / "disk", folder / "blank", folder / "log"
        self.put = {"/workload": workload}

    def format(self, block=4096, fragment=512):
        self.disk.write_bytes(random.Random(0).randbytes(VOLUME_SECTORS * SECTOR))  # old data, not to be seen
        expect(0, self.programs / "newfs", "-y", "-b", block, "-f", fragment, "-i", "16K", self.disk)
        partitions = b"".join(struct.pack("<4xB3xII", 0xA5, start, length) for start, length in
                              [(TABLE_START, VOLUME_START - TABLE_START), (VOLUME_START, VOLUME_SECTORS)])
        start = (bytes(446) + partitions).ljust(SECTOR - 2, b"\0") + b"\x55\xaa"
        self.disk.write_bytes(start.ljust(VOLUME_START * SECTOR, b"\0") + self.disk.read_bytes())

    def record(self, seed, steps, mode="rw", **machine):
        shutil.copy(self.disk, self.blank)
        with open(self.log, "wb") as log:
            log.truncate(LOG_SIZE)
        drive = (f"if=ide,index=1,driver=blklogwrites,file.driver=file,file.filename={self.disk},"
                 f"log.driver=file,log.filename={self.log},log-sector-size=512,log-super-update-interval=1")
        result = self.run(f"mount -o {mode} /dev/hdb2 /mnt && /workload /dev/hdb1 /mnt {seed} {steps} "
                          "&& umount /mnt", put=self.put, extra=["-drive", drive], timeout=600, **machine)
        assert result.status == 0, result.stderr

    def judge(self, *arguments):
        """Returns the counts."""
        result = subprocess.run([self.replayer, *arguments], cwd=self.folder, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert result.returncode == 0, result.stdout
        print(result.stdout)
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", result.stdout)}

    def cut_everywhere(self, *logging_fsck):
        return self.judge(self.blank, self.log, self.programs / "fsck", *logging_fsck)


@pytest.fixture
def rig(build, replayer, workload, run):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Rig(Path(folder), build("user") / "user/bin", replayer, workload, run)


def test_a_quick_share(rig):
    rig.format()
    rig.record(seed=0, steps=80)
    counts = rig.cut_everywhere()
    assert counts["cuts"] > 300 and counts["renames"] > 0


@pytest.mark.full
@pytest.mark.parametrize("seed, block, fragment, knobs", [
    (1, 4096, 512, []),
    (2, 8192, 1024, []),
    (3, 4096, 1024, ["flusher.interval=1", "flusher.dirty_limit=16"])])
def test_a_cut_at_every_write(rig, tmp_path_factory, seed, block, fragment, knobs):
    rig.format(block, fragment)
    rig.record(seed, steps=1100, opt=knobs)
    counts = rig.cut_everywhere(sanitized_fsck(tmp_path_factory.getbasetemp() / "logging-fsck"), "61")
    assert counts["cuts"] > 3400 and counts["fsck_cuts"] > 300 and counts["renames"] > 100
    assert counts["directory_renames"] > 50


@pytest.mark.full
def test_the_test_fails_when_writes_are_not_ordered(rig):
    rig.format()
    rig.record(seed=0, steps=80, mode="async")
    with pytest.raises(AssertionError, match="lost its name|gave up"):
        rig.cut_everywhere()


@pytest.mark.full
@pytest.mark.parametrize("seed, emu", list(enumerate(["qemu"] * 6 + ["bochs"] * 2, start=10)))
def test_pulling_the_plug_of_an_emulator(rig, boot, run, seed, emu):
    rig.format()
    console = boot(emu=emu, disk=rig.disk, put=rig.put)
    console.send(f"mount /dev/hdb2 /mnt && /workload /dev/hdb1 /mnt {seed} 100000\r")
    console.expect(f"step {10 * seed}\n")
    console.machine.stop()
    left = shutil.copy(rig.disk, rig.folder / "left")  # the first machine still has its disk locked
    result = run("fsck -p /dev/hdb2 && fsck -n /dev/hdb2 && mount /dev/hdb2 /mnt && umount /mnt",
                 emu=emu, disk=left)
    assert result.status == 0 and "repaired" in result.stdout, result.stdout + result.stderr
    assert rig.judge(left)["promises"] > 0
