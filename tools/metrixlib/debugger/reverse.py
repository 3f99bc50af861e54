"""A step and a run backwards.

A run backwards stops at the last breakpoint before the present. To find that, it runs forwards through the
window of time just before the present; if nothing is there, through a larger window before that; and so on.
"""

import bisect

from .bochs import KERNEL_BASE, WORD_SIZE
from .stepping import INTERRUPT_VECTORS, MAGIC, Reason, Stepper, Stop
from .stops import PAGE_TABLE_ENTRY, Stops, Watch
from .timeline import NEAR

IRET = b"\xcf"
REPEAT_PREFIXES = (b"\xf2", b"\xf3")
FIRST_WINDOW, LARGEST_WINDOW = 2_000, 50_000_000  # instructions
MOST_HITS = 50
NEW_TABLE = Stop(Reason.OTHER, "Here the watched address gets its page table. Before, it had no memory.")


class Interrupted(Exception):
    """The user has asked for a search to end."""


class TwoWayStepper(Stepper):
    may_abandon = False  # a search, if the user asks

    def last_stop(self, low: int, high: int, stops: Stops, origin: int,
                  values: dict[Watch, list[str]]) -> tuple[int, Stop] | None:
        """Runs from `low` to `high`, and returns the last moment at which a run backwards should stop.

        That is before an instruction that touches a watched word, so that its line is the one shown.
        `values` has what the kernel's watched words hold at `high`.
        """
        timeline, found, hits = self.timeline, None, 0
        timeline.travel(low)
        known_at, changed, unmapped = low, self.changed(values), self.unmapped(stops)
        while timeline.now < high:
            if self.may_abandon and self.is_asked_to_stop():
                raise Interrupted
            if hits > MOST_HITS and high - timeline.now > NEAR:  # only the last is wanted, so skip ahead
                here, middle = timeline.now, (timeline.now + high) // 2
                return (self.last_stop(middle, high, stops, origin, values)
                        or self.last_stop(here, middle, stops, origin, values) or found)
            said, earlier = timeline.advance(high, stops), found
            watch = self.machine.armed.watch_caught(said)
            if watch and watch.name != PAGE_TABLE_ENTRY:
                found = timeline.now - 1, Stop(Reason.WATCH, watch=watch)
            elif watch:
                were_unmapped, unmapped = unmapped, self.unmapped(stops)
                if were_unmapped - unmapped and timeline.now < origin:
                    found = timeline.now, NEW_TABLE
            if timeline.now < origin and self.is_magic(said):
                found = timeline.now, MAGIC
            elif timeline.now < origin and self.machine.state["eip"] in stops.breakpoints:
                found = timeline.now, Stop(Reason.BREAKPOINT)
            if watch or found is not earlier:
                hits, known_at, changed = hits + 1, timeline.now, self.changed(values)
        if not changed:
            return found
        # Bochs's watchpoints see only the processor. A binary search finds what else has written there.
        while high - known_at > 1:
            timeline.travel(middle := (known_at + high) // 2)
            known_at, high = (middle, high) if self.changed(values) else (known_at, middle)
        return known_at, Stop(Reason.WATCH, "The processor did not write this: a device did, by DMA, or else "
                              "the debugger or the grader.", changed)

    def unmapped(self, stops: Stops) -> set[Watch]:
        return {watch for watch in stops.watches if watch.entries and not self.machine.has_table(watch)}

    def changed(self, values: dict[Watch, list[str]]) -> Watch | None:
        return next((watch for watch, value in values.items() if self.machine.peek(watch) != value), None)

    def search_back(self, stops: Stops, floor: int) -> Stop | None:
        """Searches ever larger windows, each of which ends where the one before began."""
        timeline = self.timeline
        origin = high = timeline.now
        values = {watch: self.machine.peek(watch) for watch in stops.watches
                  if watch.kind == "write" and not watch.entries}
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
            return Stop(Reason.BEGINNING, "This is the kernel's first instruction.")
        self.say("Here the test switched this machine on. Going back into the one before it.")
        self.visit(self.index - 1, self.machines[self.index - 1].cut)
        return Stop(Reason.STEP)

    def run_back(self, stops: Stops) -> Stop:
        index, origin = self.index, self.timeline.now
        self.timeline.pin()
        self.may_abandon = True
        try:
            while not (stop := self.search_back(stops, self.timeline.start)):
                if (stop := self.cross_beginning()).reason != Reason.STEP:
                    break
        except Interrupted:
            self.visit(index, origin)
            return Stop(Reason.INTERRUPTED, "The search is abandoned.")
        finally:
            self.may_abandon = False
        return stop

    def step_back(self) -> Stop:
        """Undoes one instruction. If that ended an interrupt or a fault, undoes all of that first."""
        while True:
            timeline, origin, start = self.timeline, self.timeline.now, self.machine.state["eip"]
            if origin == timeline.start:
                return self.cross_beginning()
            timeline.travel(origin - 1)
            opcode = self.machine.read(self.machine.state["eip"], 1)
            if opcode in REPEAT_PREFIXES:
                self.undo_repeats()
            if self.stops.watches:
                reached = timeline.now
                timeline.travel(origin)
                if stop := self.search_back(Stops(watches=self.stops.watches), reached):
                    return stop
            frame = self.machine.state["esp"] - 2 * WORD_SIZE  # where the vector was, if this is an iret
            if opcode != IRET or frame < KERNEL_BASE or self.machine.word(frame) >= INTERRUPT_VECTORS.stop:
                return Stop(Reason.STEP)
            if stop := self.seek(self.run_back, self.trap_entry, frame):
                return stop
            while self.machine.state["eip"] in range(self.all_stubs.start, self.trap_entry + 1):
                timeline.travel(timeline.now - 1)
            if self.machine.state["eip"] != start:  # a signal's handler was started on the way out
                return Stop(Reason.STEP)

    def undo_repeats(self) -> None:
        """To Bochs each round of a `rep` is an instruction. A page's copy would take 1,024 steps to undo."""
        timeline, origin, state = self.timeline, self.timeline.now, self.machine.state

        def is_earlier_round(rounds: int) -> bool:
            if origin - rounds < timeline.start:
                return False
            timeline.travel(origin - rounds)
            then = self.machine.state
            return then["eip"] == state["eip"] and then["ecx"] == state["ecx"] + rounds

        bound = 1
        while is_earlier_round(bound):
            bound *= 2
        too_many = bisect.bisect(range(bound), False, bound // 2, key=lambda n: not is_earlier_round(n))
        timeline.travel(origin - too_many + 1)
