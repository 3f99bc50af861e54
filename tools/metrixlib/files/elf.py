"""Reads ELF files, by way of pyelftools."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

from ..host import MEGABYTE, MetrixError, find_module

MAGIC = b"\x7fELF"
LOAD_ADDRESS = MEGABYTE  # where a kernel lies in physical memory


@contextlib.contextmanager
def reading(data: bytes, name: str) -> Iterator[Any]:
    """Gives pyelftools's ELFFile. That parses each part on first use, so damage may show inside the block."""
    elffile, exceptions = find_module("elftools.elf.elffile"), find_module("elftools.common.exceptions")
    try:
        yield elffile.ELFFile(io.BytesIO(data))
    # It does not check every field, and a wrong one can trip it up in these other ways.
    except (exceptions.ELFError, AttributeError, TypeError, ValueError, OverflowError) as error:
        raise MetrixError(f"{name} is not a whole ELF file: {error}") from None


def entry_point(data: bytes, name: str) -> int:
    with reading(data, name) as program:
        return int(program["e_entry"])


def flatten(kernel: bytes, multiple: int) -> tuple[bytes, int, int]:
    """A kernel as it lies in memory from LOAD_ADDRESS; how many zeros must follow; and its entry point.

    The image is padded to a multiple of so many bytes.
    """
    image, end = b"", 0
    with reading(kernel, "the kernel") as program:
        for segment in program.iter_segments():
            if segment["p_type"] == "PT_LOAD":
                start = segment["p_paddr"] - LOAD_ADDRESS
                image, end = image.ljust(start, b"\0") + segment.data(), start + segment["p_memsz"]
        image += bytes(-len(image) % multiple)
        return image, max(end - len(image), 0), program["e_entry"]
