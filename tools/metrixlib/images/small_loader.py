"""The loader for a PC that is too small for GRUB: tools/small_loader.asm, the boot line, and the kernel."""

import struct

from ..host import MEGABYTE, TOP, MetrixError, find_program, run_program, temporary_folder

SECTOR_SIZE = 512
LOAD_ADDRESS = MEGABYTE
LARGEST_IMAGE = 512 * 1024  # it passes through conventional memory
LOADABLE = 1  # a type of ELF segment


def flatten(kernel: bytes) -> tuple[bytes, int, int]:
    """An ELF file as it lies in memory from LOAD_ADDRESS; how many zeros must follow; and its entry."""
    entry, table, entry_size, count = struct.unpack_from("<24xII10xHH", kernel)
    image, end = b"", 0
    for place in range(table, table + count * entry_size, entry_size):
        kind, offset, _, address, file_size, memory_size = struct.unpack_from("<6I", kernel, place)
        if kind == LOADABLE:
            image = image.ljust(address - LOAD_ADDRESS, b"\0") + kernel[offset:offset + file_size]
            end = address - LOAD_ADDRESS + memory_size
    image += bytes(-len(image) % SECTOR_SIZE)
    return image, max(end - len(image), 0), entry


def make_small_loader(kernel: bytes, boot_line: str) -> bytes:
    """As it lies at the start of the disk."""
    image, zeros, entry = flatten(kernel)
    if len(image) > LARGEST_IMAGE:
        raise MetrixError(f"this kernel has {len(image) // 1024} KB, and the loader for small PCs takes only "
                          f"{LARGEST_IMAGE // 1024}; give the machine more memory")
    if len(boot_line) >= SECTOR_SIZE:
        raise MetrixError(f"the boot line is longer than {SECTOR_SIZE - 1} bytes")
    with temporary_folder() as folder:
        run_program(find_program("nasm"), "-f", "bin", f"-DIMAGE_SECTORS={len(image) // SECTOR_SIZE}",
                    f"-DBSS_BYTES={zeros}", f"-DENTRY={entry}", TOP / "tools/small_loader.asm",
                    "-o", folder / "sector")
        first = (folder / "sector").read_bytes()
    return first.ljust(SECTOR_SIZE, b"\0") + boot_line.encode().ljust(SECTOR_SIZE, b"\0") + image
