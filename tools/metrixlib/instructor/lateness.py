"""The due date, the extensions, and what a submission loses for being late."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from ..files.dates import read_time
from ..files.sheets import Row
from ..host import MetrixError
from .download import Upload
from .labels import CANVAS
from .roster import Roster
from .rows import rows_by_student

PERIODS = {"day": timedelta(days=1), "hour": timedelta(hours=1)}
NUMBER = r"(\d+(?:[.,]\d+)?)"
EXTENSION_HEADINGS = ("due", "days", "hours", "extension", "duedate", "until")
LONGEST_EXTENSION = timedelta(days=1000)  # a larger number is a date, as a spreadsheet stores it


@dataclass(frozen=True)
class Penalty:
    percent: float = 0  # of full marks
    period: timedelta | None = None  # it is charged for each of these that has begun, or else once

    @classmethod
    def read(cls, text: str) -> "Penalty":
        match = re.fullmatch(rf"{NUMBER} ?%(?: ?(?:/|per |an? ) ?(day|hour))?", text.strip().lower())
        if not match or (percent := float(match[1].replace(",", "."))) > 100:
            raise MetrixError(f"--late-penalty is `{text}`; give 10%/day, 1%/hour, or 20% to charge it once")
        return cls(percent, PERIODS.get(match[2]))

    def charge(self, delay: timedelta) -> float:
        return min(100, self.percent * (math.ceil(delay / self.period) if self.period else 1))


@dataclass(frozen=True)
class Lateness:
    percent: float | None = 0  # None if it cannot be told
    remark: str = ""  # for the marker and the student alike

    @classmethod
    def costing(cls, percent: float, remark: str) -> "Lateness":
        return cls(percent, f"{remark}, which costs {percent:g}%" if percent else remark)


def in_words(delay: timedelta) -> str:
    minutes = delay.seconds // 60
    parts = (delay.days, "d"), (minutes // 60, "h"), (minutes % 60, "min")
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


@dataclass
class Deadline:
    due: datetime
    penalty: Penalty
    extensions: dict[str, datetime] = field(default_factory=dict)  # by the id of a student or a team

    def read(self, text: str, where: str) -> datetime:
        return read_time(text, where, self.due.tzinfo, may_be_day=True)

    def extension_in(self, row: Row) -> datetime:
        """A new due date, or so many days or hours more."""
        given = [each for each in EXTENSION_HEADINGS if row.cells.get(each)]
        if len(given) > 1:
            raise MetrixError(f"{row.where}: give {given[0]} or {given[1]}, but not both")
        text = row.cells[given[0]]
        if not (length := re.fullmatch(rf"\+?{NUMBER} ?(?:(d)(?:ays?)?|(h)(?:ours?)?)?", text.lower())):
            return self.read(text, row.where)
        period = PERIODS["hour" if length[3] or given == ["hours"] and not length[2] else "day"]
        if (count := float(length[1].replace(",", "."))) > LONGEST_EXTENSION / period:
            raise MetrixError(f"{row.where}: `{text}` is over {LONGEST_EXTENSION.days} days; is it a date?")
        return self.due + count * period

    def take_extensions(self, path: Path, roster: Roster) -> None:
        for student, row in rows_by_student(path, roster, EXTENSION_HEADINGS).items():
            self.extensions[student.id] = self.extension_in(row)
            if self.extensions[student.id] < self.due:
                raise MetrixError(f"{row.where}: this extension ends before the lab is due")

    def judge(self, upload: Upload, time: datetime | None, authors: Sequence[str]) -> Lateness:
        """A team has the longest extension of any of its members. `authors` are their ids, and its own."""
        due = max([self.due, *(self.extensions[each] for each in authors if each in self.extensions)])
        if time:
            # In one zone, a day is from a time to the same time, even when the clocks change.
            delay = time.astimezone(self.due.tzinfo) - due.astimezone(self.due.tzinfo)
            if delay <= timedelta(0):
                return Lateness()
            return Lateness.costing(self.penalty.charge(delay), f"late: by {in_words(delay)}")
        # Canvas's download has no times. It only marks the files that came after its own due date.
        if upload.label.service == CANVAS and not upload.label.late:
            return Lateness()
        if upload.label.late and due == self.due and not self.penalty.period:
            return Lateness.costing(self.penalty.percent, "late: so Canvas says")
        return self.undecided("late: Canvas does not say by how much" if upload.label.late
                              else "no time: it may be late")

    def undecided(self, cause: str) -> Lateness:
        if not self.penalty.percent:
            return Lateness(0, cause)
        return Lateness(None, f"{cause}, so it has no grade until it has a time or a late penalty")
