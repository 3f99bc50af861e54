"""The kernel's ELF loader and partition reader on damaged input, under sanitizers: see mutations.c."""

import platform
import re
import subprocess

import pytest

from fsck_support import TOP

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a host that runs i386 programs")

CAUSES = ["not for the i386", "fixed addresses", "table of segments", "outside", "larger in the file",
          "end of the file", "misaligned", "out of order", "no segments", "covers the partition table",
          "past the end of the drive", "overlaps", "further partitions"]


@pytest.mark.parametrize("count", [20_000, pytest.param(500_000, marks=pytest.mark.full)])
def test_damage_is_refused_with_its_cause(build, tmp_path, count):
    # Of disk.c only disks_overlap() is wanted; the test's own disk_transfer() comes first, and so wins.
    subprocess.run(["gcc", "-m32", "-g", "-no-pie", "-I.", "-fsanitize=address,undefined",
                    "-fno-sanitize-recover=all", "-fno-sanitize=pointer-overflow", "-ffunction-sections",
                    "-Wl,--gc-sections,-z,muldefs", "-DWITHOUT_OBSERVE", "tests/host/mutations.c",
                    "kern/proc/elf.c",
                    "kern/io/partition.c", "kern/io/disk.c", "-o", tmp_path / "mutations"],
                   cwd=TOP, check=True)
    done = subprocess.run([tmp_path / "mutations", build("user") / "user/bin/sh", str(count)],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-300:] + done.stderr
    assert [cause for cause in CAUSES if not re.search(cause, done.stdout)] == []
