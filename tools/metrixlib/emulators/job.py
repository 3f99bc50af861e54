"""Runs one command line in a machine of its own. The other half is user/bin/job.c.

The command travels on the disk, as /etc/job: input typed in the host's time would spoil Bochs's exact
repeats. Its output and status come back over COM1, in frames that job.c describes.
"""

import base64
import contextlib
import os
import re
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..disk import System, write_disk
from ..host import MetrixError, temporary_folder
from ..tree import Tree, add, regular
from . import Computer
from .machine import HALTED, STOPPED, Machine, last_words
from .shutdown import halting_first
from .source_lines import Symbols

JOB_PATH = "/etc/job"
# Neither emulator's BIOS sets its drives up for DMA, so the kernel has to be told that it is safe.
EMULATOR_OPTIONS = ("power.emulator=1", "ide.dma=2")
ABANDONED_SECONDS = 3  # of silence at a prompt, where nobody will ever type

IGNORED_OPTION = re.compile(rb"boot option \S+ ignored: [ -~]*")  # as kern/main.c logs it

STARTED, STDOUT, STDERR, STATUS, FRAME_END = 0xF8, 0xF9, 0xFA, 0xFB, 0xFF
MARKER = re.compile(rb"([\xf8-\xfb\xff])")
DIGITS = bytes(range(0x80, 0xC0))
NOT_DIGITS = bytes(set(range(256)) - set(DIGITS))
TO_BASE64 = bytes.maketrans(DIGITS, b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")

Sink = Callable[[bytes], object]


@dataclass
class Receiver:
    """Separates what arrives on COM1 into the job's frames and the console's own text."""

    stdout: Sink
    stderr: Sink
    console: bytearray = field(default_factory=bytearray)
    started: bool = False
    status: int | None = None
    kind: int | None = None  # of the frame that is arriving
    digits: bytes = b""

    def feed(self, data: bytes) -> None:
        for piece in filter(None, MARKER.split(data)):
            if piece[0] == FRAME_END:
                self.finish_frame()
            elif STARTED <= piece[0] <= STATUS:
                self.kind, self.digits = piece[0], b""
            elif self.kind is None:
                self.console += piece
            else:
                self.console += piece.translate(None, DIGITS)
                self.digits += piece.translate(TO_BASE64, NOT_DIGITS)

    def ignored_options(self) -> list[str]:
        """The kernel's complaints about its boot line, which nobody sees when it runs a job."""
        return [complaint.decode() for complaint in IGNORED_OPTION.findall(self.console)]

    def finish_frame(self) -> None:
        kind, self.kind = self.kind, None
        if kind is None:
            return
        if len(self.digits) % 4 == 1:
            raise MetrixError("the command's output was garbled on COM1")
        payload = base64.b64decode(self.digits + b"=" * (-len(self.digits) % 4))
        if kind == STDOUT:
            self.stdout(payload)
        elif kind == STDERR:
            self.stderr(payload)
        elif kind == STATUS:
            self.status = int.from_bytes(payload, "little")
        elif self.started:
            raise MetrixError("the machine rebooted before the command finished")
        else:
            self.started = True


def command_line(words: Sequence[str]) -> str:
    """One word is a line for the guest's shell already. Several are a program and its arguments."""
    return words[0] if len(words) == 1 else shlex.join(words)


def with_job(root: Tree, command: str) -> Tree:
    root = dict(root)
    add(root, JOB_PATH, regular(os.fsencode(command) + b"\n"))
    return root


def write_job_disk(disk: Path, system: System, command: str, options: Sequence[str] = (),
                   megabytes: int | None = None) -> None:
    root = with_job(system.root, command)
    write_disk(disk, replace(system, root=root), [*EMULATOR_OPTIONS, *options], megabytes)


def run_job(computer: Computer, disk: Path, receiver: Receiver, timeout: float | None,
            symbols: Symbols | None = None) -> int:
    """Boots a disk from write_job_disk() and returns the command's status, or raises what went wrong."""
    with Machine(computer, disk, timeout, symbols) as machine, contextlib.ExitStack() as ending:
        if computer.halts_first:
            ending.enter_context(halting_first(machine))
        last_heard = time.monotonic()
        while (data := machine.read()) is not None:
            receiver.feed(data)
            if data:
                last_heard = time.monotonic()
            elif receiver.console.endswith(b"# ") and time.monotonic() - last_heard > ABANDONED_SECONDS:
                raise MetrixError(f"/bin/job died and left a shell waiting. {last_words(receiver.console)}")
            if receiver.console.endswith((HALTED + b"\r\n", STOPPED + b"\r\n")):
                break
            if computer.halts_first and machine.asked_to_end():
                raise MetrixError(f"{computer.emulator} was told to end before the command finished")
            machine.check_deadline(receiver.console)
        machine.check_ending(receiver.console)
    if not receiver.started:
        raise MetrixError(f"Metrix halted before it ran the command. {last_words(receiver.console)}")
    # There is no status if the command itself halted the machine, which is a success.
    return receiver.status or 0


def output_of(computer: Computer, system: System, command: str, timeout: float | None) -> str:
    """Runs a command that must succeed, on a new disk. Its standard error follows its standard output."""
    output, errors = bytearray(), bytearray()
    with temporary_folder() as folder:
        write_job_disk(folder / "disk.img", system, command)
        status = run_job(computer, folder / "disk.img", Receiver(output.extend, errors.extend), timeout)
    text = b"\n".join(filter(None, [output, errors])).decode(errors="replace")
    if status != 0:
        raise MetrixError(f"`{command}` failed with status {status}: {text.strip()}")
    return text
