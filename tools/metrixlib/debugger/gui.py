"""Bochs's graphical debugger, which takes its commands from its own window and so leaves no room for gdb.

To bring the source in, every line becomes a symbol, FILE:LINE, and we follow the debugger's log and print
the source at each stop.
"""

import contextlib
import os
import re
import time
from dataclasses import replace
from pathlib import Path

from ..emulators import Computer
from ..emulators.machine import POLL_SECONDS, Machine
from ..host import TOP, MetrixError, run_program, say
from .bochs import (MAGIC_BREAKPOINTS, binutil, breakpoint_commands, read_symbols, require_debugger,
                    write_start_up)
from .console import Console
from .frontend import Target

LOG_NAME = "debugger.log"
SLOTS_OF_A_KIND = 16
STOP = re.compile(r"^\(0\) \[0x\w+\] \w{4}:(\w{8,}) ")  # in protected mode
LINE_ROW = re.compile(r"^(\S+) +(\d+) +0x(\w+) .*x$", re.MULTILINE)  # an x marks the start of a statement


def line_symbols(executable: Path) -> list[tuple[int, str]]:
    table = run_program(binutil("objdump"), "--wide", "--dwarf=decodedline", executable).decode()
    rows = LINE_ROW.findall(table)
    return [(int(address, 16), f"{Path(file).name}:{line}") for file, line, address in rows]


def describe(target: Target, address: int) -> str:
    for executable in target.executables:
        answer = run_program(binutil("addr2line"), "-f", "-e", executable, hex(address)).decode()
        if found := re.match(r"(.*)\n(.*):([1-9]\d*)", answer):
            file, line = TOP / found[2], int(found[3])
            text = file.read_text(errors="replace").splitlines()[line - 1:line] if file.is_file() else []
            # The log does not say which process is running, and all programs have the same addresses.
            doubt = f"If this process is {executable.name}: " if executable == target.program else ""
            return f"{doubt}{found[1]} () at {os.path.relpath(file, TOP)}:{line}\n{line}\t{''.join(text)}"
    return f"{address:#x}, for which there is no source"


class WindowedMachine(Machine):
    def __init__(self, computer: Computer, disk: Path, target: Target, places: list[int]) -> None:
        require_debugger()
        self.symbols = read_symbols([target.kernel])
        self.lines = [symbol for executable in target.executables for symbol in line_symbols(executable)]
        self.lines[:0] = read_symbols([target.program]) if target.program else []
        self.commands = []
        for index, address in enumerate(places):
            # A physical breakpoint would also stop the boot loader, which runs at the same place.
            kinds = [command for command in breakpoint_commands(address) if not command.startswith("pb")]
            if index >= SLOTS_OF_A_KIND * len(kinds):
                raise MetrixError(f"{target.place} was inlined in more places than Bochs has breakpoints")
            self.commands.append(kinds[index // SLOTS_OF_A_KIND])
        super().__init__(replace(computer, extra=(f"debugger_log: {LOG_NAME}", MAGIC_BREAKPOINTS)), disk)

    def before_start(self, resources: contextlib.ExitStack) -> dict[str, int]:
        settings = self.folder / "bochsrc"
        settings.write_text(re.sub("display_library:.*", 'display_library: x, options="gui_debug"',
                                   settings.read_text()))
        write_start_up(self.folder, self.symbols + self.lines, [*self.commands, "c"])
        (self.folder / LOG_NAME).touch()
        return {}


def debug(computer: Computer, image: Path, target: Target, places: list[int], is_job: bool) -> int:
    if target.place and " if " in target.place:
        raise MetrixError("the graphical debugger cannot stop on a condition in C")
    with WindowedMachine(computer, image, target, places) as machine:
        say('the source of each stop appears here. In the window, lb "namei.c:120" breaks on a line')
        console = Console(is_job, target.kernel)
        with console.serving(machine), open(machine.folder / LOG_NAME, errors="replace") as log:
            while machine.process.poll() is None:
                for stop in filter(None, map(STOP.match, log.readlines())):
                    print(describe(target, int(stop[1], 16)), flush=True)
                time.sleep(POLL_SECONDS)
        if not console.receiver.console:
            say(f"bochs ended before the kernel printed anything:\n{machine.log_tail()}")
    return 0
