"""A machine whose process 1 is labs/support/proctor.c, and the verdict when it stops obeying."""

import enum
import os
import re
import signal
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..debugger.bochs import UNANSWERED, Ended, Refused
from ..emulators import INSTRUCTIONS_PER_SECOND, Computer, hangs
from ..emulators.job import EMULATOR_OPTIONS
from ..emulators.machine import HALTED, PANIC, last_words, readable
from ..emulators.processors import BochsProcessor
from ..host import MEGABYTE
from .debugger import BACKSTOP_SECONDS, SERIAL_NAME, SlicedBochs, Stuck
from .kernel import Kernel
from .results import LONGEST_DETAIL, Failure, NotGraded
from .spin import Spin

MAILBOX_SIZE = 4095
LONGEST_MESSAGE = 16384
MOST_MESSAGES = 50_000
BOOT_SECONDS = 10
KERNEL_START = 0xC0000000
PROCTOR = "/grade/proctor"
# A guest can crash Bochs, but these come only from outside it.
HOSTS_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU, signal.SIGXFSZ)
LEAST_BUSY_SHARE = 0.1  # of the time, for a silent Bochs to have had a chance to answer
SCREEN_LINES = 4
BOOT_OPTIONS = (*EMULATOR_OPTIONS, f"init={PROCTOR}")

# As in labs/support/host.h.
Message = enum.IntEnum("Message", "WANT_ORDER WANT_INPUT OUTPUT REPORT ENDED OBSERVED TIMER_START TIMER_STOP "
                                  "FINISHED CALLING")


@dataclass
class Run:
    """What one program did."""

    status: int = 0  # as a shell gives it: the exit status, or 128 and the signal
    output: str = ""  # standard output and standard error
    report: str = ""  # of an expectation that failed
    finished: bool = False
    elapsed: int = 0  # in instructions
    observed: list[tuple[str, str]] = field(default_factory=list)
    laps: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def values(self, name: str) -> list[str]:
        """All that observe() sent under this name, in order."""
        return [value for key, value in self.observed if key == name]

    def value(self, name: str) -> str:
        if not (values := self.values(name)):
            raise Failure.of(f"the test program reports {name}", "it did not")
        return values[-1]

    def number(self, name: str) -> int:
        try:
            return int(self.value(name))
        except ValueError:
            raise Failure.of(f"a number for {name}", self.value(name)) from None

    def ticks(self, name: str) -> int:
        """A timer's shortest lap, which interrupts disturbed least: in instructions, not clock ticks."""
        if not self.laps[name]:
            raise Failure.of(f"the timer {name} is started and stopped", "it was not")
        return max(min(self.laps[name]), 1)


class Guest:
    """Boots the disks in a folder. Any method may raise a Failure, after which the machine is off."""

    def __init__(self, computer: Computer, folder: Path, kernel: Kernel) -> None:
        self.folder, self.kernel = folder, kernel
        for stale in (SERIAL_NAME, "hda.img.lock", "hdb.img.lock"):
            (folder / stale).unlink(missing_ok=True)
        for disk in ["hda.img", *(["hdb.img"] if computer.second_disk else [])]:
            # If a sparse image found the host's disk full, the kernel would see a bad sector.
            with open(folder / disk, "r+b") as image:
                os.posix_fallocate(image.fileno(), 0, image.seek(0, os.SEEK_END))
        self.bochs = SlicedBochs(computer, folder)
        self.running, self.booted = True, False
        self.last_run = Run()  # after a failure, what it had reported
        self.on_stop: Callable[[], None] | None = None  # for a check that sets breakpoints of its own
        self.on_call: Callable[[], None] | None = None  # see sweep.py

    def boot(self) -> None:
        try:
            if error := self.listen(Run(), BOOT_SECONDS):
                raise Failure.of("the root volume can be made writable", f"mount fails with errno {error}")
            # So far only the proctor has spoken. This shows that it also hears us.
            if error := self.order(["read", "/dev/null"], BOOT_SECONDS).status:
                raise Failure.of("process 1 reads /dev/null when told to", f"it fails with errno {error}")
        except Failure as failure:
            self.stop()
            raise Failure(f"at:       boot, before any test\n{failure}", failure.kind) from None
        self.booted = True

    def stop(self) -> None:
        self.running = False
        self.bochs.stop()

    def console(self) -> bytes:
        file = self.folder / SERIAL_NAME
        if not file.exists():
            return b""
        with open(file, "rb") as serial:
            serial.seek(max(file.stat().st_size - MEGABYTE, 0))
            return serial.read()

    def order(self, words: list[str], seconds: float, stream: bytes = b"") -> Run:
        order = b"".join(os.fsencode(word) + b"\0" for word in words)
        if len(order) > MAILBOX_SIZE:
            raise ValueError("the command line is too long; pass the data as input")
        run, start = Run(), self.bochs.instructions
        self.last_run = run
        run.status = self.listen(run, seconds, order, stream)
        run.elapsed = self.bochs.instructions - start
        if words[0] == "run":
            run.status = 128 + (run.status & 0x7F) if run.status & 0x7F else run.status >> 8
        return run

    def halt(self, seconds: float) -> None:
        try:
            error = self.order(["halt"], seconds).status
        except Failure as failure:
            if failure.kind == "stopped" and HALTED in self.console():
                return
            raise
        raise Failure.of("the machine halts", f"reboot() fails with errno {error}")

    def listen(self, run: Run, seconds: float, order: bytes = b"", stream: bytes = b"") -> int:
        """Lets the guest run until the proctor has a result."""
        try:
            return self.converse(run, seconds, order, stream)
        except Ended:
            failure = self.cause_of_death()
        except Stuck as stuck:
            if stuck.busy_share < LEAST_BUSY_SHARE:
                raise NotGraded(f"the host let Bochs hardly run for {BACKSTOP_SECONDS} s") from None
            failure = Failure.of("Bochs answers", f"nothing for {BACKSTOP_SECONDS} s of the host's time",
                                 "backstop")
        except Failure as found:
            failure = found
        self.stop()
        raise failure

    def converse(self, run: Run, seconds: float, order: bytes, stream: bytes) -> int:
        deadline = self.bochs.instructions + seconds * INSTRUCTIONS_PER_SECOND
        started: dict[str, int] = {}
        spin = Spin(self.bochs, self.kernel, seconds)
        for _ in range(MOST_MESSAGES):
            magic = self.bochs.resume()
            if self.bochs.instructions > deadline:
                raise self.hang(f"done within {seconds:g} s of the guest's time", run)
            if not magic and self.booted and (expected := spin.broken_rule()):
                raise self.hang(expected, run)
            if not magic and self.on_stop:
                self.on_stop()
            if not magic or (registers := self.bochs.registers())["eax"] != UNANSWERED:
                continue
            kind, address, answer, text = registers["ebx"], registers["ecx"], b"", ""
            if kind == Message.WANT_ORDER:
                answer = order
            elif kind == Message.WANT_INPUT:
                answer, stream = stream[:MAILBOX_SIZE], stream[MAILBOX_SIZE:]
            else:
                size = min(registers["edx"], LONGEST_MESSAGE)
                text = self.bochs.read(address, size).decode("latin-1")
            try:
                self.bochs.write(address, answer)
            except Refused:
                raise Failure.of("a page that a program has just written is mapped", "it is not") from None
            self.bochs.ask(f"set eax = {len(answer)}")
            if kind == Message.ENDED and text.isdecimal():
                return int(text)
            self.record(run, kind, text, started)
        raise Failure.of(f"at most {MOST_MESSAGES} messages from a program", "it goes on and on", "hang")

    def record(self, run: Run, kind: int, text: str, started: dict[str, int]) -> None:
        if kind == Message.OUTPUT:
            run.output = (run.output + text)[-MEGABYTE:]
        elif kind == Message.REPORT:
            # Several processes may have failed together.
            run.report = run.report or re.split(r"(?<=\n)(?=  at: )", text)[0]
        elif kind == Message.OBSERVED:
            name, _, value = text.partition("=")
            run.observed.append((name, value))
        elif kind == Message.TIMER_START:
            started[text] = self.bochs.instructions
        elif kind == Message.TIMER_STOP and text in started:
            run.laps[text].append(self.bochs.instructions - started.pop(text))
        elif kind == Message.FINISHED:
            run.finished = True
        elif kind == Message.CALLING and self.on_call:
            self.on_call()

    def panic(self) -> Failure | None:
        if not (panic := PANIC.search(self.console())):
            return None
        report = self.kernel.annotate(readable(panic[0]).strip()[:LONGEST_DETAIL])
        return Failure.of("the kernel keeps running", report, "panic")

    def cause_of_death(self) -> Failure:
        """Why Bochs has ended."""
        status, console = self.bochs.process.wait(), self.console()
        if -status in HOSTS_SIGNALS:
            raise NotGraded(f"the host ended Bochs with {signal.Signals(-status).name}")
        if panic := self.panic():
            return panic
        if self.bochs.triple_fault_sign in self.bochs.transcript:
            return Failure.of("the kernel keeps running", "a triple fault: the processor shut down. "
                              + last_words(console), "triple fault")
        ending = signal.strsignal(-status) if status < 0 else self.bochs.complaint()
        return Failure.of("the kernel keeps running", f"it stopped (Bochs: {ending}). {last_words(console)}",
                          "stopped")

    def hang(self, expected: str, run: Run) -> Failure:
        if panic := self.panic():
            return panic
        lines = []
        if not self.console():
            lines += ["The kernel printed nothing. The screen ends:", *self.bochs.screen()[-SCREEN_LINES:]]
        if run.report:
            lines.append(f"Before that, an expectation failed:\n{run.report.rstrip()}")
        lines.insert(0, f"still not done, and the processor is in {self.whereabouts()}")
        return Failure.of(expected, "\n".join(lines), "hang")

    def whereabouts(self) -> str:
        try:
            return hangs.whereabouts(BochsProcessor(self.bochs, self.bochs.run), self.kernel)
        except (Ended, Stuck):
            return "an unknown place: the machine stopped while it was being examined"
