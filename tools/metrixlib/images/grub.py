"""GRUB's core, made from the host's own GRUB, with the changes that old PCs need."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..host import MetrixError, find_file, find_program, run_program, temporary_folder

# relocator.mod starts the kernel. On its ways to 16-bit and to 32-bit code it clears the PAE bit in CR4, a
# register that most 486s lack. Nothing has set that bit on a PC with a BIOS, so no-ops can take its place.
CLEAR_PAE = bytes.fromhex("0f20e0 83e0df 0f22e0")  # mov eax, cr4; and eax, ~0x20; mov cr4, eax
SET_PAE = bytes.fromhex("0f20e0 83c830 0f22e0")  # on its way to 64-bit code, which Metrix never takes
CR4_ACCESS = re.compile(rb"\x0f[\x20\x22][\xe0-\xe7]")
NO_OPERATION = b"\x90"
DRIVE_CHECK = slice(0x66, 0x68)  # in a boot sector: a jump over the code that corrects the drive's number


def grub_folder() -> Path:
    return find_file("lib/grub/i386-pc/boot.img", "share/grub2/i386-pc/boot.img").parent


def grub_file(name: str) -> bytes:
    return (grub_folder() / name).read_bytes()


def hard_disk_sector(name: str = "boot.img") -> bytes:
    """Some BIOSes call the hard disk drive 0, which is the floppy. Like grub-install, we correct that."""
    sector = bytearray(grub_file(name))
    sector[DRIVE_CHECK] = 2 * NO_OPERATION
    return bytes(sector)


def relocator_for_486(module: bytes) -> bytes:
    patched = module.replace(CLEAR_PAE, NO_OPERATION * len(CLEAR_PAE))
    if module.count(CLEAR_PAE) != 2 or CR4_ACCESS.search(patched.replace(SET_PAE, b"", 1)):
        raise MetrixError(f"{grub_folder() / 'relocator.mod'} does not use CR4 as those of GRUB 2.06 and "
                          "2.12 do, so it cannot be made safe for a 486; install one of those versions")
    return patched


def make_core(target: str, prefix: str, modules: Sequence[str], memdisk: bytes = b"") -> bytes:
    """GRUB proper. With no drive in `prefix`, it looks for its menu on the one that it was started from."""
    with temporary_folder() as folder:
        (folder / "relocator.mod").write_bytes(relocator_for_486(grub_file("relocator.mod")))
        (folder / "memdisk").write_bytes(memdisk)
        # Of two modules with one name, grub-mkimage takes the first.
        run_program(find_program("grub-mkimage", "grub2-mkimage"), "-O", target, "-d", grub_folder(),
                    *(["-m", "memdisk"] if memdisk else []), "-p", prefix, "-o", "core",
                    "./relocator.mod", *modules, folder=folder)
        return (folder / "core").read_bytes()
