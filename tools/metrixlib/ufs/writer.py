"""Fills an empty UFS1 volume with a Tree, exactly. kern/ufs/format.h describes what is written.

Nothing is ever freed, so inodes and blocks are simply handed out in order. A block has eight fragments, and
so is one byte of its group's map. The counts are worked out from the maps at the end, as fsck does.
"""

import collections
import itertools
import os
import posixpath
import re
import stat
import struct
from collections.abc import Iterator, Sequence

from ..files import sparse
from ..files.sparse import Contents
from ..host import MetrixError
from ..tree import Node, Tree
from . import (ADDRESSES, DEPTHS, DIRECT_BLOCKS, ENTRY, INODE, ROOT_INODE, SHORT_LINK_LIMIT,
               SUPERBLOCK_OFFSET, TIMES, Volume)

FRAGMENTS = 8  # in a block
FREE_BLOCK = 0xFF
SECTOR_SHIFT, TYPE_SHIFT = 9, 12
CHUNK_SIZE = 512  # directory entries tile chunks of this size
LONGEST_NAME, MOST_LINKS, LARGEST_FILE = 255, 32767, (1 << 43) - 1

TOTALS_OFFSET, WIDE_TOTALS_OFFSET = 192, 1008  # in the superblock
COUNTS_OFFSET, FREE_RUNS_OFFSET, TABLES_OFFSET = 24, 52, 92  # in a group's header
LONGEST_CLUSTER = 8  # makefs counts any longer run of free blocks as one of this length


class Group:
    """A cylinder group's header. In its maps a set bit is a free fragment, but an inode in use."""

    def __init__(self, volume: Volume, number: int) -> None:
        self.position = volume.group_position(number, volume.group_header)
        self.base = number * volume.fragments_per_group
        self.header = bytearray(volume.read(self.position, volume.group_header_size))
        self.inode_map, self.fragment_map, _, self.cluster_counts, self.cluster_map, self.blocks = (
            struct.unpack_from("<6I", self.header, TABLES_OFFSET))
        self.inodes, self.directories = volume.inodes_per_group, 0

    def recount(self) -> tuple[int, int, int, int]:
        """Brings the header up to date with its maps, and returns its struct ufs_counts."""
        blocks = self.header[self.fragment_map:self.fragment_map + self.blocks]
        runs = collections.Counter(len(run) for block in blocks if 0 < block < FREE_BLOCK
                                   for run in re.findall("1+", f"{block:b}"))
        struct.pack_into("<8i", self.header, FREE_RUNS_OFFSET, *(runs[length] for length in range(FRAGMENTS)))

        free = "".join("1" if block == FREE_BLOCK else "0" for block in blocks)
        table = int(free[::-1], 2).to_bytes(-(-self.blocks // 8), "little")
        self.header[self.cluster_map:self.cluster_map + len(table)] = table
        clusters = collections.Counter(min(len(run), LONGEST_CLUSTER) for run in re.findall("1+", free))
        struct.pack_into(f"<{LONGEST_CLUSTER}i", self.header, self.cluster_counts + 4,
                         *(clusters[length] for length in range(1, LONGEST_CLUSTER + 1)))

        used = int.from_bytes(self.header[self.inode_map:self.fragment_map], "little").bit_count()
        counts = (self.directories, free.count("1"), self.inodes - used,
                  sum(length * number for length, number in runs.items()))
        struct.pack_into("<4i", self.header, COUNTS_OFFSET, *counts)
        return counts


def directory_contents(entries: Sequence[tuple[bytes, int, int]]) -> bytes:
    """From each entry's name, inode number and mode. The last in a chunk stretches to the chunk's end."""
    data = bytearray()
    sizes = [ENTRY.size + (len(name) + 4) // 4 * 4 for name, _, _ in entries]
    for (name, number, mode), size, next_size in zip(entries, sizes, [*sizes[1:], CHUNK_SIZE]):
        room = CHUNK_SIZE - len(data) % CHUNK_SIZE
        length = size if size + next_size <= room else room
        data += (ENTRY.pack(number, length, mode >> TYPE_SHIFT, len(name)) + name).ljust(length, b"\0")
    return bytes(data)


class Writer:
    def __init__(self, volume: Volume) -> None:
        self.volume = volume
        self.groups = [Group(volume, number) for number in range(volume.groups)]
        # makefs gave its root directory one fragment, which we take back.
        root = INODE.unpack(volume.read(volume.inode_position(ROOT_INODE), INODE.size))
        self.flip(ADDRESSES.unpack(root[4])[0], 1)
        self.free_blocks = (group.base + block * FRAGMENTS for group in self.groups
                            for block in range(group.blocks)
                            if group.header[group.fragment_map + block] == FREE_BLOCK)
        self.leftovers: list[list[int]] = [[] for _ in range(FRAGMENTS)]  # ends of blocks, by their length
        self.fragments_taken = 0

    def write(self, position: int, data: bytes | bytearray) -> None:
        self.volume.image.seek(self.volume.offset + position)
        self.volume.image.write(data)

    def flip(self, address: int, count: int) -> None:
        """Takes free fragments, or frees taken ones."""
        group = self.groups[address // self.volume.fragments_per_group]
        block, first = divmod(address - group.base, FRAGMENTS)
        group.header[group.fragment_map + block] ^= ((1 << count) - 1) << first

    def store(self, data: bytes, whole_block: bool = True) -> int:
        """Writes at most a block to free space, and returns its address."""
        count = FRAGMENTS if whole_block else -(-len(data) // self.volume.fragment_size)
        length = next((length for length in range(count, FRAGMENTS) if self.leftovers[length]), FRAGMENTS)
        address = self.leftovers[length].pop() if length < FRAGMENTS else next(self.free_blocks, 0)
        if not address:
            raise MetrixError("the files do not fit in the filesystem")
        if length > count:
            self.leftovers[length - count].append(address + count)
        self.flip(address, count)
        self.fragments_taken += count
        self.write(address * self.volume.fragment_size, data.ljust(count * self.volume.fragment_size, b"\0"))
        return address

    def store_indirect(self, addresses: dict[int, int], depth: int) -> int:
        """Builds `depth` levels of indirect blocks above these numbered blocks, and returns the top one."""
        count = self.volume.block_size // 4
        for _ in range(depth):
            tables: dict[int, list[int]] = collections.defaultdict(lambda: [0] * count)
            for index, address in addresses.items():
                tables[index // count][index % count] = address
            addresses = {index: self.store(struct.pack(f"<{count}I", *table))
                         for index, table in tables.items()}
        return addresses.get(0, 0)

    def store_contents(self, contents: Contents) -> Iterator[int]:
        """Yields the inode's addresses. Only a file that needs no indirect block may end in fragments."""
        size = self.volume.block_size
        small = len(contents) <= DIRECT_BLOCKS * size
        blocks = {(position + at) // size: self.store(data[at:at + size], whole_block=not small)
                  for position, data in sparse.runs_of(contents) for at in range(0, len(data), size)}
        starts = itertools.accumulate(((size // 4) ** depth for depth in DEPTHS), initial=0)
        for depth, (start, end) in zip(DEPTHS, itertools.pairwise(starts)):
            yield self.store_indirect({index - start: address for index, address in blocks.items()
                                       if start <= index < end}, depth)

    def store_inode(self, number: int, node: Node, links: int, contents: Contents) -> None:
        before = self.fragments_taken
        if node.kind in (stat.S_IFCHR, stat.S_IFBLK):
            addresses = struct.pack("<I", node.device)
        elif node.kind == stat.S_IFLNK and len(contents) < SHORT_LINK_LIMIT:
            addresses = node.data
        else:
            addresses = ADDRESSES.pack(*self.store_contents(contents))
        sectors = (self.fragments_taken - before) * self.volume.fragment_size >> SECTOR_SHIFT
        times = TIMES.pack(*node.times or (node.mtime, 0) * 3)
        self.write(self.volume.inode_position(number),
                   INODE.pack(node.mode, links, len(contents), times, addresses, sectors, node.uid, node.gid))
        group = self.groups[number // self.volume.inodes_per_group]
        index = number % group.inodes
        group.header[group.inode_map + index // 8] |= 1 << index % 8
        group.directories += node.kind == stat.S_IFDIR

    def store_counts(self) -> None:
        counts = [group.recount() for group in self.groups]
        for group in self.groups:
            self.write(group.position, group.header)
        self.write(self.volume.summary * self.volume.fragment_size,
                   b"".join(struct.pack("<4i", *each) for each in counts))
        totals = list(map(sum, zip(*counts)))
        self.write(SUPERBLOCK_OFFSET + TOTALS_OFFSET, struct.pack("<4i", *totals))
        self.write(SUPERBLOCK_OFFSET + WIDE_TOTALS_OFFSET, struct.pack("<4q", *totals))
        self.volume.image.flush()


def fill(volume: Volume, tree: Tree) -> None:
    """`volume` is fresh from makefs, and holds only its root directory."""
    numbers: dict[Node, int] = {}
    links: collections.Counter[Node] = collections.Counter()
    entries: dict[Node, list[tuple[bytes, int, int]]] = collections.defaultdict(list)

    def link(directory: Node, name: bytes, node: Node) -> None:
        entries[directory].append((name, numbers.setdefault(node, ROOT_INODE + len(numbers)), node.mode))
        links[node] += 1

    for path, node in sorted(tree.items()):
        parent, name = tree[posixpath.dirname(path)], os.fsencode(posixpath.basename(path))
        if name:
            link(parent, name, node)
        if node.kind == stat.S_IFDIR:
            link(node, b".", node)
            link(node, b"..", parent)
        if len(name) > LONGEST_NAME or len(node.contents) > LARGEST_FILE:
            raise MetrixError(f"{path} is too large for UFS, or its name is too long")
        if max(links[node], links[parent]) > MOST_LINKS:
            raise MetrixError(f"{path} is one link too many for UFS, which counts up to {MOST_LINKS}")
    if ROOT_INODE + len(numbers) > volume.groups * volume.inodes_per_group:
        raise MetrixError(f"the filesystem has too few inodes for {len(numbers)} files")

    writer = Writer(volume)
    for node, number in numbers.items():
        contents = directory_contents(entries[node]) if node.kind == stat.S_IFDIR else node.contents
        writer.store_inode(number, node, links[node], contents)
    writer.store_counts()
