"""The RAM disk: the root of a system that was started from a floppy, a CD or a stick.

It is 1.5 MB, which is all that a 4 MB machine can spare, so it may not hold every program. Those that
measuring and everyday work need come first, and servers last. The others go in from the smallest up, so that
the fewest are lost.
"""

import gzip
import posixpath
import tempfile
from dataclasses import dataclass

from .host import MetrixError
from .makefs import FRAGMENT_SIZE, format_volume
from .tree import Tree, add, regular
from .ufs import Volume

KILOBYTE = 1024
PAGE_SIZE = 4096
SIZE = 1536 * KILOBYTE  # drivers/mem/ramdisk.c has this too
MOST_LOADED = SIZE - 16 * KILOBYTE
BYTES_PER_INODE = 2048  # lab 2 makes 600 files
ROOM_FOR_FILES = 1200 * KILOBYTE  # the rest is for inodes, and for what measurements write
LEFT_OUT_PATH = "/etc/left-out"
FIRST = ("init", "sh", "fsck", "mount", "job", "measure", "bench", "kstat", "hwinfo", "newfs", "ls", "grep",
         "find", "sort", "kprof", "trace", "cp", "mv", "more", "stat", "top")
LAST = ("httpd", "inetd", "telnetd", "login", "passwd", "bench-bigjob")


@dataclass(frozen=True)
class RamDisk:
    packed: bytes
    identifier: str


def space_for(data: bytes) -> int:
    return -(-len(data) // FRAGMENT_SIZE) * FRAGMENT_SIZE


def choose_files(root: Tree) -> Tree:
    """`root`, less the programs that do not fit."""
    programs = [path for path in root if posixpath.dirname(path) == "/bin"]
    ranks = {f"/bin/{name}": rank for rank, names in ((-1, FIRST), (1, LAST)) for name in names}
    programs.sort(key=lambda path: (ranks.get(path, 0), len(root[path].data), path))
    chosen = {path: node for path, node in root.items() if path not in programs}
    room = ROOM_FOR_FILES - sum(space_for(node.data) for node in chosen.values())
    for path in programs:
        if space_for(root[path].data) <= room:
            chosen[path] = root[path]
            room -= space_for(root[path].data)
    if left_out := sorted(root.keys() - chosen.keys()):
        add(chosen, LEFT_OUT_PATH, regular("".join(f"{path}\n" for path in left_out).encode()))
    return chosen


def pack(data: bytes) -> bytes:
    return gzip.compress(data, mtime=0)


def make_ramdisk(files: Tree) -> RamDisk:
    """GRUB needs a megabyte itself, so the free space at the volume's end is left for the kernel to add."""
    too_much = f"the files do not fit in a RAM disk of {SIZE // KILOBYTE} KB"
    with tempfile.TemporaryFile(prefix="metrix-") as image:
        try:
            format_volume(image, 0, files, SIZE, BYTES_PER_INODE)
        except MetrixError as error:
            raise MetrixError(f"{too_much} ({error})") from None
        image.seek(0)
        used = len(image.read(SIZE - FRAGMENT_SIZE).rstrip(b"\0"))  # makefs scribbles on the last sector
        if used > MOST_LOADED:
            raise MetrixError(too_much)
        volume = Volume(image)
        return RamDisk(pack(volume.read(0, -(-used // PAGE_SIZE) * PAGE_SIZE)), volume.identifier)
