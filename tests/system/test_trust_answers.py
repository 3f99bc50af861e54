"""The same random file operations on Linux and on Metrix must get the same answers: see trust/answers.c."""

import os
import platform
import subprocess
import tempfile
from itertools import zip_longest
from pathlib import Path

import pytest

from fsck_support import expect

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64" or os.geteuid() != 0,
                                reason="needs root, to be several users, on a host that runs i386 programs")

LINES_PER_ROUND = 11  # ten turns of 100 operations, and the final tree
THIS_TEST = "python3 -m pytest tests/system/test_trust_answers.py -k quick"


def options():
    """Many hosts add rules of their own for sticky directories."""
    rules = [Path(f"/proc/sys/fs/protected_{kind}").read_text().strip() for kind in ("symlinks", "regular")]
    return [] if rules == ["0", "0"] else ["-s"]


@pytest.fixture(scope="module")
def program(guest_program):
    return guest_program(Path(__file__).parent / "trust/answers.c")


@pytest.fixture
def both(program, run, scratch_disk, build):
    def both(first, count, *flags, mode="async", **machine):
        """Returns the lines from Linux and those from Metrix."""
        flags = [*flags, *options()]
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            linux = subprocess.run([program, *flags, folder, str(first), str(count)], check=True, text=True,
                                   stdout=subprocess.PIPE, timeout=600).stdout
        disk = scratch_disk(8)
        result = run(f"mount -o {mode} /dev/hdb /mnt && /answers {' '.join(flags)} /mnt {first} {count} "
                     ">/out && umount /mnt", put={"/answers": program}, disk=disk, timeout=1200, **machine)
        assert result.status == 0, result.stderr
        expect(0, build("user") / "user/bin/fsck", "-n", disk)
        return linux.splitlines(), result.file("/out").decode().splitlines()
    return both


def first_difference(linux, metrix):
    return next((index for index, (a, b) in enumerate(zip_longest(linux, metrix)) if a != b), None)


def compare(both, first, count, **machine):
    linux, metrix = both(first, count, **machine)
    assert len(linux) == count * LINES_PER_ROUND
    if (index := first_difference(linux, metrix)) is None:
        return
    number = first + index // LINES_PER_ROUND
    linux, metrix = both(number, 1, "-v", **machine)
    index = first_difference(linux, metrix)
    assert index is not None, f"round {number} differs, but not when it is run alone"
    pytest.fail("\n".join([*linux[max(index - 12, 0):index], f"Linux:  {''.join(linux[index:index + 1])}",
                           f"Metrix: {''.join(metrix[index:index + 1])}",
                           f"repeat: ROUND={number} {THIS_TEST}"]), pytrace=False)


def test_a_quick_share(both):
    compare(both, *((int(os.environ["ROUND"]), 1) if "ROUND" in os.environ else (0, 20)))


@pytest.mark.full
@pytest.mark.parametrize("first", range(1000, 2000, 250))
def test_a_million_operations(both, first):
    compare(both, first, 250)


@pytest.mark.full
def test_an_ordered_mount_on_a_small_machine(both):
    compare(both, 100, 20, mode="rw", pc="486", mem=4)
