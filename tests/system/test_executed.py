"""Every instruction that runs between the boot sector and the halt is one that every 486 has.

QEMU's 486 runs much that the chip lacks, but it logs each instruction before it first runs it. That covers
GRUB and SYSLINUX too, which the build's scan of our own binaries cannot.
"""

import re
import shutil

import pytest

from machines import Console
from media_support import stick_at
from metrixlib import disk
from metrixlib.emulators import Computer
from metrixlib.emulators.machine import Machine
from metrixlib.images import grub

BOOT_SECTOR = 0x7C00
BIOS = range(0xC0000, 0x100000)
PREFIXES = bytes.fromhex("26 2e 36 3e 64 65 66 67 f0 f2 f3")
# The opcodes that a 486 knows after the escape byte 0F.
TWO_BYTE_OPCODES = {*range(0x00, 0x04), 0x06, 0x08, 0x09, *range(0x20, 0x25), 0x26, *range(0x80, 0xA2), 0xA3,
                    0xA4, 0xA5, 0xA8, 0xA9, 0xAB, 0xAC, 0xAD, 0xAF, *range(0xB0, 0xB8), *range(0xBA, 0xC2),
                    *range(0xC8, 0xD0)}
X87_OPCODES = range(0xD8, 0xE0)  # a 486SX has no FPU
CPUID = bytes.fromhex("0fa2")
ID_FLAG = (1 << 21).to_bytes(4, "little")  # in EFLAGS; a program can flip it only if there is CPUID
PUSHF = b"\x9c"
GUARD_DISTANCE = 512  # bytes between that test and the CPUID that it guards
LINE = re.compile(r"0x([0-9a-f]+):  ((?:[0-9a-f]{2} )*[0-9a-f]{2})(?:  +(\S.*))?")


def executed(log):
    """(address, bytes, text) from the boot sector on, less the BIOS's. Long ones go on in a second line."""
    found = []
    for line in filter(None, map(LINE.match, log.read_text().splitlines())):
        if line[3]:
            found.append([int(line[1], 16), bytes.fromhex(line[2]), line[3]])
        else:
            found[-1][1] += bytes.fromhex(line[2])
    first = [address for address, _, _ in found].index(BOOT_SECTOR)
    return [each for each in found[first:] if each[0] not in BIOS]


def every_486_has(code):
    code = code.lstrip(PREFIXES)
    if code[:1] != b"\x0f":
        return True
    register, memory_operand = code[2:3] and code[2] >> 3 & 7, code[2:3] < b"\xc0"
    if code[1] in (0x20, 0x22):
        return register in (0, 2, 3)  # CR0, CR2 and CR3
    if code[1] == 0x01:
        return memory_operand or register in (4, 6)  # SMSW and LMSW alone take a register
    return code[1] in TWO_BYTE_OPCODES


def offences(instructions, kernel_start=0xC0000000):
    """The machine claims no features, so only CPUID and the FPU can have passed a check."""
    flag_tests, pushes, found = [], [], []
    for address, code, text in instructions:
        if code.endswith(ID_FLAG):
            flag_tests.append(address)
        if code == PUSHF:
            pushes.append(address)
        guarded = code == CPUID and all(any(abs(address - other) < GUARD_DISTANCE for other in places)
                                        for places in (flag_tests, pushes))
        # The kernel probes for an FPU, and is tested without one elsewhere.
        uses_fpu = address < kernel_start and any(byte in X87_OPCODES for byte in code.lstrip(PREFIXES)[:1])
        if uses_fpu or not (guarded or every_486_has(code)):
            found.append(f"{address:x}: {text}")
    return found


def boot_and_halt(image, boot, log, extra=(), keys=""):
    logging = ("-cpu", "486,-vme,-pse", "-d", "in_asm", "-D", str(log))
    with Machine(Computer("qemu", megabytes=8, boot=boot, usb="ohci", extra=(*logging, *extra)),
                 image) as machine:
        console = Console(machine)
        console.choose(keys)
        console.prompt()
        console.command("measure -t -l 1 1 warm")
        console.halt()
    instructions = executed(log)
    assert len(instructions) > 20_000 and any(text.startswith("int ") for _, _, text in instructions)
    return offences(instructions)


@pytest.mark.parametrize("name, boot, through", [
    ("metrix.img", "usb", False), ("metrix-floppy.img", "floppy", False),
    *(pytest.param(*values, marks=pytest.mark.full) for values in [
        ("metrix.img", "disk", False), ("metrix.iso", "cd", False), ("metrix.iso", "usb", False),
        ("disk.img", "disk", False), ("metrix-syslinux.img", "usb", False),
        ("metrix-floppy.img", "floppy", "uhci"), ("metrix.iso", "cd", "ehci")])])
def test_a_medium_runs_only_what_a_486_has(build, tmp_path, name, boot, through):
    """`through` is the controller of a stick that the medium starts, with GRUB's own drivers."""
    built = build("all", "disk", *(["syslinux"] if "syslinux" in name else []))
    image, extra = shutil.copy(built / name, tmp_path / "medium"), []
    if through:
        extra = stick_at(shutil.copy(built / "metrix.img", tmp_path / "stick"), through)
    assert boot_and_halt(image, boot, tmp_path / "log", extra, "u" if through else "") == []


def test_grub_as_the_host_has_it_is_caught(system, monkeypatch, tmp_path):
    monkeypatch.setattr(grub, "relocator_for_486", lambda module: module)
    unpatched = system()
    unpatched.loader = disk.make_loader()
    disk.write_disk(tmp_path / "disk", unpatched)
    found = boot_and_halt(tmp_path / "disk", "disk", tmp_path / "log")
    assert len(found) == 2 and all("%cr4" in each for each in found), found


@pytest.mark.parametrize("code", ["0fa2", "0f31", "0f44c1", "f00fc70e", "f30f1efb", "0f1f4000", "0f01f9",
                                  "0f77", "d9e8"])
def test_later_instructions_are_known_for_what_they_are(code):
    assert offences([(0x8000, bytes.fromhex(code), "later")]) == ["8000: later"]
