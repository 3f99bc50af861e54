"""All that decides a run of Bochs: the machine, its disks, and whatever came from outside, and when.

A moment is the number of instructions that have been executed. Unlike Bochs's time, which passes while the
processor is halted, it has no gaps, so the moment before any other is one less.
"""

import bisect
from dataclasses import dataclass, field
from pathlib import Path

from ..emulators import Computer
from ..host import run_program

FOR_EVER = 1 << 62


@dataclass(frozen=True)
class Witness:
    """What the machine was like as a moment began. A replay that finds otherwise has gone astray."""

    time: int
    registers: dict[str, int]


@dataclass
class Event:
    moment: int
    witness: Witness | None  # there is none if a signal stopped Bochs partway through a halt
    commands: list[str] = field(default_factory=list)  # Bochs's, which change the machine


@dataclass
class Recording:
    computer: Computer
    folder: Path  # it has the disks as they were at power-on, and they stay so
    events: list[Event] = field(default_factory=list)  # in order, and at most one to a moment
    heard: int = 0  # if it is the grader's, the last moment at which that heard from it
    has_exited: bool = False  # Bochs did, some time after that

    @property
    def disks(self) -> list[str]:
        return ["hda.img", *(["hdb.img"] if self.computer.second_disk else [])]

    def keep_disk(self, image: Path, folder: str = ".") -> None:
        (self.folder / folder).mkdir(exist_ok=True)
        run_program("cp", "--sparse=always", image, self.folder / folder)

    @property
    def cut(self) -> int:
        """The moment at which the grader left the machine, if it did."""
        return FOR_EVER if self.has_exited else self.heard

    def index_after(self, moment: int) -> int:
        return bisect.bisect_right(self.events, moment, key=lambda event: event.moment)

    def event_at(self, moment: int) -> Event | None:
        index = self.index_after(moment)
        return self.events[index - 1] if index and self.events[index - 1].moment == moment else None

    def event_after(self, moment: int) -> Event | None:
        index = self.index_after(moment)
        return self.events[index] if index < len(self.events) else None

    def note(self, moment: int, witness: Witness | None) -> Event:
        """Returns the event of that moment, which may be a new one."""
        if not (event := self.event_at(moment)):
            event = Event(moment, witness)
            self.events.insert(self.index_after(moment), event)
        return event

    def forget_after(self, moment: int) -> None:
        del self.events[self.index_after(moment):]
