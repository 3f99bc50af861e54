"""Kernels compressed together, so that a floppy can hold every stage.

The stages are much alike, so each but the first adds only about 15 KB. But GRUB cannot pick a file out of a
compressed archive. What it can do is join any sectors of a disk, and unpack the result. So the pack starts
with one sector for each kernel, and the compressed kernels follow:

    kernel 0's sector + the rest  =  an xz file, which unpacks to  ELF header 0, and all the kernels
    kernel 1's sector + the rest  =  an xz file, which unpacks to  ELF header 1, and all the kernels

Each header points to its own kernel, and GRUB loads only that. The kernels are cut into slices and
interleaved, so that xz finds their likeness within a window that is small enough for a PC with 4 MB.
"""

import itertools
import lzma
import struct
import zlib
from collections.abc import Sequence

from ..disk import SECTOR_SIZE
from ..files.elf import LOAD_ADDRESS, flatten
from ..host import MetrixError

# The xz format: a stream header, one block of LZMA2 chunks, an index and a footer.
STREAM_MAGIC, FOOTER_MAGIC, NO_CHECK = b"\xfd7zXZ\0", b"YZ", b"\0\0"
STREAM_HEADER_SIZE = BLOCK_HEADER_SIZE = 12
LZMA2_FILTER, PLAIN_CHUNK, END_OF_CHUNKS = 0x21, 0x01, b"\0"
WINDOW_SIZE, WINDOW_CODE = 128 * 1024, 10
SLICE_SIZE = 96 * 1024

HEAD_SIZE = SECTOR_SIZE - STREAM_HEADER_SIZE - BLOCK_HEADER_SIZE - 3  # what a kernel's sector can hold
GAP = bytes(-HEAD_SIZE % 4)  # GRUB finds kernel 0's Multiboot header, if that is aligned

# pyelftools only reads, so the headers that we write are laid out here.
LOADABLE = 1  # the type of segment PT_LOAD
ELF_HEADER = struct.Struct("<24sIIIIHHHHHH")
SEGMENT = struct.Struct("<8I")
SECTION_SIZE = 40
MOST_SLICES = (HEAD_SIZE - ELF_HEADER.size - SECTION_SIZE) // SEGMENT.size


def elf_head(kernel: bytes, positions: Sequence[int]) -> bytes:
    """Headers that make a segment of each of the kernel's slices, which lie at these places in the file."""
    image, zeros, entry = flatten(kernel, SECTOR_SIZE)
    segments = []
    for start, position in zip(range(0, len(image), SLICE_SIZE), positions):
        size, address = min(SLICE_SIZE, len(image) - start), LOAD_ADDRESS + start
        in_memory = size + (zeros if start + size == len(image) else 0)
        segments.append(SEGMENT.pack(LOADABLE, position, address, address, size, in_memory, 7, 1))
    if len(segments) > MOST_SLICES:
        raise MetrixError(f"a kernel of {len(image) // 1024} KB is too large for the boot media, which take "
                          f"{MOST_SLICES * SLICE_SIZE // 1024}")
    # GRUB insists on a table of sections, so it gets one with only the empty entry.
    sections = ELF_HEADER.size + len(segments) * SEGMENT.size
    header = ELF_HEADER.pack(kernel, entry, ELF_HEADER.size, sections, 0, ELF_HEADER.size, SEGMENT.size,
                             len(segments), SECTION_SIZE, 1, 0)
    return b"".join([header, *segments]).ljust(HEAD_SIZE, b"\0")


def interleave(images: Sequence[bytes]) -> tuple[bytes, list[list[int]]]:
    """All that follows the head, and where in the file each image's slices are."""
    joined = GAP
    positions: list[list[int]] = [[] for _ in images]
    for start in range(0, max(map(len, images)), SLICE_SIZE):
        for image, places in zip(images, positions):
            places.append(HEAD_SIZE + len(joined))
            joined += image[start:start + SLICE_SIZE]
    return joined, positions


def crc(data: bytes) -> bytes:
    return struct.pack("<I", zlib.crc32(data))


def number(value: int) -> bytes:
    """Seven bits to a byte."""
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def plain_chunk(data: bytes) -> bytes:
    return struct.pack(">BH", PLAIN_CHUNK, len(data) - 1) + data


def first_sector(head: bytes) -> bytes:
    block_header = padded(bytes([BLOCK_HEADER_SIZE // 4 - 1, 0, LZMA2_FILTER, 1, WINDOW_CODE]))
    return STREAM_MAGIC + NO_CHECK + crc(NO_CHECK) + block_header + crc(block_header) + plain_chunk(head)


def other_sectors(compressed: bytes, unpacked_size: int, filler: int) -> bytes:
    chunks = compressed.removesuffix(END_OF_CHUNKS) + plain_chunk(bytes(filler)) + END_OF_CHUNKS
    block_size = SECTOR_SIZE - STREAM_HEADER_SIZE + len(chunks)
    index = padded(b"\0" + number(1) + number(block_size) + number(HEAD_SIZE + unpacked_size + filler))
    footer = struct.pack("<I", len(index) // 4) + NO_CHECK
    return padded(chunks) + index + crc(index) + crc(footer) + footer + FOOTER_MAGIC


def pack_kernels(kernels: Sequence[bytes]) -> bytes:
    joined, positions = interleave([flatten(kernel, SECTOR_SIZE)[0] for kernel in kernels])
    compressed = lzma.compress(joined, lzma.FORMAT_RAW,
                               filters=[{"id": lzma.FILTER_LZMA2, "dict_size": WINDOW_SIZE}])
    # The footer must end the last sector.
    endings = (other_sectors(compressed, len(joined), filler) for filler in itertools.count(1))
    rest = next(ending for ending in endings if len(ending) % SECTOR_SIZE == 0)
    return b"".join([*map(first_sector, map(elf_head, kernels, positions)), rest])


def block_lists(pack: bytes, count: int, first: int) -> list[str]:
    """How GRUB names each of the `count` kernels in a pack that starts at sector `first` of a disk."""
    return [f"{first + index}+1,{first + count}+{len(pack) // SECTOR_SIZE - count}" for index in range(count)]
