"""The disk that emulators boot (media.py has those for real PCs):

    sector 0       GRUB's first stage, and the partition table
    up to 1 MB     GRUB's core
    partition 1    the root filesystem
    partition 2    the kernel and GRUB's menu

The kernel has a partition of its own so that it can be replaced without touching anybody's files, and so
that a kernel which wrecks its root filesystem has not also wrecked the next boot.
"""

import re
import stat
import struct
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .host import MEGABYTE, TOP, MetrixError, find_file, find_program, run_program
from .makefs import megabytes_used, write_volume
from .small_loader import make_small_loader
from .tree import Node, Tree, add, directory, put, regular
from .ufs import Volume

SECTOR_SIZE = 512
HEADS, SECTORS_PER_TRACK = 16, 63
CYLINDER_SIZE = HEADS * SECTORS_PER_TRACK * SECTOR_SIZE
BOOT_CODE_SIZE = 440
PARTITION_TABLE_OFFSET = 446
BOOT_SIGNATURE = b"\x55\xaa"
BSD_PARTITION, ACTIVE = 0xA5, 0x80

ROOT_OFFSET = MEGABYTE
ROOT_MEGABYTES = 60
FREE_MEGABYTES = 32  # the least room that a root of the default size is left with
BOOT_MEGABYTES = 2
KERNEL_PATH = "/metrix.elf"
GRUB_MODULES = ("biosdisk", "part_msdos", "ufs1", "multiboot", "normal")
LEAST_MEGABYTES_FOR_GRUB = 3

DIRECTORIES = {"/tmp": 0o1777, "/mnt": 0o755, "/root": 0o700, "/lost+found": 0o700}
# name: major, minor, permissions
CHARACTER_DEVICES = {
    "null": (1, 3, 0o666), "zero": (1, 5, 0o666), "random": (1, 8, 0o666), "urandom": (1, 9, 0o666),
    "tty": (5, 0, 0o666), "console": (5, 1, 0o622), "ptmx": (5, 2, 0o666),
    "kstat": (10, 0, 0o644), "procs": (10, 1, 0o444), "mounts": (10, 2, 0o444), "klog": (10, 3, 0o444),
    "kprof": (10, 4, 0o600), "trace": (10, 5, 0o444), "hardware": (10, 6, 0o444), "net": (10, 16, 0o644),
    "diskwatch": (10, 7, 0o400),
}
DISKS = {"hda": (3, 0), "hdb": (3, 64), "hdc": (22, 0), "hdd": (22, 64),
         "sda": (8, 0), "sdb": (8, 16), "sdc": (8, 32), "sdd": (8, 48)}
RAM_DISK = 1 << 8


@dataclass
class System:
    """All that goes on a disk."""

    loader: bytes
    kernel: bytes
    root: Tree
    by_grub: bool = True  # or else small_loader.py takes the place of `loader`


def grub_folder() -> Path:
    return find_file("lib/grub/i386-pc/boot.img", "share/grub2/i386-pc/boot.img").parent


def make_core(target: str, prefix: str, modules: Sequence[str], memdisk: Path | None = None) -> bytes:
    """GRUB proper. With no drive in `prefix`, it looks for its menu on the one that it was started from."""
    with tempfile.NamedTemporaryFile(prefix="metrix-") as core:
        run_program(find_program("grub-mkimage", "grub2-mkimage"), "-O", target, "-o", core.name,
                    "-d", grub_folder(), *(["-m", str(memdisk)] if memdisk else []), "-p", prefix, *modules)
        return core.read()


def make_loader(modules: Sequence[str] = GRUB_MODULES) -> bytes:
    """GRUB, as it lies at the start of the disk."""
    first_stage = (grub_folder() / "boot.img").read_bytes()[:BOOT_CODE_SIZE]
    return first_stage.ljust(SECTOR_SIZE, b"\0") + make_core("i386-pc", "(,msdos2)/", modules)


def make_root(files: Path) -> Tree:
    """The build's files, with the directories and devices that every system has."""
    root: Tree = {}
    put(root, files, "/.")
    for path, permissions in DIRECTORIES.items():
        add(root, path, directory(permissions))
    for name, (major, minor, permissions) in CHARACTER_DEVICES.items():
        add(root, f"/dev/{name}", Node(stat.S_IFCHR | permissions, device=major << 8 | minor))
    for name, (major, minor) in DISKS.items():
        for partition in range(5):
            node = Node(stat.S_IFBLK | 0o600, device=major << 8 | minor + partition)
            add(root, f"/dev/{name}{partition or ''}", node)
    add(root, "/dev/ram0", Node(stat.S_IFBLK | 0o600, device=RAM_DISK))
    return root


def read_system(path: Path) -> System:
    with open(path, "rb") as image:
        root = Volume(image, ROOT_OFFSET)
        kernel = Volume(image, ROOT_OFFSET + root.size).tree(KERNEL_PATH)[KERNEL_PATH].data
        return System(image.read(ROOT_OFFSET).rstrip(b"\0"), kernel, root.tree())


def partition_entry(flags: int, offset: int, size: int, kind: int = BSD_PARTITION) -> bytes:
    def chs(sector: int) -> bytes:
        track, index = divmod(min(sector, 1024 * HEADS * SECTORS_PER_TRACK - 1), SECTORS_PER_TRACK)
        cylinder, head = divmod(track, HEADS)
        return bytes([head, (cylinder >> 8) << 6 | index + 1, cylinder & 0xFF])

    first, count = offset // SECTOR_SIZE, size // SECTOR_SIZE
    return struct.pack("<B3sB3sII", flags, chs(first), kind, chs(first + count - 1), first, count)


def whole_cylinders(size: int) -> int:
    """A BIOS sees only whole cylinders."""
    return -(-size // CYLINDER_SIZE) * CYLINDER_SIZE


def write_start(image: IO[bytes], loader: bytes, partitions: Sequence[bytes]) -> None:
    image.seek(0)
    image.write(loader.ljust(ROOT_OFFSET, b"\0"))
    image.seek(PARTITION_TABLE_OFFSET)
    image.write(b"".join(partitions).ljust(64, b"\0") + BOOT_SIGNATURE)
    image.flush()


def check_option(option: str) -> str:
    """GRUB reads its menu as a script, so a boot option may hold nothing that it would interpret."""
    if not re.fullmatch(r"[\w.-]+=[\w.,:/+-]+", option, re.ASCII):
        raise MetrixError(f"the boot option {option!r} is not NAME=VALUE in letters, digits and _.,:/+-")
    return option


def make_bootable(image: IO[bytes], system: System, options: Sequence[str]) -> None:
    """Writes everything but the root filesystem, which must be there already."""
    root = Volume(image, ROOT_OFFSET)
    boot_line = " ".join([f"root={root.identifier}", *map(check_option, options)])
    menu = (TOP / "boot/grub.cfg").read_text().replace("@BOOT_LINE@", boot_line)
    boot = {"/": directory(), KERNEL_PATH: regular(system.kernel), "/grub.cfg": regular(menu.encode())}
    boot_offset, boot_megabytes = ROOT_OFFSET + root.size, max(BOOT_MEGABYTES, megabytes_used(boot))
    boot_size = boot_megabytes * MEGABYTE

    image.truncate(boot_offset)
    image.truncate(whole_cylinders(boot_offset + boot_size))
    write_volume(image, boot_offset, boot, boot_megabytes)
    write_start(image, system.loader if system.by_grub else make_small_loader(system.kernel, boot_line),
                [partition_entry(ACTIVE, ROOT_OFFSET, root.size), partition_entry(0, boot_offset, boot_size)])


def write_disk(path: Path, system: System, options: Sequence[str] = (), megabytes: int | None = None) -> None:
    """Makes a new disk whose root has the given size. It appears under its name only when complete."""
    megabytes = megabytes or max(ROOT_MEGABYTES, megabytes_used(system.root) + FREE_MEGABYTES)
    unfinished = path.with_name(path.name + ".new")
    with open(unfinished, "w+b") as image:
        write_volume(image, ROOT_OFFSET, system.root, megabytes)
        make_bootable(image, system, options)
    unfinished.replace(path)


def read_files(path: Path, top: str = "/") -> Tree:
    """A file or directory of a disk's root filesystem."""
    with open(path, "rb") as image:
        return Volume(image, ROOT_OFFSET).tree(top)
