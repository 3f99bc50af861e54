"""The processor of a stopped emulator, as hangs.py needs it: the same for Bochs and for QEMU."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from select import select
from typing import Any, Protocol

from ..debugger.bochs import Bochs, Ended, Refused
from ..host import MetrixError
from . import INSTRUCTIONS_PER_SECOND

LONGEST_WAIT = INSTRUCTIONS_PER_SECOND // 10  # for an address to be reached
PATIENCE_SECONDS, MOST_INTERRUPTS = 2, 10
SHORTEST_RUN_SECONDS = 0.001


class Processor(Protocol):
    def registers(self) -> dict[str, int]:
        """At least eip, esp, ebp and eflags."""

    def read(self, address: int, size: int) -> bytes:
        """Returns less if the memory is not mapped."""

    def advance(self, instructions: int) -> None:
        """Runs the guest for about so long."""

    def reaches(self, address: int) -> bool:
        """Runs the guest for a while, and returns whether it was seen to get there."""


class ImpatientBochs(Bochs):
    """A processor that has halted with interrupts masked finishes no step, so Bochs is interrupted."""

    def wait_for_output(self) -> None:
        for _ in range(MOST_INTERRUPTS):
            if select([self.channel], [], [], PATIENCE_SECONDS)[0]:
                return
            self.interrupt()
        raise Ended


class BochsProcessor:
    def __init__(self, bochs: Bochs, run: Callable[[str], str]) -> None:
        """`run` gives Bochs a command that lets the guest execute."""
        self.bochs, self.run = bochs, run

    def registers(self) -> dict[str, int]:
        return self.bochs.registers()

    def read(self, address: int, size: int) -> bytes:
        return self.bochs.read(address, size)

    def advance(self, instructions: int) -> None:
        self.run(f"s {instructions}")

    def reaches(self, address: int) -> bool:
        try:
            number = self.bochs.add_breakpoint(address)
        except Refused:
            return False
        self.bochs.ask(f"sb {LONGEST_WAIT}")
        self.run("c")
        self.bochs.ask(f"delete {number}")
        return self.registers()["eip"] == address


class QemuProcessor:
    def __init__(self, ask: Callable[..., Any], folder: Path) -> None:
        """`ask` gives a command to the monitor of a QEMU that runs in `folder`."""
        self.ask, self.folder = ask, folder
        ask("stop")

    def registers(self) -> dict[str, int]:
        text = self.ask("human-monitor-command", **{"command-line": "info registers"})
        found = {name.lower(): int(value, 16) for name, value in re.findall(r"\b(E\w\w)=(\w{8})", text)}
        return found | {"eflags": found["efl"]}

    def read(self, address: int, size: int) -> bytes:
        try:
            self.ask("memsave", val=address, size=size, filename="memory")
        except MetrixError:
            return b""
        return (self.folder / "memory").read_bytes()

    def advance(self, instructions: int) -> None:
        self.ask("cont")
        time.sleep(max(instructions / INSTRUCTIONS_PER_SECOND, SHORTEST_RUN_SECONDS))
        self.ask("stop")

    def reaches(self, address: int) -> bool:
        """The monitor has no breakpoints."""
        return False
