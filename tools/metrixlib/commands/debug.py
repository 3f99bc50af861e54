"""Boot Metrix under a debugger, stopped in kmain() or at --at.

The prompt is gdb's, over either emulator; `help metrix` lists what has been added to it. Commands that come
from a file or a pipe are echoed and carried out in turn, and the exit status is 1 if any failed.
The machine has a fresh disk, which is not kept. With COMMAND it runs that, and otherwise a shell.
"""

import argparse
import os
from pathlib import Path

from .. import disk, host, tree
from ..debugger import gui, session
from ..emulators import Computer, network
from ..emulators.job import EMULATOR_OPTIONS, command_line, write_job_disk
from ..emulators.shutdown import MESSAGES_OPTION
from ..files import elf
from ..host import MetrixError
from .run import add_kernel_options, build_kernel, host_and_guest, megabytes

PROGRAM_FOLDERS = (host.BUILD / "user/bin", host.BUILD / "tests/guest")
ELF_32 = elf.MAGIC + b"\1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [-- COMMAND]"
    add = parser.add_argument
    add("--at", metavar="PLACE", help="a function or FILE:LINE to stop at, which may end in `if CONDITION`")
    add("--program", metavar="NAME", help="load this user program's symbols (default: COMMAND's first word)")
    add("--emu", choices=["bochs", "qemu"], default="bochs", help="the emulator (default: bochs)")
    add("--gui", action="store_true", help="open Bochs's graphical debugger in place of gdb")
    add_kernel_options(parser)
    add("--mem", type=megabytes, default=Computer.megabytes, metavar="MB", help="memory (default: 32)")
    add("--nic", choices=network.CARDS, help="a network card, on a network that leads nowhere")
    add("--put", type=host_and_guest, action="append", default=[], metavar="HOST:GUEST",
        help="copy a file or folder in, before booting")
    add("--opt", action="append", default=[], metavar="NAME=VALUE", help="set a knob on the boot line")
    add("command", nargs="*", metavar="COMMAND")


def find_program(name: str) -> Path | None:
    """The executable with symbols that a name, a path in the guest or a path on the host stands for."""
    paths = [folder / Path(name).name for folder in PROGRAM_FOLDERS]
    if "/" in name and not name.startswith("/bin/"):
        paths.insert(0, Path(name).resolve())
    return next((path for path in paths if path.is_file() and path.read_bytes().startswith(ELF_32)), None)


def choose_program(name: str | None, command: str) -> Path | None:
    if name is None:
        return find_program(Path(command.split()[0].rstrip(";")).name) if command.split() else None
    if program := find_program(name):
        return program
    raise MetrixError(f"{name} is not a compiled program in build/user/bin or build/tests/guest, "
                      "nor the path of one")


def main(arguments: argparse.Namespace) -> int:
    if arguments.gui and arguments.emu != "bochs":
        raise MetrixError("the graphical debugger is Bochs's own, so it does not go with QEMU")
    if arguments.gui and not os.environ.get("DISPLAY"):
        raise MetrixError("the graphical debugger needs an X display, and DISPLAY is not set")
    host.install("build", arguments.emu, "debug", *(["debug-window"] if arguments.gui else []))
    built = build_kernel(arguments)
    command = command_line(arguments.command)
    target = session.Target(built.with_name("metrix.elf"), choose_program(arguments.program, command),
                            arguments.at)
    places = session.locate(target)

    system = disk.read_system(built)
    for source, destination in arguments.put:
        tree.put(system.root, source, destination)
    computer = Computer(arguments.emu, megabytes=arguments.mem, window=arguments.gui,
                        real_time=not command and os.isatty(0), network=network.choose(arguments.nic))
    with host.temporary_folder() as folder:
        image = folder / "disk.img"
        if command:
            write_job_disk(image, system, command, arguments.opt)
        else:
            sizes = [MESSAGES_OPTION] if os.isatty(0) else []
            options = [*EMULATOR_OPTIONS, *computer.typing_options, *sizes, *arguments.opt]
            disk.write_disk(image, system, options)
        if arguments.gui:
            return gui.debug(computer, image, target, places, is_job=bool(command))
        return session.debug(computer, image, target, is_job=bool(command))
