"""Try this host's tools: their versions, and whether they can do what Metrix asks."""

import argparse
import re
import subprocess
from collections.abc import Callable

from .. import emulators
from ..disk import make_loader
from ..host import TOP, MetrixError, describe, find_program, run_program


def version(program: str, option: str, oldest: tuple[int, int]) -> str:
    done = subprocess.run([find_program(program), option], stdin=subprocess.DEVNULL, capture_output=True)
    match = re.search(rb"(?:Make|version|Emulator) (\d+)\.(\d+)", done.stdout + done.stderr)
    if not match:
        raise MetrixError(f"`{program} {option}` shows no version")
    found = int(match[1]), int(match[2])
    if found < oldest:
        raise MetrixError("version %d.%d is too old; %d.%d or later is needed" % (*found, *oldest))
    return "version %d.%d" % found


def try_compiler() -> str:
    return run_program("make", "-s", "try-compiler", folder=TOP).decode().strip()


def try_bochs() -> str:
    found = version("bochs", "--help", (2, 7))
    if not emulators.bochs_has_debugger():
        raise MetrixError(f"{found} was built without its debugger, which grading needs; see docs/setup.md")
    rom = emulators.bochs_rom()
    if not emulators.rom_works(rom):
        raise MetrixError(f"{found} does not get through its BIOS; `make run` shows why")
    return f"{found}, starts {rom.name}"


CHECKS: dict[str, Callable[[], str]] = {
    "make": lambda: version("make", "--version", (4, 2)),
    "compiler": try_compiler,
    "nasm": lambda: version("nasm", "-v", (2, 14)),
    "grub": lambda: f"makes a BIOS loader of {len(make_loader()) // 1024} KB",
    "bochs": try_bochs,
    "qemu": lambda: version("qemu-system-i386", "--version", (6, 0)),
    "display": lambda: "make run opens a window" if emulators.has_display() else "none, so the terminal",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def main(arguments: argparse.Namespace) -> int:
    status = 0
    for name, check in CHECKS.items():
        try:
            print(f"ok       {name}: {check()}", flush=True)
        except (MetrixError, OSError) as error:
            print(f"PROBLEM  {name}: {describe(error)}", flush=True)
            status = 1
    return status
