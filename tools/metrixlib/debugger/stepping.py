"""The four motions that gdb builds all others on: a step and a run, forwards and backwards.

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
from .bochs import KERNEL_BASE, REDRAW_COMMAND, WORD_SIZE
from .recording import FOR_EVER, Recording
from .replica import Replica, Stops, Watch
from .timeline import NEAR, Outside, Timeline

UNANSWERED = 0x4D657478  # in eax, when a magic breakpoint is a message to the grader; see labs/support/host.h
IRET = b"\xcf"
INTERRUPT_VECTORS = range(32, 48)
PUSH_SIZE = 2  # of a stub's first instruction
FIRST_WINDOW, LARGEST_WINDOW = 2_000, 50_000_000  # instructions that are searched at a time
MOST_HITS = 50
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


class Interrupted(Exception):
    """The user has asked for a search to end."""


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

    # Forwards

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
        if watch := stops.watch_caught(said):
            return Stop(Reason.WATCH, watch=watch)
        if self.is_recorded and timeline.now > ending and "Magic" in said and state["eax"] == UNANSWERED:
            timeline.last = timeline.now  # nobody is there to answer
        if self.is_magic(said):
            return MAGIC
        if timeline.now > before and state["eip"] in stops.breakpoints:
            return Stop(Reason.BREAKPOINT)
        if before < marked == timeline.now:
            return Stop(Reason.OTHER, self.landmark.message)
        if ") Breakpoint " in said or ") Caught " in said:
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
            if stop and stop.reason != Reason.BREAKPOINT and stop != MAGIC:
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

    # Backwards

    def last_stop(self, low: int, high: int, stops: Stops, origin: int,
                  values: dict[Watch, list[str]]) -> tuple[int, Stop] | None:
        """Runs from `low` to `high`, and returns the last moment at which a run backwards should stop.

        That is before an instruction that touches a watched word, so that its line is the one shown.
        `values` has what the watched words hold at `high`.
        """
        timeline, found, hits = self.timeline, None, 0
        timeline.travel(low)
        known_at, changed = low, self.changed(values)
        while timeline.now < high:
            if high - low > 1 and self.is_asked_to_stop():
                raise Interrupted
            if hits > MOST_HITS and high - timeline.now > NEAR:  # only the last is wanted, so skip ahead
                here, middle = timeline.now, (timeline.now + high) // 2
                return (self.last_stop(middle, high, stops, origin, values)
                        or self.last_stop(here, middle, stops, origin, values) or found)
            said, earlier = timeline.advance(high, stops), found
            if watch := stops.watch_caught(said):
                found = timeline.now - 1, Stop(Reason.WATCH, watch=watch)
            if timeline.now < origin and self.is_magic(said):
                found = timeline.now, MAGIC
            elif timeline.now < origin and self.machine.state["eip"] in stops.breakpoints:
                found = timeline.now, Stop(Reason.BREAKPOINT)
            if found is not earlier:
                hits, known_at, changed = hits + 1, timeline.now, self.changed(values)
        if not changed:
            return found
        # Bochs's watchpoints see only the processor. A binary search finds what else has written there.
        while high - known_at > 1:
            timeline.travel(middle := (known_at + high) // 2)
            known_at, high = (middle, high) if self.changed(values) else (known_at, middle)
        return known_at, Stop(Reason.WATCH, "The processor did not write this: a device did, by DMA, or else "
                              "the debugger or the grader.", changed)

    def changed(self, values: dict[Watch, list[str]]) -> Watch | None:
        return next((watch for watch, value in values.items() if self.machine.peek(watch) != value), None)

    def search_back(self, stops: Stops, floor: int) -> Stop | None:
        """Searches ever larger windows, each of which ends where the one before began."""
        timeline = self.timeline
        origin = high = timeline.now
        values = {watch: self.machine.peek(watch) for watch in stops.watches if watch.kind == "write"}
        size = FIRST_WINDOW

        def describe() -> str:
            return (f"Searching backwards: {(origin - high) // 10**6} of {(origin - floor) // 10**6} million "
                    "instructions")

        with self.showing_progress(describe):
            while high > floor:
                low = max(min((saved for saved in timeline.checkpoints if high - size <= saved < high),
                              default=high - size), floor)
                if found := self.last_stop(low, high, stops, origin, values):
                    timeline.travel(found[0])
                    return found[1]
                high, size = low, min(8 * size, LARGEST_WINDOW)
            timeline.travel(floor)
        return None

    def cross_beginning(self) -> Stop:
        if self.index == 0:
            return Stop(Reason.BEGINNING)
        self.say("Here the test switched this machine on. Going back into the one before it.")
        self.visit(self.index - 1, self.machines[self.index - 1].cut)
        return Stop(Reason.STEP)

    def run_back(self, stops: Stops) -> Stop:
        index, origin = self.index, self.timeline.now
        self.timeline.pin()
        try:
            while not (stop := self.search_back(stops, self.timeline.start)):
                if (stop := self.cross_beginning()).reason != Reason.STEP:
                    break
        except Interrupted:
            self.visit(index, origin)
            return Stop(Reason.INTERRUPTED, "The search is abandoned, and the machine is where it was.")
        return stop

    def step_back(self) -> Stop:
        """Undoes one instruction. If that was the end of a device's interrupt, undoes all of that first."""
        while True:
            timeline, start = self.timeline, self.machine.state["eip"]
            if timeline.now == timeline.start:
                return self.cross_beginning()
            if not self.stops.watches:
                timeline.travel(timeline.now - 1)
            elif stop := self.search_back(Stops(watches=self.stops.watches), timeline.now - 1):
                return stop
            if not (frame := self.ending_interrupt()):
                return Stop(Reason.STEP)
            if stop := self.seek(self.run_back, self.trap_entry, frame):
                return stop
            while self.machine.state["eip"] in range(self.interrupt_stubs.start, self.trap_entry + 1):
                timeline.travel(timeline.now - 1)
            if self.machine.state["eip"] != start:  # a signal's handler was started on the way out
                return Stop(Reason.STEP)

    def ending_interrupt(self) -> int | None:
        """If the next instruction is the `iret` of a device's interrupt, returns where its vector is."""
        state = self.machine.state
        frame = state["esp"] - 2 * WORD_SIZE
        if state["eip"] >= KERNEL_BASE and self.machine.read(state["eip"], len(IRET)) == IRET:
            return frame if self.machine.word(frame) in INTERRUPT_VECTORS else None
        return None
