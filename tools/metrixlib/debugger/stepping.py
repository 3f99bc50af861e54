"""A step and a run forwards, on which gdb builds its other motions. reverse.py adds the way back.

A test of the grader's may switch on several machines, one after the other, and a run passes between them.
"""

import contextlib
import enum
import functools
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from select import select

from ..emulators import INSTRUCTIONS_PER_SECOND
from .bochs import REDRAW_COMMAND, UNANSWERED, WORD_SIZE
from .recording import FOR_EVER, Recording
from .replica import Replica
from .stops import PAGE_TABLE_ENTRY, Stops, Watch
from .timeline import Outside, Timeline

INTERRUPT_VECTORS = range(32, 48)
PUSH_SIZE = 2  # of a stub's first instruction
PROGRESS_SECONDS = 2

Reason = enum.Enum("Reason", "STEP BREAKPOINT WATCH OTHER INTERRUPTED BEGINNING END OFF")


@dataclass(frozen=True)
class Stop:
    reason: Reason
    message: str = ""
    watch: Watch | None = None


@dataclass(frozen=True)
class Landmark:
    """A moment at which a run forwards stops."""

    index: int  # of the machine
    moment: int
    message: str


MAGIC = Stop(Reason.OTHER, "Magic breakpoint.")


class Stepper:
    """`is_recorded` says that the machines are the grader's, whose answers cannot be had again."""

    def __init__(self, machines: list[Recording], is_recorded: bool, entry: int,
                 symbols: list[tuple[int, str]], outside: Outside, resources: contextlib.ExitStack) -> None:
        self.machines, self.is_recorded = machines, is_recorded
        self.boot = functools.partial(Timeline, entry=entry, symbols=symbols, outside=outside,
                                      resources=resources)
        self.timelines: dict[int, Timeline] = {}
        self.index = 0
        self.stops = Stops()
        self.landmark = Landmark(0, FOR_EVER, "")
        self.user: socket.socket | None = None  # anything that arrives here stops the machine
        self.say: Callable[[str], None] = lambda text: print(text, flush=True)
        self.is_paced: Callable[[], bool] = lambda: False  # whether the guest must keep to the host's time
        addresses = {name: address for address, name in symbols}
        self.trap_entry = addresses["trap_entry"]
        self.stub_starts = [addresses[f"trap_stubs.stub{vector}"] for vector in INTERRUPT_VECTORS]
        self.all_stubs = range(addresses["trap_stubs.stub0"], self.trap_entry)
        self.interrupt_stubs = range(self.stub_starts[0], self.trap_entry)

    @property
    def timeline(self) -> Timeline:
        if self.index not in self.timelines:
            self.timelines[self.index] = self.boot(self.machines[self.index])
        return self.timelines[self.index]

    @property
    def machine(self) -> Replica:
        return self.timeline.machine

    def is_asked_to_stop(self) -> bool:
        return self.user is not None and bool(select([self.user], [], [], 0)[0])

    @contextlib.contextmanager
    def showing_progress(self, describe: Callable[[], str]) -> Iterator[None]:
        timeline, shown_at = self.timeline, time.monotonic()

        def on_slice() -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at > PROGRESS_SECONDS and (text := describe()):
                shown_at = time.monotonic()
                self.say(text)

        earlier, timeline.on_slice = timeline.on_slice, on_slice
        try:
            yield
        finally:
            timeline.on_slice = earlier

    def showing_replay(self) -> contextlib.AbstractContextManager[None]:
        def describe() -> str:
            now, heard = self.timeline.now, self.timeline.recording.heard
            return f"Replaying the grader's run: {now / heard:.0%}" if now < heard else ""

        return self.showing_progress(describe)

    def visit(self, index: int, moment: int) -> None:
        self.index = index
        with self.showing_replay():
            self.timeline.travel(max(moment, self.timeline.start))

    def is_magic(self, said: str) -> bool:
        """Whether that stop was at a magic breakpoint which is for us, and not the grader's."""
        if "Magic breakpoint" not in said or not self.is_recorded:
            return "Magic breakpoint" in said
        event = self.timeline.recording.event_at(self.timeline.now)
        was_answered = event and set(event.commands) - {REDRAW_COMMAND}
        return self.machine.state["eax"] != UNANSWERED and not was_answered

    def cross_end(self) -> Stop | None:
        """If this machine can go no further, changes to the next one, or says why not."""
        if self.index < len(self.machines) - 1:
            if self.timeline.now >= min(self.timeline.last, self.timeline.recording.cut):
                self.say("Here the test switches on a machine again.")
                self.visit(self.index + 1, 0)
                return Stop(Reason.STEP)
        elif self.timeline.now >= self.timeline.last:
            if self.timeline.ended_by_triple_fault():
                return Stop(Reason.END, "The next instruction causes a triple fault, which ends Bochs.")
            return Stop(Reason.END, "The grader's run ends here.") if self.is_recorded else Stop(Reason.OFF)
        return None

    def advance(self, limit: int, stops: Stops) -> Stop | None:
        """Runs a slice, and returns any reason to stop after it, but for the limit."""
        timeline, ending = self.timeline, self.timeline.recording.cut
        before, marked = timeline.now, self.landmark.moment if self.index == self.landmark.index else 0
        limit = min(moment for moment in (limit, ending, marked) if moment > before)
        said, state = timeline.advance(limit, stops, self.user), timeline.machine.state
        if before < marked == timeline.now:
            return Stop(Reason.OTHER, self.landmark.message)
        watch = timeline.machine.armed.watch_caught(said)
        if watch and watch.name != PAGE_TABLE_ENTRY:
            return Stop(Reason.WATCH, watch=watch)
        if self.is_recorded and timeline.now > ending and "Magic" in said and state["eax"] == UNANSWERED:
            timeline.last = timeline.now  # nobody is there to answer
        if self.is_magic(said):
            return MAGIC
        if timeline.now > before and state["eip"] in stops.breakpoints:
            return Stop(Reason.BREAKPOINT)
        if ") Breakpoint " in said or ") Caught " in said and not watch:
            return Stop(Reason.OTHER, said.rstrip())  # one of Bochs's own
        return Stop(Reason.INTERRUPTED) if self.is_asked_to_stop() else None

    def run(self, stops: Stops) -> Stop:
        # An idle guest's time would race. So it is stopped in each clock interrupt, and made to wait.
        tick = self.interrupt_stubs.start + PUSH_SIZE
        while True:
            if (stop := self.cross_end()) and stop.reason != Reason.STEP:
                return stop
            is_paced = self.is_paced() and self.timeline.now >= self.timeline.frontier
            began, guests_time = time.monotonic(), self.machine.time
            stop = self.advance(FOR_EVER, stops.also_at(tick) if is_paced else stops)
            if stop == Stop(Reason.BREAKPOINT) and self.machine.state["eip"] not in stops.breakpoints:
                stop = Stop(Reason.INTERRUPTED) if self.is_asked_to_stop() else None
            if stop:
                return stop
            if is_paced:
                due = began + (self.machine.time - guests_time) / INSTRUCTIONS_PER_SECOND
                time.sleep(max(due - time.monotonic(), 0))

    def resume(self) -> Stop:
        with self.showing_replay():
            return self.run(self.stops)

    def reaches(self, stops: Stops) -> bool:
        """Whether the grader's run comes to one of these breakpoints. It leaves the machine there."""
        with self.showing_replay():
            while (stop := self.run(stops)) == MAGIC:
                continue
        return stop.reason == Reason.BREAKPOINT

    def replay_output(self) -> None:
        """Has the console show all that is printed from the present on, even if it was printed before."""
        for index, timeline in self.timelines.items():
            timeline.frontier = timeline.now if index == self.index else timeline.start

    def step(self) -> Stop:
        """Runs one instruction. As under QEMU, a device's interrupt does not divert the step."""
        while True:
            if stop := self.cross_end():
                return stop
            start = self.machine.state["eip"]
            stop = self.advance(self.timeline.now + 1, self.stops)
            # A step ends anyway, and gdb should go on with the line.
            ignored = Stop(Reason.BREAKPOINT), MAGIC, Stop(Reason.OTHER, self.landmark.message)
            if stop and stop not in ignored:
                return stop
            now = self.machine.state
            if now["eip"] not in self.interrupt_stubs or start in self.interrupt_stubs:
                return Stop(Reason.STEP)
            # Bochs may have run the stub's first push already.
            frame = now["esp"] + (0 if now["eip"] in self.stub_starts else WORD_SIZE)
            resume_at, selector, _, users_stack = self.machine.words(frame, 4)
            stack = users_stack if selector & 3 else frame + 3 * WORD_SIZE
            if stop := self.seek(self.run, resume_at, stack):
                return stop
            if resume_at != start:
                return Stop(Reason.STEP)

    def seek(self, move: Callable[[Stops], Stop], address: int, stack: int) -> Stop | None:
        """Returns None on getting there with that stack pointer, or else the stop that came first."""
        while (stop := move(self.stops.also_at(address))) == Stop(Reason.BREAKPOINT):
            if (self.machine.state["eip"], self.machine.state["esp"]) == (address, stack):
                return None
            if self.machine.state["eip"] in self.stops.breakpoints:
                break
        return stop
