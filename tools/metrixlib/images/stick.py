"""A stick, card or disk image that has been used: its results, and adding programs to it."""

import contextlib
import datetime
import hashlib
import os
import re
from pathlib import Path
from typing import IO

from .. import disk
from ..disk import Partition
from ..host import MEGABYTE, TOP, MetrixError, make_folder, new_file, temporary_folder
from ..tree import Node, Tree, add, is_private, spare_edited
from ..ufs import Volume, fsck
from ..ufs.makefs import BYTES_PER_INODE, format_volume, verify
from . import fat, ramdisk
from .media import FAT16_PARTITION, FAT_MEGABYTES
from .menu import RAMDISK_NAME

RESCUE_FOLDER = TOP / "results"  # not in build/, which `make clean` removes
SPOOL_PATH = "/results.spool"  # on the root: runs that could not be saved
RESULT_LINE = re.compile(rb"@metrix\d+\|[ -~]*\r?\n")
LARGEST_DRIVE = 512 * MEGABYTE  # as install-metrix makes them


def results_partition(image: IO[bytes]) -> Partition | None:
    partitions = disk.read_partitions(image)
    found = partitions[disk.RESULTS_SLOT] if partitions else Partition()
    return found if found.kind == FAT16_PARTITION and found.size <= (FAT_MEGABYTES + 1) * MEGABYTE else None


def read_partition(image: IO[bytes], partition: Partition) -> bytes:
    image.seek(partition.offset)
    return image.read(partition.size)


def unsaved_runs(image: IO[bytes]) -> bytes:
    try:
        spool = Volume(image, disk.read_partitions(image)[disk.ROOT_SLOT].offset).tree(SPOOL_PATH)
    except MetrixError:
        return b""
    return b"".join(spool[path].data for path in sorted(spool))


def read_results(path: Path) -> bytes | None:
    """RESULTS.TXT from a stick or its image, and the runs that never got there. None if it is no disk."""
    with open(path, "rb") as image:
        if not disk.read_partitions(image):
            return None
        if not (partition := results_partition(image)):
            raise MetrixError("it has no partition for results; name the whole stick, or its RESULTS.TXT")
        return fat.read_file(read_partition(image, partition), fat.RESULTS_NAME) + unsaved_runs(image)


def find_result_lines(path: Path) -> bytes:
    """All that the drive has, even if its FAT volume is damaged or a run was never saved."""
    with open(path, "rb") as image:
        if not (partition := results_partition(image)):
            return b""
        text = read_partition(image, partition)
        with contextlib.suppress(MetrixError):
            text = fat.read_file(text, fat.RESULTS_NAME)
        return b"".join(RESULT_LINE.findall(text + unsaved_runs(image)))


def replace_on_fat(image: Path, name: str, data: bytes) -> None:
    with open(image, "rb") as file, temporary_folder() as folder:
        offset = disk.read_partitions(file)[disk.RESULTS_SLOT].offset
        (folder / name).write_bytes(data)
        fat.mtools("mcopy", Path(f"{image}@@{offset}"), "-o", folder / name, "::")


def write_durably(path: Path, data: bytes, private: bool = False) -> None:
    make_folder(path.parent)
    with new_file(path, private) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def rescue_results(path: Path) -> Path | None:
    """Copies the drive's results to this host, if it has any, and returns where they are."""
    if not (lines := find_result_lines(path)):
        return None
    copy = RESCUE_FOLDER / f"RESULTS-{datetime.date.today()}-{hashlib.sha256(lines).hexdigest()[:8]}.TXT"
    write_durably(copy, lines)
    return copy


def rewrite_volume(image: IO[bytes], volume: Volume, files: Tree) -> None:
    """It keeps its size, and the identifier by which the menu knows it."""
    image.seek(volume.offset)
    image.write(bytes(volume.size))
    format_volume(image, volume.offset, files, volume.size, BYTES_PER_INODE, volume.identifier)
    verify(Volume(image, volume.offset), files)


def with_programs(files: Tree, programs: dict[str, Node]) -> Tree:
    before = dict(files)
    for name, program in programs.items():
        add(files, f"/bin/{name}", program)
    for name, spare in spare_edited(before, files).items():
        print(f"{name} was changed on the stick; that one is now {spare}.")
    return files


def add_to_ramdisk(image: IO[bytes], partitions: list[Partition], programs: dict[str, Node]) -> None:
    boot = Volume(image, partitions[disk.BOOT_SLOT].offset)
    boot_files = boot.tree()
    if not (module := boot_files.get(f"/{RAMDISK_NAME}")):  # a system that was installed has none
        return
    files, identifier = ramdisk.unpack(module.data)
    module.contents = ramdisk.make_ramdisk(with_programs(files, programs), identifier).packed
    if any(is_private(program.mode) for program in programs.values()):
        module.mode &= ~0o077
    rewrite_volume(image, boot, boot_files)
    if partitions[disk.RESULTS_SLOT].active:  # SYSLINUX has its own copy there
        replace_on_fat(Path(image.name), RAMDISK_NAME, module.data)


def used_size(image: IO[bytes]) -> int:
    """How much of a drive Metrix's partitions take."""
    partitions = disk.read_partitions(image)
    end = max((partition.end for partition in partitions), default=0)
    if not results_partition(image) or partitions[disk.ROOT_SLOT].kind != disk.BSD_PARTITION:
        raise MetrixError("it does not hold metrix.img; `make usb` without PUT writes that")
    if end > LARGEST_DRIVE:
        raise MetrixError(f"its partitions reach beyond {LARGEST_DRIVE // MEGABYTE} MB")
    return end


def add_programs(old: bytes, programs: dict[str, Node]) -> bytes:
    """The same drive, with these in /bin on its root and on its RAM disk."""
    with temporary_folder() as folder:
        (folder / "stick").write_bytes(old)
        with open(folder / "stick", "r+b", buffering=0) as image:
            partitions = disk.read_partitions(image)
            root = Volume(image, partitions[disk.ROOT_SLOT].offset)
            if not root.clean or (checked := fsck.check(image, partitions[disk.ROOT_SLOT])).was_damaged:
                raise MetrixError("Metrix was not halted on it, or it is damaged, so its files need checking "
                                  "first; boot it with the USB driver, and halt")
            rewrite_volume(image, root, with_programs(checked.files, programs))
            add_to_ramdisk(image, partitions, programs)
        return (folder / "stick").read_bytes()
