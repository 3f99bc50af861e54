"""Assemble the stick, the CD and the floppy; the Makefile calls this."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .. import disk, host, labs
from ..host import MetrixError, say
from ..images import media, ramdisk
from ..images.menu import Kernel, Menu, check_entry
from ..images.safekeeping import rebuilding
from ..source.commit import current_commit
from ..student.history import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kernel", type=Path, required=True, help="the kernel that starts by default")
    add("--stage", type=int, required=True, help="that kernel's stage")
    add("--others", action="store_true", help="also build and offer the kernels to compare it with")
    add("--root", type=Path, required=True, help="the folder that holds bin/ and etc/")
    add("--entry", default="plain", help="the menu's entry that starts when no key is pressed")
    add("--syslinux", action="store_true", help="make only metrix-syslinux.img")
    add("folder", type=Path)


def earlier_stages(latest: int) -> Iterator[Kernel]:
    for stage in range(latest):
        folder, variables = host.variant(stage, [])
        program = folder / "kernel/stripped.elf"
        # The compiler's warnings have been shown already, for the latest stage.
        host.make(*variables, str(program.relative_to(host.TOP)), capture=True)
        yield Kernel(f"stage{stage}", f"Stage {stage}", str(stage), program.read_bytes(), current_commit())


def earlier_commits() -> Iterator[Kernel]:
    """A student's kernel as it was when each lab began, the latest first; or else as it was handed out."""
    history = History()
    for number, commit in sorted(history.begun().items(), reverse=True):
        program = history.build_kernel(commit, max(labs.find(number).stage - 1, 0))
        yield Kernel(f"before{number}", f"Before lab {number}", str(number), program, commit[:12])
    if not history.begun():
        commit = history.last_handout()
        program = history.build_kernel(commit, history.handout.stage)
        yield Kernel("before", "Before: as handed out", "0", program, commit[:12])


def students_kernels(now: Kernel) -> list[Kernel]:
    """Trouble with the history must not keep a student from building today's kernel."""
    kernels = [replace(now, title="Metrix, after: your kernel as it is now")]
    try:
        for kernel in earlier_commits():
            kernels.append(kernel)
    except MetrixError as error:
        say(f'the menu lacks a "before" kernel: {error}')
    return kernels


def main(arguments: argparse.Namespace) -> int:
    entry, root = check_entry(arguments.entry), disk.make_root(arguments.root)
    now = Kernel("metrix", f"Metrix, stage {arguments.stage}", "", arguments.kernel.read_bytes(),
                 current_commit())
    kernels = [now]
    if arguments.others:
        kernels = students_kernels(now) if labs.handout() else [now, *earlier_stages(arguments.stage)]
    contents = media.Contents(root, ramdisk.shrink(root), Menu(kernels, entry=entry))
    if arguments.syslinux:
        with rebuilding(stick := arguments.folder / "metrix-syslinux.img"):
            media.write_stick(stick, contents, syslinux=True)
    else:
        with rebuilding(cd := arguments.folder / "metrix.iso"):
            media.write_cd(cd, contents)
        media.write_floppy(arguments.folder / "metrix-floppy.img", contents)
        with rebuilding(stick := arguments.folder / "metrix.img"):
            media.write_stick(stick, contents)
    return 0
