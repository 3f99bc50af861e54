"""Writes a Tree as a UFS1 volume, by way of makefs. The same tree always gives the same bytes.

makefs copies from a folder of the host, and cannot carry over all that a guest's files may have: holes, exact
times, very long paths, or hard links to anything but a file. For such a tree it makes only an empty volume,
which writer.py fills.
"""

import hashlib
import os
import re
import shutil
import stat
import struct
from pathlib import Path
from typing import IO

from .. import ufs
from ..files import sparse
from ..files.sparse import BLOCK_SIZE, Sparse
from ..host import EPOCH, MEGABYTE, MetrixError, find_program, run_program, temporary_folder
from ..tree import Node, Tree, differences, directory
from . import writer

FRAGMENT_SIZE = 1024
BYTES_PER_INODE = 4096
OPTIONS = f"version=1,bsize={BLOCK_SIZE},fsize={FRAGMENT_SIZE},maxbpcg=16384"
MTREE_TYPES = {stat.S_IFDIR: "dir", stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFCHR: "char",
               stat.S_IFBLK: "block", stat.S_IFIFO: "fifo", stat.S_IFSOCK: "socket"}

# The superblock has room for pointers, and makefs leaves its own in it.
POINTERS_OFFSET, POINTERS_SIZE = 728, 128
COPY_UNIT = 1 << 16
LONGEST_PLAIN_PATH = 512
MOST_PLAIN_FILES = 5000  # makefs's time grows with the square of a directory's size


def bytes_used(node: Node) -> int:
    if not isinstance(node.contents, Sparse):
        return len(node.contents)
    # A run that lies far from the others needs up to three levels of indirect blocks to itself.
    spans = [BLOCK_SIZE * (BLOCK_SIZE // 4) ** depth for depth in (1, 2, 3)]
    indirect = {(span, start // span) for start, _ in node.contents.runs for span in spans}
    return sum(len(data) for _, data in node.contents.runs) + len(indirect) * BLOCK_SIZE


def megabytes_used(tree: Tree) -> int:
    """An upper estimate of the space that the tree takes, inode tables included."""
    return sum(bytes_used(node) + BYTES_PER_INODE for node in set(tree.values())) * 9 // 8 // MEGABYTE + 1


def is_plain(tree: Tree) -> bool:
    """Whether makefs can copy the tree."""
    others = [node for node in tree.values() if node.kind != stat.S_IFREG]
    return (len(tree) <= MOST_PLAIN_FILES and len(set(others)) == len(others)
            and all(len(path) <= LONGEST_PLAIN_PATH and isinstance(node.contents, bytes)
                    and (node.mtime, node.times) == (EPOCH, None) for path, node in tree.items()))


def specification(tree: Tree) -> bytes:
    """The mtree file that gives makefs the owners, modes, times and devices."""
    lines = []
    for path, node in sorted(tree.items()):
        name = re.sub(rb"[^\w/.-]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(path.rstrip("/")))
        line = (f".{name.decode()} type={MTREE_TYPES[node.kind]} mode={stat.S_IMODE(node.mode):04o} "
                f"uid={node.uid} gid={node.gid} time={max(node.mtime, 0)}.0")
        if node.kind in (stat.S_IFCHR, stat.S_IFBLK):
            line += f" device={node.device}"
        lines.append(line + "\n")
    return "".join(lines).encode()


def workspace(megabytes: int) -> str | None:
    """Where to gather the files.

    makefs lays a directory out in the order in which the host lists it, and that order shows in
    measurements. tmpfs lists by age, which we can control; ext4 by a hash that differs between disks.
    """
    memory = "/dev/shm"
    if os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 4 * megabytes * MEGABYTE:
        return memory
    return None


def gather(tree: Tree, top: Path) -> None:
    """Makes the tree's directories, files and links under `top`, to be listed in the order of their names."""
    for name in ("a", "b"):
        (top / name).mkdir(parents=True)
    newest_first = os.listdir(top) == ["b", "a"]
    for name in ("a", "b"):
        (top / name).rmdir()

    written: dict[Node, Path] = {}
    for path in sorted(sorted(tree, reverse=newest_first), key=lambda path: path.count("/")):
        node, file = tree[path], top / path.lstrip("/")
        if node.kind == stat.S_IFDIR:
            file.mkdir(exist_ok=True)
        elif node.kind == stat.S_IFLNK:
            file.symlink_to(os.fsdecode(node.data))
        elif node in written:
            os.link(written[node], file)
        elif node.kind == stat.S_IFREG:
            file.write_bytes(node.data)
            written[node] = file


def identifier_for(tree: Tree, size: int) -> str:
    """A volume is named after its contents; makefs would give every volume the same identifier."""
    digest = hashlib.sha256(b"%d\n" % size + specification(tree))
    for path in sorted(tree):
        contents = tree[path].contents
        for position, data in sparse.runs_of(contents):
            digest.update(data)
            digest.update(b"%d of %d" % (position, len(contents)) if isinstance(contents, Sparse) else b"")
    return "{:08x}{:08x}".format(*struct.unpack_from("<II", digest.digest()))


def is_as_made(volume: ufs.Volume) -> bool:
    """Whether its files are still those that it is named after."""
    return volume.clean and volume.identifier == identifier_for(volume.tree(), volume.size)


def verify(volume: ufs.Volume, tree: Tree) -> None:
    for path in differences(volume.tree(), tree):
        raise MetrixError(f"{path} does not read back from the new filesystem as it was written")


def set_identifier(volume: ufs.Volume, identifier: str) -> None:
    image, chosen = volume.image, struct.pack("<II", *divmod(int(identifier, 16), 1 << 32))
    spares = [volume.group_position(group, volume.spare_superblock) for group in range(volume.groups)]
    for superblock in [ufs.SUPERBLOCK_OFFSET, *spares]:
        os.pwrite(image.fileno(), chosen, superblock + ufs.IDENTIFIER_OFFSET)
        os.pwrite(image.fileno(), bytes(POINTERS_SIZE), superblock + POINTERS_OFFSET)


def write_volume(image: IO[bytes], offset: int, tree: Tree, megabytes: int, identifier: str = "") -> None:
    """Writes a volume into an image that holds only zeros there, and keeps the image sparse."""
    if megabytes_used(tree) > megabytes:
        raise MetrixError(f"the files need a filesystem of {megabytes_used(tree)} MB, not {megabytes}")
    format_volume(image, offset, tree, megabytes * MEGABYTE, BYTES_PER_INODE, identifier)


def format_volume(image: IO[bytes], offset: int, tree: Tree, size: int, bytes_per_inode: int,
                  identifier: str = "") -> None:
    copied = tree if is_plain(tree) else {"/": directory()}
    with temporary_folder(workspace(size // MEGABYTE + 1)) as folder:
        gather(copied, folder / "files")
        (folder / "mtree").write_bytes(specification(copied))
        run_program(find_program("makefs"), "-t", "ffs", "-B", "le", "-s", str(size), "-T", str(EPOCH),
                    "-F", "mtree", "-o", f"{OPTIONS},density={bytes_per_inode}", "volume", "files",
                    folder=folder)
        with open(folder / "volume", "r+b") as made:
            volume = ufs.Volume(made)
            if copied is not tree:
                writer.fill(volume, tree)
            set_identifier(volume, identifier or identifier_for(tree, volume.size))
            copy_sparsely(made, 0, size, image, offset)


def copy_sparsely(source: IO[bytes], start: int, size: int, target: IO[bytes], offset: int) -> None:
    """Copies `size` bytes from `start` to `offset`, where the target must hold only zeros."""
    zeros = bytes(COPY_UNIT)
    for done in range(0, size, COPY_UNIT):
        if (chunk := os.pread(source.fileno(), min(COPY_UNIT, size - done), start + done)) != zeros:
            target.seek(offset + done)
            target.write(chunk)
    if target.seek(0, os.SEEK_END) < offset + size:
        target.truncate(offset + size)
    target.flush()
