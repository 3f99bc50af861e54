"""One machine's run, in which any moment can be visited: record and replay, with checkpoints.

Bochs repeats exactly, so a moment is reached by copying the last checkpoint before it and running the copy
forward, while giving it the recorded input. Checkpoints are kept close together near the present, and ever
further apart away from it.
"""

import contextlib
import re
import socket
import time
from collections.abc import Callable
from typing import Protocol

from ..emulators import INSTRUCTIONS_PER_SECOND, LOG_NAME
from ..host import MetrixError
from .bochs import REDRAW_COMMAND, Ended
from .recording import FOR_EVER, Recording
from .replica import SERIAL_NAME, Replica, switch_on, typing
from .stops import Stops

LOADER_MAGIC = 0x2BADB002  # in eax at the kernel's first instruction; the boot loader runs at 1 MB too
LOADER_SECONDS = 30  # of the guest's time
SLICE = 1_000_000  # instructions that are run at a time
NEAR = 20_000  # instructions that take about as long to run as a checkpoint takes to copy
CHECKPOINT_SECONDS = 0.3  # of the host's time, from one checkpoint to the next
MOST_CHECKPOINTS = 32
SHIFTS_THE_CLOCK = re.compile(r"(c|cont|continue|n|next|p|show +vga|info +device)\b")  # see REDRAW_COMMAND


class Outside(Protocol):
    """The other end of COM1."""

    def receive(self, data: bytes) -> None: ...

    def rewind(self) -> None: ...

    def take_keys(self) -> bytes: ...

    def has_keys(self) -> bool: ...


class Astray(Exception):
    """A replay has not repeated the run, so its state is not to be shown."""


class Timeline:
    """Boots as far as `entry`, the kernel's first instruction, where its history begins."""

    def __init__(self, recording: Recording, entry: int, symbols: list[tuple[int, str]], outside: Outside,
                 resources: contextlib.ExitStack) -> None:
        self.recording, self.outside = recording, outside
        self.checkpoints: dict[int, Replica] = {}
        self.machine, self.launch = switch_on(recording, symbols, resources)
        resources.callback(self.close)
        self.serial = resources.enter_context(open(recording.folder / SERIAL_NAME, "rb"))
        self.pinned = 0  # the checkpoint at this moment is not dropped, and nor is the first
        self.frontier = 0  # the machine has never run beyond this; only there does it use the console
        self.last = FOR_EVER  # if it is known, the last moment before Bochs exits
        self.unsaved_seconds = 0.0
        self.on_slice: Callable[[], None] = lambda: None
        self.save()
        self.load_kernel(entry)
        self.start = self.now
        self.save()
        self.drop([moment for moment in self.checkpoints if moment < self.start])

    def load_kernel(self, entry: int) -> None:
        while (self.machine.state.get("eip"), self.machine.state.get("eax")) != (entry, LOADER_MAGIC):
            if self.now == self.last or self.machine.time > LOADER_SECONDS * INSTRUCTIONS_PER_SECOND:
                raise MetrixError("\n".join(["the kernel was never started:", *self.machine.screen()]))
            self.advance(FOR_EVER, Stops().also_at(entry))

    def close(self) -> None:
        for replica in (self.machine, *self.checkpoints.values()):
            replica.stop()

    @property
    def now(self) -> int:
        return self.machine.moment

    def ended_by_triple_fault(self) -> bool:
        return self.launch.triple_fault_sign in (self.recording.folder / LOG_NAME).read_bytes()

    # Checkpoints

    def save(self) -> None:
        self.unsaved_seconds = 0
        if self.now in self.checkpoints:
            return
        self.checkpoints[self.now] = self.machine.clone()
        self.recording.note(self.now, self.machine.witness)
        if len(self.checkpoints) > MOST_CHECKPOINTS:
            # Drop the one that leaves the smallest gap, for its distance from the present.
            moments = sorted(self.checkpoints)
            costs = {moment: (after - before) / (abs(self.now - moment) + NEAR)
                     for before, moment, after in zip(moments, moments[1:], moments[2:])
                     if moment != self.pinned}
            self.drop([min(costs, key=costs.__getitem__)])

    def drop(self, moments: list[int]) -> None:
        for moment in moments:
            self.checkpoints.pop(moment).stop()

    def pin(self) -> None:
        """Makes sure that the way back to the present stays short."""
        self.pinned = self.now
        self.save()

    def checkpoint_before(self, moment: int) -> int:
        return max(saved for saved in self.checkpoints if saved <= moment)

    def restore(self, moment: int) -> None:
        copy = self.checkpoints[self.checkpoint_before(moment)].clone()
        self.machine.stop()
        self.machine, self.unsaved_seconds = copy, 0

    # Moving

    def travel(self, moment: int) -> None:
        """Goes to a moment, leaving checkpoints ever closer to it, since the next visit will be nearby."""
        if not self.checkpoint_before(moment) <= self.now <= moment:
            self.restore(moment)
        while self.now < min(moment, self.last):
            distance = moment - self.now
            stage = moment - distance // 8 if distance > NEAR else moment
            while self.now < min(stage, self.last):
                self.advance(stage, Stops())
            if self.now < min(moment, self.last):
                self.save()

    def advance(self, limit: int, stops: Stops, impatient: socket.socket | None = None) -> str:
        """Runs one slice, which ends at `limit` or sooner. Returns what Bochs says about its stop."""
        self.on_slice()
        before, is_new, began = self.now, self.now >= self.frontier, time.monotonic()
        event = self.recording.event_after(before)
        most = NEAR if is_new and self.outside.has_keys() else SLICE
        limit = min(limit, before + most, self.last, event.moment if event else FOR_EVER,
                    FOR_EVER if is_new else self.frontier)
        self.machine.arm(stops)
        try:
            said = self.machine.execute(f"s {limit - before}", impatient)
        except Ended:
            if self.last != FOR_EVER:
                raise
            self.pass_on_output(is_new)
            self.find_last(before, limit)
            return ""
        self.pass_on_output(is_new)
        if event and event.moment == self.now:
            if event.witness and self.machine.witness not in (event.witness, None):
                raise Astray
            if event.commands:
                self.machine.change(event.commands)
        if is_new:
            self.frontier = self.now
            if self.now > before and self.machine.witness and (keys := self.outside.take_keys()):
                self.change(typing(keys))
        self.unsaved_seconds += time.monotonic() - began
        if self.unsaved_seconds > CHECKPOINT_SECONDS:
            self.save()
        return said

    def pass_on_output(self, is_new: bool) -> None:
        output = self.serial.read()
        if is_new and output:
            self.outside.receive(output)

    def find_last(self, alive: int, dead: int) -> None:
        """Bochs exited between two moments. Goes to the last before that, by a binary search."""
        on_slice, self.on_slice = self.on_slice, lambda: None
        self.frontier = self.last = dead
        self.restore(alive)
        while dead - alive > 1:
            try:
                self.travel(middle := (alive + dead) // 2)
                self.save()
                alive = middle
            except Ended:
                dead = middle
                self.restore(alive)
        self.travel(alive)
        self.frontier, self.last, self.on_slice = alive, alive, on_slice

    def change(self, commands: list[str]) -> str:
        """Changes the machine at the present moment, which gives it another future."""
        self.drop([moment for moment in self.checkpoints if moment > self.now])
        if self.now < self.frontier:
            self.outside.rewind()
        self.recording.forget_after(self.now)
        self.recording.note(self.now, self.machine.witness).commands += commands
        self.frontier, self.last = self.now, FOR_EVER
        if self.now in self.checkpoints:
            self.checkpoints[self.now].change(commands)
        return self.machine.change(commands)

    def obey(self, command: str, impatient: socket.socket) -> str:
        """Gives Bochs a command of the user's. One that strays from the recording is then done again."""
        before, self.machine.has_strays = self.now, True
        try:
            said = self.machine.execute(command, impatient)
        except Ended:
            self.pass_on_output(False)
            self.restore(before)
            self.travel(before)
            return "That would end Bochs, so it is undone. `continue` runs to the end, and `quit` leaves.\n"
        after = self.now
        event, shifts = self.recording.event_after(before), SHIFTS_THE_CLOCK.match(command)
        is_new = before >= self.frontier and not self.recording.heard
        strays = shifts or after > self.frontier or event and event.moment <= after
        if strays and not is_new:
            self.pass_on_output(False)
            self.restore(before)
            self.travel(after)
            return said
        self.pass_on_output(is_new)
        self.frontier = max(self.frontier, after)
        if shifts:
            self.change([command if shifts[0].startswith("info") else REDRAW_COMMAND])
        return said
