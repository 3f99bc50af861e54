"""Runs a measuring command in an emulator, on several systems at once, and collects the results."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import host
from ..disk import System
from ..emulators import INSTRUCTIONS_PER_SECOND, Computer
from ..emulators.job import Receiver, run_job, write_job_disk
from ..emulators.machine import readable
from ..emulators.network import Network
from ..host import MetrixError, say
from ..report.page import write_page
from ..source.commit import current_commit
from .results import Result, parse_log, write_csv

INSTRUCTIONS_PER_MICROSECOND = INSTRUCTIONS_PER_SECOND // 1_000_000
MACHINE = f"Bochs Pentium at {INSTRUCTIONS_PER_MICROSECOND} instructions a microsecond"
BY_PIO = "ide.dma=0"  # Bochs idles for a millisecond in each DMA request, which would hide the work
NETWORK_LAB = 6
PROGRESS = re.compile(rb"test \d+ of \d+: ")
COUNTING_QEMU = "QEMU Pentium at 16 ns an instruction"


def two_card_computer(model: str | None = None, capture: Path | None = None) -> Computer:
    """Lab 6's machine, whose clock counts instructions. Each card has a network that leads nowhere.

    The Pro/100 is in slot 3, so an NE2000 in slot 7 shares its interrupt line.
    """
    return Computer("qemu", network=Network("pro100", model, capture=capture), extra=(
        "-accel", "tcg,tb-size=64", "-icount", "shift=4,sleep=off",
        "-netdev", "user,id=second,restrict=on,ipv6=off,net=10.0.3.0/24",
        "-device", "ne2k_pci,netdev=second,romfile=,addr=7"))


def with_instructions(results: Sequence[Result],
                      per_microsecond: int = INSTRUCTIONS_PER_MICROSECOND) -> Iterator[Result]:
    """Bochs's clock is its count of instructions, so the time of an operation is that count too."""
    for result in results:
        yield result
        if (result.metric, result.unit) == ("time", "us") and result.value is not None:
            count = round(result.value * per_microsecond, 0)
            yield replace(result, metric="instructions", unit="", value=count)


def page_beside(table: Path) -> Path:
    return table.with_name(table.name.removesuffix(".csv") + ".html")


def save(path: Path, results: Sequence[Result], code: str = "") -> None:
    """Writes the CSV, and then the page beside it."""
    page = page_beside(path)
    write_csv(path, results, code)
    say(f"saved in {os.path.relpath(path)}")
    write_page(page, results)
    say(f"the plots are in {os.path.relpath(page)}")


@dataclass
class Progress(Receiver):
    """Ends its machine's run once `abandoned` is set, since a signal cannot interrupt a thread."""

    abandoned: threading.Event = field(default_factory=threading.Event)
    needs_every_knob: bool = False

    def feed(self, data: bytes) -> None:
        if self.abandoned.is_set():
            raise MetrixError("abandoned")
        was_booting = not self.started
        super().feed(data)
        if was_booting and self.started and self.needs_every_knob and (ignored := self.ignored_options()):
            raise MetrixError(ignored[0])


@dataclass
class Experiment:
    command: str
    megabytes: int = Computer.megabytes
    options: Sequence[str] = ()
    timeout: float | None = None
    emulator: str = "bochs"
    pc: str = Computer.pc
    root_megabytes: int | None = None
    has_cards: bool = False  # in two_card_computer(), whatever `emulator` says
    needs_every_knob: bool = False  # a kernel from before a lab lacks that lab's knobs
    said: dict[str, str] = field(default_factory=dict, init=False)  # each complaint, and who made it first

    def complain(self, name: str, complaint: str) -> None:
        """Several systems often have the same one."""
        if self.said.setdefault(complaint, name) == name:
            say(f"{name}: {complaint}")

    def run_one(self, name: str, system: System, abandoned: threading.Event) -> list[Result]:
        output, pending = bytearray(), bytearray()

        def show_progress(data: bytes) -> None:
            *lines, pending[:] = (pending + data).split(b"\n")
            for line in lines:
                if PROGRESS.match(line):
                    say(f"{name}: {readable(line)}")
                else:
                    self.complain(name, readable(line))

        computer = Computer(self.emulator, self.pc, self.megabytes)
        if self.has_cards:
            computer = replace(two_card_computer(), megabytes=self.megabytes)
        receiver = Progress(output.extend, show_progress, abandoned=abandoned,
                            needs_every_knob=self.needs_every_knob)
        with host.temporary_folder() as folder:
            write_job_disk(folder / "disk.img", system, self.command, self.options, self.root_megabytes)
            try:
                status = run_job(computer, folder / "disk.img", receiver, self.timeout)
            except MetrixError as error:
                raise type(error)(f"{name}: {error}") from None
        for complaint in receiver.ignored_options():
            self.complain(name, complaint)
        if status != 0 and not output:
            raise MetrixError(f"{name}: `{self.command}` failed with status {status}")
        results = parse_log(readable(output), name)
        exact = computer.emulator == "bochs"
        qemu = COUNTING_QEMU if self.has_cards else f"QEMU {self.pc.capitalize()}"
        machine = ", ".join([MACHINE if exact else qemu, *self.options])
        run = replace(results[0].run, machine=machine, commit=current_commit())
        return [replace(result, run=run) for result in (with_instructions(results) if exact else results)]

    def run(self, systems: Mapping[str, System]) -> list[list[Result]]:
        """The results of each system, in order. Their names label the progress and the errors."""
        abandoned = threading.Event()
        with ThreadPoolExecutor(len(systems)) as pool:
            try:
                runs = [pool.submit(self.run_one, *named, abandoned) for named in systems.items()]
                for run in as_completed(runs):
                    run.result()
            finally:
                abandoned.set()
        return [run.result() for run in runs]
