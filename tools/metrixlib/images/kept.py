"""The disk that interactive runs share, so that files made in one are there in the next.

A new kernel is written around the root filesystem. New programs need a new filesystem: a copy of the old one
is checked, its files are read, and the build's changes applied. The new disk is read back and compared, and
only then takes the old one's name. Until that moment a failure changes nothing.
"""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from .. import disk, tree
from ..host import MEGABYTE, MetrixError, describe, make_folder, make_private, say
from ..tree import Tree
from ..ufs import Volume, fsck, makefs
from . import safekeeping
from .safekeeping import FOLDER
from .shipped import SHIPPED_PATH, update

DISK = FOLDER / "disk.img"
HALTING_SECONDS = 5  # a run whose terminal has just been closed needs a moment

Puts = Sequence[tuple[Path, str]]


@contextlib.contextmanager
def claimed() -> Iterator[None]:
    make_folder(FOLDER)
    (FOLDER / "lock").touch()
    with safekeeping.claimed(FOLDER / "lock", "another run is using your disk; halt that one first. "
                             "A run with CMD='...' has a disk of its own", HALTING_SECONDS):
        yield


def root_partition(image: IO[bytes]) -> disk.Partition:
    partitions = disk.read_partitions(image)
    if not partitions or partitions[disk.ROOT_SLOT].offset != disk.ROOT_OFFSET:
        raise MetrixError("its partition table is not one of ours")
    return partitions[disk.ROOT_SLOT]


def open_root(image: IO[bytes]) -> Volume:
    """All that follows the root is written afresh for each run, so we must be sure of where that ends."""
    root, partitions = Volume(image, disk.ROOT_OFFSET), disk.read_partitions(image)
    if partitions and not 0 <= partitions[disk.ROOT_SLOT].size - root.size < disk.CYLINDER_SIZE:
        raise root.damaged("its size is not that of its partition")
    if any(partition.size for partition in partitions[disk.RESULTS_SLOT:]):
        raise MetrixError("it has more than two partitions")
    return root


def updated(old: Tree, system: disk.System, puts: Puts) -> tuple[Tree, dict[str, str]]:
    """The files that the disk should have, and the new names of any that were in the way."""
    files = dict(old)
    renamed = update(files, system.root)
    before_puts = dict(files)
    for source, target in puts:
        tree.put(files, source, target)
    return files, renamed | tree.spare_edited(before_puts, files)


def contents_of(files: Tree) -> set[object]:
    return {node.contents for node in files.values() if node.kind == stat.S_IFREG and node.contents}


def write_verified(path: Path, system: disk.System, megabytes: int) -> None:
    """The disk appears under its name only when it is known to be right, and safely on the host's disk."""
    unverified = path.with_suffix(".unverified")
    try:
        disk.write_disk(unverified, system, (), megabytes, private=True)
        safekeeping.reserve(unverified)
        with open(unverified, "rb") as image:
            os.fsync(image.fileno())
            makefs.verify(Volume(image, disk.ROOT_OFFSET), system.root)
        unverified.replace(path)
    finally:
        unverified.unlink(missing_ok=True)


def retire(path: Path, was_damaged: bool) -> None:
    """A damaged disk may hold more than fsck found, and so may the one before it. Both stay for good."""
    previous = path.with_suffix(".previous.img")
    if not was_damaged:
        path.replace(previous)
        return
    spare = path.rename(safekeeping.unused_name(path.parent, path.stem + ".damaged-{}.img"))
    say(f"your disk needed repair; look in /lost+found for files that are missing. It was saved as {spare}")
    if previous.exists():
        previous.rename(safekeeping.unused_name(path.parent, path.stem + ".before-damage-{}.img"))


def rebuild(path: Path, successor: Path, system: disk.System, puts: Puts, megabytes: int | None) -> None:
    """Makes `successor` and retires the disk, if its files or its size have to change."""
    with open(path, "rb") as image:
        as_found = None
        with contextlib.suppress(MetrixError):
            root = open_root(image)
            as_found = root.tree()
        if as_found and SHIPPED_PATH in as_found and megabytes in (None, root.size // MEGABYTE):
            if not any(tree.differences(as_found, updated(as_found, system, puts)[0])):
                return
        checked = fsck.check(image, root_partition(image))
    if as_found and checked.was_damaged and not contents_of(as_found) <= contents_of(checked.files):
        raise MetrixError("it is damaged, and a repair would change some files. Copy out what you need, and "
                          "then run `mount -o remount,ro /; fsck -y /dev/hda1; reboot`")
    files, renamed = updated(checked.files, system, puts)
    roomy = max(checked.size // MEGABYTE, makefs.megabytes_used(files) + disk.FREE_MEGABYTES)
    write_verified(successor, replace(system, root=files), megabytes or roomy)
    retire(path, checked.was_damaged or not as_found)
    for name, spare in renamed.items():
        say(f"{name} is replaced; yours is now {spare}")


def prepare(path: Path, system: disk.System, options: Sequence[str], puts: Puts = (),
            megabytes: int | None = None) -> None:
    """Makes the disk at `path`, or brings it up to date with `system`. The caller must have claimed it."""
    path = path.resolve()
    successor = path.with_suffix(".next.img")
    for litter in path.parent.glob(f".{path.stem}.*.new"):  # from a run that was killed
        litter.unlink()
    if path.exists():
        make_private(path)
        successor.unlink(missing_ok=True)
        try:
            rebuild(path, successor, system, puts, megabytes)
        except (MetrixError, OSError) as error:
            if puts or megabytes:
                raise
            say(f"{path} keeps its old programs, because {describe(error)}")
    elif not successor.exists():
        files = updated({}, system, puts)[0]
        write_verified(successor, replace(system, root=files), megabytes or disk.usual_megabytes(files))
    # Here too if a run was killed between retiring the old disk and this.
    if not path.exists():
        successor.rename(path)
    with open(path, "r+b") as image:
        try:
            open_root(image)
        except MetrixError as error:
            raise MetrixError(f"{path}: {error}; move that file away to start afresh") from error
        safekeeping.reserve(path)
        disk.make_bootable(image, system, options)
    safekeeping.reserve(path)
