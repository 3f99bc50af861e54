"""Try this host's tools: their versions, and whether they really boot, debug and grade this tree's kernel."""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable

from .. import emulators
from ..debugger.frontend import FIRST_STOP
from ..disk import make_loader, read_system
from ..emulators import Computer
from ..emulators.job import output_of
from ..emulators.machine import Timeout
from ..grading import grader, rubric
from ..grading.results import NotGraded
from ..host import BUILD, TOP, BuildError, MetrixError, describe, find_program, make, run_program

PATIENCE_SECONDS = 120
GRADED_LAB = 1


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
    return f"{found}, with its debugger and {emulators.bochs_rom().name}"


def try_building() -> str:
    try:
        make("disk", capture=True)
    except BuildError as error:
        raise MetrixError(f"`make disk` fails:\n{grader.first_errors(error.log)}") from None
    return "makes the kernel, its programs and a disk"


def try_booting(emulator: str) -> str:
    output = output_of(Computer(emulator), read_system(BUILD / "disk.img"), "echo $((6 * 7))",
                       PATIENCE_SECONDS)
    if output != "42\n":
        raise MetrixError(f"a command that should print 42 printed {output!r}")
    return "boots, runs a command and halts"


def try_debugging() -> str:
    find_program("gdb-multiarch", "gdb")
    # timeout(1) asks it to end, so that it stops its emulator and gdb.
    done = subprocess.run(["timeout", str(PATIENCE_SECONDS), sys.executable, TOP / "tools/metrix", "debug"],
                          input="stepi\nbacktrace\n", stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace")
    if done.returncode == Timeout.status:
        raise MetrixError(f"gdb did not get to {FIRST_STOP} in {PATIENCE_SECONDS} s\n{done.stdout[-800:]}")
    if done.returncode != 0 or not re.search(rf"^#\d .*\b{FIRST_STOP} \(\) at ", done.stdout, re.MULTILINE):
        raise MetrixError(f"`make debug` does not show {FIRST_STOP}:\n{done.stdout[:800]}")
    return f"gdb stops in {FIRST_STOP}, steps, and shows the stack"


def try_grading() -> str:
    """The test is of something that worked before the lab, so it passes whether or not that is solved."""
    lab = rubric.load(GRADED_LAB, private=False)
    name = next(test.name for test in lab.tests if test.suite and test.deducts)
    try:
        grader.build_tools(lab)
        results = grader.grade(lab, BUILD / "metrix.elf", TOP, grader.new_seed(), [name])
    except NotGraded as verdict:
        raise MetrixError(f"{verdict.cause}\n{verdict.evidence}") from None
    if (outcome := results.outcomes[0]).verdict != "ok":
        raise MetrixError(f"this tree's kernel fails a test of lab {lab.lab}:\n{results.describe(outcome)}")
    return f"lab {lab.lab}'s test {name} passes"


CHECKS: dict[str, Callable[[], str]] = {
    "make": lambda: version("make", "--version", (4, 2)),
    "compiler": try_compiler,
    "nasm": lambda: version("nasm", "-v", (2, 14)),
    "grub": lambda: f"makes a BIOS loader of {len(make_loader()) // 1024} KB",
    "bochs": try_bochs,
    "qemu": lambda: version("qemu-system-i386", "--version", (6, 0)),
    "display": lambda: "make run opens a window" if emulators.has_display() else "none, so the terminal",
    "build": try_building,
    "run in bochs": lambda: try_booting("bochs"),
    "run in qemu": lambda: try_booting("qemu"),
    "debug": try_debugging,
    "grade": try_grading,
}
# A check is left out if one of these has failed, since it would only fail in the same way.
NEEDS = {"run in bochs": ("build", "bochs"), "run in qemu": ("build", "qemu"), "debug": ("run in bochs",),
         "grade": ("build", "bochs")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def main(arguments: argparse.Namespace) -> int:
    failed = set()
    for name, check in CHECKS.items():
        if unmet := [need for need in NEEDS.get(name, ()) if need in failed]:
            print(f"not run  {name}: needs {', '.join(unmet)}", flush=True)
            failed.add(name)
            continue
        try:
            print(f"ok       {name}: {check()}", flush=True)
        except (MetrixError, OSError) as error:
            print(f"PROBLEM  {name}: {describe(error)}".rstrip().replace("\n", "\n" + " " * 9), flush=True)
            failed.add(name)
    return 1 if failed else 0
