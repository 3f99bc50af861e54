"""Runs our own fsck, compiled for this host, on a copy of a volume. The original is never written."""

import subprocess
from dataclasses import dataclass
from typing import IO

from .. import host
from ..disk import Partition
from ..host import MetrixError
from ..tree import Tree
from . import Volume
from .makefs import copy_sparsely

PROGRAM = "build/host/fsck"
CLEAN, REPAIRED = 0, 1  # its exit statuses


@dataclass(frozen=True)
class Checked:
    files: Tree
    size: int
    was_damaged: bool  # in ways that a crash does not explain


def check(image: IO[bytes], partition: Partition) -> Checked:
    """The volume's files once it is repaired, with those that had lost their names in /lost+found."""
    host.install("grade")  # the host's own compiler and C library
    host.make(PROGRAM)
    with host.temporary_folder() as folder, open(folder / "volume", "w+b") as copy:
        def repair(option: str) -> "subprocess.CompletedProcess[bytes]":
            return subprocess.run([host.runnable(host.TOP / PROGRAM), option, "-f", "volume"], cwd=folder,
                                  stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

        copy_sparsely(image, partition.offset, partition.size, copy, 0)
        was_damaged = repair("-p").returncode != CLEAN
        if was_damaged and (done := repair("-y")).returncode not in (CLEAN, REPAIRED):
            last_line = done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
            raise MetrixError(f"fsck cannot repair the filesystem ({last_line})")
        volume = Volume(copy)
        return Checked(volume.tree(), volume.size, was_damaged)
