"""The kernel that is being graded: an ELF file that may have been built elsewhere, so is not trusted."""

import bisect
import struct
from pathlib import Path

from ..host import MEGABYTE, MetrixError

LARGEST = 32 * MEGABYTE
# program headers' offset, sections' offset, number of program headers, number of sections
HEADER = struct.Struct("<28xII8xH2xH")
E_SHOFF = 32  # where the header has the offset of the table of sections
E_SHENTSIZE = 46  # and the size of an entry, their number, and the one that holds their names
WORD_SIZE = 4
SEGMENT = struct.Struct("<4xI8xI12x")  # offset, size in the file
SECTION = struct.Struct("<4xI8xIII12x")  # type, offset, size, the section of its names
SYMBOL = struct.Struct("<II8x")  # name, address
SYMBOL_TABLE = 2
LONGEST_NAME = 80


class Kernel:
    def __init__(self, path: Path) -> None:
        self.path = path
        with open(path, "rb") as file:
            data = file.read(LARGEST)
        try:
            if not data.startswith(b"\x7fELF\x01\x01"):
                raise ValueError
            self.loadable = without_sections(data)
            self.symbols = read_symbols(data)
        except (ValueError, IndexError, struct.error):
            raise MetrixError(f"{path} is not a kernel: it is no i386 ELF file of at most "
                              f"{LARGEST // MEGABYTE} MB") from None

    def address_of(self, function: str) -> int | None:
        return next((address for address, name in self.symbols if name == function), None)

    def function_at(self, address: int) -> str:
        index = bisect.bisect_right(self.symbols, address, key=lambda symbol: symbol[0])
        return self.symbols[index - 1][1] if index else f"{address:#x}"


def without_sections(data: bytes) -> bytes:
    """GRUB would spend seconds loading the debugging information.

    GRUB 2.12 refuses a file that has no table of sections, so one remains, with only ELF's null section.
    """
    table, _, count, _ = HEADER.unpack_from(data)
    end = max(sum(SEGMENT.unpack_from(data, table + index * SEGMENT.size)) for index in range(count))
    kept = bytearray(data[:end])
    kept += bytes(-len(kept) % WORD_SIZE)
    struct.pack_into("<I", kept, E_SHOFF, len(kept))
    struct.pack_into("<3H", kept, E_SHENTSIZE, SECTION.size, 1, 0)
    return bytes(kept) + bytes(SECTION.size)


def text_at(data: bytes, offset: int) -> str:
    return data[offset:offset + LONGEST_NAME].partition(b"\0")[0].decode("latin-1")


def read_symbols(data: bytes) -> list[tuple[int, str]]:
    _, table, _, count = HEADER.unpack_from(data)
    sections = [SECTION.unpack_from(data, table + index * SECTION.size) for index in range(count)]
    for kind, offset, size, link in sections:
        if kind == SYMBOL_TABLE:
            names = sections[link][1]
            symbols = SYMBOL.iter_unpack(data[offset:offset + size])
            return sorted((address, text_at(data, names + at)) for at, address in symbols if at and address)
    return []
