"""Reads files out of a UFS1 volume.

The kernel that wrote it may be a student's, or may have been stopped in mid-write, so nothing on it is
trusted. Only the tree is walked: the maps and counts that a crash leaves stale are never needed.
"""

import itertools
import os
import posixpath
import stat
import struct
from collections.abc import Iterator, Sequence
from typing import IO

from ..files import sparse
from ..files.sparse import Contents, Run, Sparse
from ..host import MetrixError
from ..tree import Node, Tree

SUPERBLOCK_OFFSET = 8192
SUPERBLOCK_SIZE = 1376
MAGIC = 0x00011954
IDENTIFIER_OFFSET, CLEAN_OFFSET = 144, 209
ROOT_INODE = 2
DIRECT_BLOCKS = 12
DEPTHS = [0] * DIRECT_BLOCKS + [1, 2, 3]  # the levels of indirection below each of an inode's addresses
SHORT_LINK_LIMIT = 60

# mode, links, size, times, the block addresses (or a short link's target), sectors held, uid, gid
INODE = struct.Struct("<HH4xQ24s60s4xI4xII8x")
TIMES, ADDRESSES = struct.Struct("<6i"), struct.Struct("<15I")
# inode, record length, type, name length
ENTRY = struct.Struct("<IHBB")


class Volume:
    """The volume that starts `offset` bytes into an open image."""

    def __init__(self, image: IO[bytes], offset: int = 0) -> None:
        self.image = image
        self.offset = offset
        superblock = self.read(SUPERBLOCK_OFFSET, SUPERBLOCK_SIZE)

        def field(position: int) -> int:
            return int.from_bytes(superblock[position:position + 4], "little")

        self.spare_superblock, self.group_header, self.inode_table = field(8), field(12), field(16)
        self.summary, self.group_header_size = field(152), field(160)
        self.stagger, self.stagger_mask = field(24), field(28)
        self.groups, self.block_size, self.fragment_size = field(44), field(48), field(52)
        self.inodes_per_group, self.fragments_per_group = field(184), field(188)
        self.size = field(36) * self.fragment_size
        self.clean = superblock[CLEAN_OFFSET] == 1  # or else it was not unmounted
        self.identifier = f"{field(IDENTIFIER_OFFSET):08x}{field(IDENTIFIER_OFFSET + 4):08x}"
        if field(1372) != MAGIC or self.block_size not in (4096, 8192, 16384, 32768):
            raise self.damaged("it has no UFS1 superblock")

    def damaged(self, reason: str) -> MetrixError:
        return MetrixError(f"the filesystem is damaged: {reason}")

    def read(self, position: int, length: int) -> bytes:
        data = os.pread(self.image.fileno(), length, self.offset + position) if position < 1 << 62 else b""
        if len(data) < length:
            raise self.damaged("it reaches past the end of its disk")
        return data

    def group_position(self, group: int, fragment: int) -> int:
        """The byte position of a part of a cylinder group's metadata."""
        start = group * self.fragments_per_group + self.stagger * (group & ~self.stagger_mask)
        return (start + fragment) * self.fragment_size

    def inode_position(self, number: int) -> int:
        group, index = divmod(number, self.inodes_per_group)
        return self.group_position(group, self.inode_table) + index * INODE.size

    def contents(self, addresses: Sequence[int], size: int, path: str) -> Contents:
        """The data below an inode's addresses. Holes are skipped, not read."""
        count = self.block_size // 4
        # Indirect blocks that point to one another could otherwise describe terabytes of data.
        room = min(self.size, os.fstat(self.image.fileno()).st_size or self.size)

        def pieces(address: int, depth: int, start: int) -> Iterator[Run]:
            nonlocal room
            if address == 0 or start >= size:
                return
            length = self.block_size if depth else min(self.block_size, size - start)
            if (room := room - length) < 0:
                raise self.damaged(f"{path} has more blocks than the volume")
            block = self.read(address * self.fragment_size, length)
            if depth == 0:
                yield start, block
                return
            span = self.block_size * count ** (depth - 1)
            for index, child in enumerate(struct.unpack(f"<{count}I", block)):
                if child:
                    yield from pieces(child, depth - 1, start + index * span)

        starts = list(itertools.accumulate((self.block_size * count ** depth for depth in DEPTHS), initial=0))
        if size > starts[-1]:
            raise self.damaged(f"{path} has an impossible size")
        return sparse.join(size, itertools.chain.from_iterable(map(pieces, addresses, DEPTHS, starts)))

    def node(self, number: int, path: str) -> Node:
        if number >= self.groups * self.inodes_per_group:
            raise self.damaged(f"{path} has the impossible inode number {number}")
        raw = self.read(self.inode_position(number), INODE.size)
        mode, _, size, time_bytes, address_bytes, _, uid, gid = INODE.unpack(raw)
        times, addresses = TIMES.unpack(time_bytes), ADDRESSES.unpack(address_bytes)
        node = Node(mode, b"", uid, gid, mtime=times[2], times=None if times == (times[2], 0) * 3 else times)
        if node.kind in (stat.S_IFCHR, stat.S_IFBLK):
            node.device = addresses[0]
        elif node.kind == stat.S_IFLNK and size < SHORT_LINK_LIMIT:
            node.contents = address_bytes[:size]
        elif node.kind in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            node.contents = self.contents(addresses, size, path)
        elif node.kind not in (stat.S_IFIFO, stat.S_IFSOCK):
            raise self.damaged(f"{path} names a free or invalid inode")
        if node.kind != stat.S_IFREG and isinstance(node.contents, Sparse):
            raise self.damaged(f"{path} has a hole")
        if node.kind == stat.S_IFLNK and (not node.data or b"\0" in node.data):
            raise self.damaged(f"the symbolic link {path} has an invalid target")
        return node

    def entries(self, directory: Node, path: str) -> Iterator[tuple[str, int]]:
        position = 0
        while position + ENTRY.size <= len(directory.data):
            number, length, _, name_length = ENTRY.unpack_from(directory.data, position)
            name = directory.data[position + ENTRY.size:position + ENTRY.size + name_length]
            if length < ENTRY.size or (number and (not name or b"/" in name or b"\0" in name)):
                raise self.damaged(f"the directory {path} has a malformed entry")
            if number and name not in (b".", b".."):
                yield os.fsdecode(name), number
            position += length

    def lookup(self, path: str) -> int:
        """The inode number of a normalized path. Symbolic links are not followed."""
        number = ROOT_INODE
        for name in filter(None, path.split("/")):
            parent = self.node(number, path)
            number = dict(self.entries(parent, path)).get(name, 0) if parent.kind == stat.S_IFDIR else 0
            if not number:
                raise MetrixError(f"{path}: no such file or directory in Metrix")
        return number

    def tree(self, top: str = "/") -> Tree:
        """The file or directory `top`, and all that is below it."""
        tree: Tree = {}
        seen: dict[int, Node] = {}
        pending = [(top, self.lookup(top))]
        while pending:
            path, number = pending.pop()
            if path in tree or (number in seen and seen[number].kind == stat.S_IFDIR):
                raise self.damaged(f"{path} is listed twice")
            node = tree[path] = seen[number] = seen.get(number) or self.node(number, path)
            if node.kind == stat.S_IFDIR:
                pending += [(posixpath.join(path, name), inode) for name, inode in self.entries(node, path)]
                node.contents = b""
        return tree
