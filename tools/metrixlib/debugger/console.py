"""The guest's console during a session: its output appears among gdb's, and gdb's commands type on it."""

import contextlib
import os
import select
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator
from pathlib import Path

from ..emulators.job import Receiver
from ..emulators.machine import Machine
from ..emulators.source_lines import Annotator, Symbols
from ..emulators.terminal import PROMPTS, SIZE_POLL_SECONDS, STDIN, SizeReporter
from ..host import say

KEYS_AT_A_TIME = 1024


class Console:
    """Shows what the guest prints, and collects the keys that arrive on the file descriptor `keys`."""

    def __init__(self, is_job: bool, kernel: Path) -> None:
        self.annotator = Annotator(Symbols(kernel.read_bytes()))
        self.receiver = Receiver(self.show, self.show)
        self.is_job = is_job
        self.is_shown = True
        self.verdict, self.unfinished = "", b""  # the grader's, if it has been printed; and a part of a line
        self.has_prompted = False  # until then, the boot loader or the kernel's start might take the keys
        self.size = SizeReporter(self.send)
        self.waiting = bytearray()
        self.typed, self.keys = os.pipe()

    def show(self, data: bytes | bytearray) -> None:
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(data if sys.stdout.isatty() else data.replace(b"\r", b""))
            sys.stdout.buffer.flush()

    def receive(self, data: bytes) -> None:
        text = self.receiver.console
        shown = len(text)
        if self.is_job:
            self.receiver.feed(data)
        else:
            text += data
        if self.is_shown:
            self.show(self.without_repeats(self.annotator.feed(bytes(text[shown:]))))
        self.size.watch_for_invitation(text, len(text) - shown)
        self.has_prompted |= self.receiver.started or text.endswith(PROMPTS)

    def rewind(self) -> None:
        """The machine has gone back, and may send again what it has sent before."""
        self.receiver = Receiver(self.show, self.show)

    def without_repeats(self, data: bytes) -> bytes:
        """Leaves out the lines of a panic or a report that the grader's verdict has quoted."""
        if not self.verdict:
            return data
        *lines, self.unfinished = (self.unfinished + data).split(b"\n")
        quoted = {line.strip().removeprefix("actual:").strip().encode() for line in self.verdict.splitlines()}
        return b"".join(line + b"\n" for line in lines if line.strip() not in quoted
                        and not (line.startswith(b"check: ") and "leaked" in self.verdict))

    def send(self, data: bytes) -> None:
        self.waiting += data

    def has_keys(self) -> bool:
        return bool(select.select([self.typed], [], [], 0)[0])

    def take_keys(self) -> bytes:
        with contextlib.suppress(OSError):  # the terminal may hang up
            self.size.report_any_change()
        if self.has_prompted and self.has_keys():
            self.send(os.read(self.typed, KEYS_AT_A_TIME))
        keys, self.waiting = bytes(self.waiting), bytearray()
        return keys

    @contextlib.contextmanager
    def typed_on_terminal(self) -> Iterator[None]:
        """While gdb has no use for our terminal, if there is one, its keys go straight to the guest."""
        with contextlib.ExitStack() as resources:
            if os.isatty(STDIN) and not self.verdict:
                resources.callback(termios.tcsetattr, STDIN, termios.TCSANOW, termios.tcgetattr(STDIN))
                tty.setcbreak(STDIN)
                self.typed = STDIN
            yield

    @contextlib.contextmanager
    def serving(self, machine: Machine) -> Iterator[None]:
        """For a machine that runs by itself. Stops it at the end."""
        def show_output() -> None:
            while (data := machine.read()) is not None:
                self.receive(data)

        def type_input() -> None:
            while not machine.ended:
                machine.send(self.take_keys())
                time.sleep(SIZE_POLL_SECONDS)

        showing = threading.Thread(target=show_output, daemon=True)
        showing.start()
        threading.Thread(target=type_input, daemon=True).start()
        try:
            yield
        finally:
            machine.stop()
            showing.join()
            if machine.saw_triple_fault():
                say("triple fault: the processor shut down")
