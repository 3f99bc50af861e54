"""The RAM disk: the root of a system that was started from a floppy, a CD or a stick.

A machine with 4 MB can spare little for it. So most utilities share one multi-call binary, and each of their
files is a script of one line that runs it.
"""

import gzip
import stat
import tempfile
from dataclasses import dataclass

from .. import host
from ..host import PAGE_SIZE, MetrixError
from ..tree import Node, Tree, add, regular
from ..ufs import Volume
from ..ufs.makefs import FRAGMENT_SIZE, bytes_used, format_volume

KILOBYTE = 1024
SIZE = 1152 * KILOBYTE  # drivers/mem/ramdisk.c has this too
MOST_LOADED = SIZE - 16 * KILOBYTE
BYTES_PER_INODE = 1536  # lab 2 makes 600 files
ROOM_FOR_FILES = 800 * KILOBYTE  # the rest is for inodes, and for what measurements write

MULTICALL_PATH = "/lib/multicall"
LEFT_OUT_PATH = "/etc/left-out"
LEFT_OUT = "/bin/bench-bigjob"  # it is large on purpose
# When there is too little room, the error blames other files than these.
SYSTEM_PATHS = {MULTICALL_PATH, *(f"/bin/{name}" for name in ("init", "sh", "job", "measure", "bench"))}

# install-metrix finds the boot files in /boot. Each is a module that GRUB loaded, and so a small RAM disk,
# with this minor number.
BOOT_FILES = {"kernels.pak": 8, "loader": 16, "grub.cfg": 24}
RAM_DISK_MAJOR = 1


@dataclass(frozen=True)
class RamDisk:
    packed: bytes
    identifier: str


def shrink(root: Tree) -> Tree:
    """The same system, with the multi-call binary in place of the utilities. That must be built already."""
    binary = host.BUILD / "user/multicall"
    files = {path: node for path, node in root.items() if path != LEFT_OUT}
    scripts = {root[f"/bin/{name}"].contents: regular(f"#!{MULTICALL_PATH} {name}\n".encode(), 0o755)
               for name in binary.with_suffix(".txt").read_text().split()}
    files |= {path: scripts[node.contents] for path, node in files.items() if node.contents in scripts}
    add(files, MULTICALL_PATH, regular(binary.read_bytes(), 0o755))
    add(files, LEFT_OUT_PATH, regular(f"{LEFT_OUT}\n".encode()))
    for name, minor in BOOT_FILES.items():
        add(files, f"/boot/{name}", Node(stat.S_IFBLK | 0o400, device=RAM_DISK_MAJOR << 8 | minor))
    return files


def check_room(files: Tree) -> None:
    """Names the files that do not fit. The system's go in first, and then the others from the smallest up."""
    room, too_large = ROOM_FOR_FILES, []
    for path in sorted(files, key=lambda path: (path not in SYSTEM_PATHS, bytes_used(files[path]))):
        space = -(-bytes_used(files[path]) // FRAGMENT_SIZE) * FRAGMENT_SIZE
        if space <= room:
            room -= space
        else:
            too_large.append(f"{path} ({space // KILOBYTE} KB)")
    if too_large:
        named = ", ".join(too_large[:5]) + (f" and {len(too_large) - 5} more" if len(too_large) > 5 else "")
        raise MetrixError(f"the files do not fit in a RAM disk of {SIZE // KILOBYTE} KB: "
                          f"{room // KILOBYTE} KB are left, and there is no room for {named}")


def pack(data: bytes) -> bytes:
    return gzip.compress(data, mtime=0)


def make_ramdisk(files: Tree, identifier: str = "") -> RamDisk:
    """GRUB needs much memory itself, so the free space at the volume's end is left for the kernel to add."""
    check_room(files)
    too_many = f"{len(files)} files do not fit in a RAM disk of {SIZE // KILOBYTE} KB"
    with tempfile.TemporaryFile(prefix="metrix-") as image:
        try:
            format_volume(image, 0, files, SIZE, BYTES_PER_INODE, identifier)
        except MetrixError as error:
            raise MetrixError(f"{too_many} ({error})") from None
        image.seek(0)
        used = len(image.read(SIZE - FRAGMENT_SIZE).rstrip(b"\0"))  # makefs scribbles on the last sector
        if used > MOST_LOADED:
            raise MetrixError(too_many)
        volume = Volume(image)
        return RamDisk(pack(volume.read(0, -(-used // PAGE_SIZE) * PAGE_SIZE)), volume.identifier)


def unpack(packed: bytes) -> tuple[Tree, str]:
    """A RAM disk's files, and its identifier."""
    with tempfile.TemporaryFile(prefix="metrix-") as image:
        image.write(gzip.decompress(packed).ljust(SIZE, b"\0"))
        image.flush()
        volume = Volume(image)
        if volume.size != SIZE:
            raise MetrixError("its RAM disk is from another release of Metrix; write the stick afresh first")
        return volume.tree(), volume.identifier
