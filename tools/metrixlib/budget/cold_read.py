# INSTRUCTOR ONLY
"""Finds the functions that run in a cold open and read, from Bochs's trace of every instruction."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..debugger.bochs import KERNEL_BASE, Ended, binutil
from ..disk import read_system
from ..emulators import INSTRUCTIONS_PER_SECOND, Computer
from ..grading.debugger import SERIAL_NAME, SlicedBochs, Stuck
from ..host import MetrixError, find_program, make, run_program, temporary_folder
from ..emulators.job import write_job_disk
from ..emulators.machine import last_words
from ..tree import add, directory, regular
from .lines import Function, count_functions, functions_in, starter_text

PROGRAM = "/bin/cold_read"
# Nothing has looked in this directory, so its block and the file's come from the disk.
FOLDER, FILE, FILE_SIZE = "/cold", "/cold/file", 512
CLOCK_INTERRUPT = "Interrupt 0x20 occurred"
MOST_INSTRUCTIONS = 20 * INSTRUCTIONS_PER_SECOND  # from power-on to the end of the read
TRACE_LINE = re.compile(r"\(0\)\.\[\d+\] \[\w+\] \w{4}:(?P<address>\w+) \(.*?\): (?P<mnemonic>\w+)")
MACRO_LABEL = "..@"  # NASM's name for a label inside a macro; the function around it has been counted already
FRAME = re.compile(r"^(\S+)\n(.*):(\d+|\?)", re.MULTILINE)  # as addr2line prints one


def assemble_program(folder: Path) -> bytes:
    run_program(find_program("nasm"), "-f", "elf32", f'-DFILE_PATH="{FILE}"', f"-DFILE_SIZE={FILE_SIZE}",
                Path(__file__).with_suffix(".asm"), "-o", "program.o", folder=folder)
    run_program(binutil("ld"), "-m", "elf_i386", "program.o", "-o", "program", folder=folder)
    return (folder / "program").read_bytes()


def write_machine(folder: Path, built_disk: Path) -> None:
    system = read_system(built_disk)
    add(system.root, PROGRAM, regular(assemble_program(folder), 0o755))
    add(system.root, FOLDER, directory())
    add(system.root, FILE, regular(b"x" * FILE_SIZE))
    write_job_disk(folder / "hda.img", system, PROGRAM)


def run_to_mark(bochs: SlicedBochs) -> str:
    """Returns what Bochs prints on the way to the program's next magic breakpoint."""
    printed = ""
    while "Magic breakpoint" not in printed:
        if bochs.instructions > MOST_INSTRUCTIONS:
            raise Stuck(busy_share=1)
        bochs.ask(f"sb {INSTRUCTIONS_PER_SECOND}")
        printed += bochs.run("c")
    return printed


def executed(trace: str) -> Iterator[int]:
    """The address of each instruction, less those from a clock interrupt to its iret.

    We go by Bochs's announcement of the interrupt, since its trace lacks a handler's first instruction.
    """
    in_clock = False
    for line in trace.splitlines():
        if CLOCK_INTERRUPT in line:
            in_clock = True
        elif instruction := TRACE_LINE.match(line):
            if not in_clock:
                yield int(instruction["address"], 16)
            elif instruction["mnemonic"].startswith("iret"):
                in_clock = False


def kernel_addresses(built_disk: Path) -> list[int]:
    """Those of the instructions that the open and the read execute, in order of first use."""
    with temporary_folder() as folder:
        write_machine(folder, built_disk)
        bochs = SlicedBochs(Computer(), folder)
        try:
            run_to_mark(bochs)
            bochs.ask("trace on")
            addresses = list(dict.fromkeys(executed(run_to_mark(bochs))))
            result = bochs.registers()["eax"]
        except (Ended, Stuck):
            raise MetrixError("the starter did not get through an open and a read. "
                              + last_words((folder / SERIAL_NAME).read_bytes())) from None
        finally:
            bochs.stop()
    if result != FILE_SIZE:
        raise MetrixError(f"the read of {FILE} returned {result:#x} in place of {FILE_SIZE}")
    if not addresses or addresses[0] >= KERNEL_BASE:
        raise MetrixError("Bochs's trace of the open and the read is incomplete")
    return [address for address in addresses if address >= KERNEL_BASE]


def source_places(top: Path, kernel: Path, addresses: Sequence[int]) -> Iterator[tuple[str, str, int]]:
    """The function, file and line of each address, and of every call through which it was inlined."""
    listing = run_program(binutil("addr2line"), "--addresses", "--functions", "--inlines", "--exe", kernel,
                          *map(hex, addresses)).decode()
    for lines in re.split(r"^0x\w+\n", listing, flags=re.MULTILINE):
        for name, path, line in reversed(FRAME.findall(lines)):
            # NASM records a folder of its own, which addr2line joins to the name with a second slash.
            file = os.path.relpath(top / path.rpartition("//")[2], top)
            if not (top / file).is_file():
                raise MetrixError(f"{kernel} does not say which file has the source of {name}")
            if not name.startswith(MACRO_LABEL):
                yield name.partition(".")[0], file, int(line.strip("?") or 0)


def cold_read(top: Path) -> dict[Function, int]:
    """Builds the starter of the tree at `top`. Returns each function's lines of code, in order of use."""
    make("-C", str(top), "STAGE=0", "WITHOUT=", "disk")
    built = top / "build/stage-0"
    addresses = kernel_addresses(built / "disk.img")
    places = list(dict.fromkeys(source_places(top, built / "metrix.elf", addresses)))
    texts = {file: starter_text(top, file) for file in {file for _, file, _ in places}}
    defined = {file: functions_in(file, text) for file, text in texts.items()}
    functions = [function_at(defined[file], name, file, line) for name, file, line in places]
    return count_functions(dict.fromkeys(functions), texts)


def function_at(defined: Sequence[Function], name: str, file: str, line: int) -> Function:
    """A function that a macro defines counts as the line on which the macro is used."""
    around = [each for each in defined if each.first_line <= line <= each.last_line]
    named = [each for each in defined if each.name == name]
    # In assembly, the line may be one of a macro's definition, and only the name is of use.
    return next(iter(named if file.endswith(".asm") else around or named), Function(file, line, line, name))
