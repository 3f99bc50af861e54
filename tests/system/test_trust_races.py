"""Races between processes that change a volume, and one that mounts and remounts it."""

import re

import pytest

from fsck_support import expect
from media_support import slow

COUNTED = ["-icount", "shift=4,sleep=off"]  # the guest's clock skips the time in which the disk is slow


@pytest.mark.parametrize("seed, rounds, memory, check", [
    (1, 150, 32, False), slow(2, 400, 32, True), slow(3, 600, 4, False), slow(4, 600, 32, False)])
def test_a_volume_stays_clean_through_seeded_races(run, build, scratch_disk, seed, rounds, memory, check):
    built = build("user", "build/tests/faults/races")
    outer, inner = scratch_disk(2, formatted=False), scratch_disk(1, formatted=False)
    result = run(f"cd /tmp; /races --role run {seed} {rounds}", put={"/races": built / "tests/faults/races"},
                 disk=outer, mem=memory, check=check, timeout=900,
                 extra=[*COUNTED, "-drive", f"file={inner},format=raw,if=ide,index=2,cache=unsafe"])
    print(result.stdout)
    assert result.status == 0, result.stderr + result.console[-1000:]
    assert re.fullmatch(r"[1-9]\d* remounts, [1-9]\d* unmounts, [1-9]\d* mounts inside\n", result.stdout)
    for disk in (outer, inner):
        expect(0, built / "user/bin/fsck", "-n", disk)
