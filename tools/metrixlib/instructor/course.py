"""What the instructor says of a class: who is in it, in which teams, and when their work is due."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from ..files.dates import read_time
from ..host import MetrixError
from ..labs import Lab
from .arrivals import BY_FILES, Arrivals
from .download import Upload
from .gradebook import Entry, Grade
from .labels import CANVAS, MOODLE
from .lateness import Deadline, Penalty
from .lms import NoSheet, ServiceSheet, recognise
from .names import canonical
from .owners import Match, class_of_files
from .roster import roster_in, roster_rows
from .teams import Teams, read_teams

WITHDRAWN = "none"
SHEETS = ("roster", "extensions", "times", "teams")
OWN_SHEETS = {CANVAS: "the gradebook's export", MOODLE: "this assignment's grading worksheet, in English,"}


@dataclass(frozen=True)
class Options:
    """A run that forgot one of these would give other grades, so each holds until it is given again."""

    roster: str = ""
    column: str = ""
    due: str = ""
    late_penalty: str = ""
    extensions: str = ""
    times: str = ""
    teams: str = ""
    earlier: Sequence[Path] = ()

    @classmethod
    def after(cls, stored: Mapping[str, Any], given: Mapping[str, Any]) -> "Options":
        chosen: dict[str, Any] = {}
        for name in (field.name for field in fields(cls)):
            new = given[name]
            texts = [each for each in ([new] if isinstance(new, str) else new or stored.get(name, []))
                     if each != WITHDRAWN]
            if name in (*SHEETS, "earlier") and (name, texts) != ("times", [BY_FILES]):
                for text in (each for each in texts if not os.path.exists(each)):
                    raise MetrixError(f"{text}: No such file or directory" + (new is None) * (
                        f". An earlier run had it as --{name}; give that again, or `--{name} {WITHDRAWN}`"))
                texts = list(map(os.path.realpath, texts))
            chosen[name] = list(map(Path, dict.fromkeys(texts))) if name == "earlier" else "".join(texts)
        for name in ("late_penalty", "extensions", "times"):
            if given[name] not in (None, WITHDRAWN) and not chosen["due"]:
                raise MetrixError(f"--{name.replace('_', '-')} needs --due")
        return cls(**chosen)

    def stored(self) -> dict[str, list[str]]:
        return {name: [value] if isinstance(value, str) else list(map(str, value))
                for name, value in vars(self).items() if value}

    @property
    def files(self) -> list[Path]:
        return [*(Path(text) for name in SHEETS if (text := getattr(self, name))), *self.earlier]


class Course:
    """Reads every sheet, so that a mistake in one stops the run before any grading."""

    def __init__(self, options: Options, uploads: Sequence[Upload], lab: Lab,
                 last_ids: Mapping[str, str]) -> None:
        """`last_ids` has each file's id in the last run."""
        self.options, names = options, [upload.name for upload in uploads]
        if listed := options.roster or options.teams:
            rows = roster_rows(Path(listed))
            roster, self.sheet = roster_in(Path(listed), rows), recognise(rows)
            self.teams = Teams(roster, read_teams(Path(options.teams), roster) if options.teams
                               else self.sheet.teams())
            self.matches = self.teams.match_files(names)
            for name in self.matches.keys() & (repositories := self.sheet.repositories()):
                self.matches[name] = Match(frozenset({self.teams.unit_of(repositories[name])}), True)
        else:
            roster, self.matches = class_of_files(names, last_ids)
            self.teams, self.sheet = Teams(roster, {}), ServiceSheet([])
        services = {upload.label.service for upload in uploads}
        numbers = {upload.label.number for upload in uploads if upload.label.service == MOODLE}
        # Moodle numbers its students afresh in each assignment.
        if self.sheet.service == MOODLE and numbers and not self.teams.members \
                and not numbers & {student.participant for student in roster.students}:
            self.sheet = ServiceSheet([])
        self.no_sheet = {service: f"give {what} as --roster" for service, what in OWN_SHEETS.items()
                         if service in services and not self.sheet.service}  # and why
        if options.column and self.sheet.service != CANVAS:
            raise MetrixError(f"--column needs Canvas's gradebook as --roster; or give it as `{WITHDRAWN}`")
        try:
            self.sheet.choose_column(lab, options.column)
        except NoSheet as error:
            self.no_sheet[self.sheet.service] = str(error)
        self.deadline = self.read_deadline() if options.due else None
        self.arrivals = Arrivals(self.deadline.due.tzinfo if self.deadline else None,
                                 options.times == BY_FILES)
        if self.deadline or self.teams.members:  # whose newest upload counts
            self.sheet.give_times(self.arrivals)
        if options.times not in ("", BY_FILES):
            self.arrivals.take_sheet(Path(options.times), self.teams.everyone,
                                     self.sheet.assignment or f"Lab {lab.number}")
        if self.deadline:
            self.arrivals.require_some(uploads)

    def read_deadline(self) -> Deadline:
        options = self.options
        deadline = Deadline(read_time(options.due, "--due", may_be_day=True),
                            Penalty.read(options.late_penalty) if options.late_penalty else Penalty())
        self.sheet.give_extensions(deadline)
        if options.extensions:
            deadline.take_extensions(Path(options.extensions), self.teams.everyone)
        return deadline

    def time_of(self, grade: Grade) -> datetime | None:
        match = self.matches[grade.name]
        unit = [match.owner, *self.teams.members.get(match.owner, ())] if match.owner else []
        return self.arrivals.time_of(grade.upload, [match.sender] if match.sender else []) \
            or self.arrivals.time_of(grade.upload, unit)

    def judge(self, entries: Sequence[Entry], arrived: dict[str, list[str]]) -> None:
        """Charges those that are late, and adds what the service's sheet says of them.

        `arrived` has, from run to run, each one's time and the hash of the files that came then.
        """
        for entry in entries:
            if not (grade := entry.grade):
                continue
            if self.deadline:
                ids = [each.id for each in (entry.student, *entry.members)]
                entry.lateness = self.deadline.judge(grade.upload, grade.time, ids)
            if self.deadline and grade.time and grade.hash and not self.arrivals.by_files:
                now = [grade.time.isoformat(), grade.hash]
                before = arrived.get(id := canonical(entry.student.id), now)
                if before[0] == now[0] and before[1] != now[1]:
                    entry.lateness = self.deadline.undecided("no time: new files came under the old time")
                else:
                    arrived[id] = now
            is_on_time = bool(self.deadline) and not entry.lateness.remark
            entry.flags += filter(None,
                                  [entry.lateness.remark, *self.sheet.flags(entry.authors[0], is_on_time)])

    def policy(self) -> list[str]:
        """What is in force, in words, since an earlier run may have set it."""
        lines = [f"no sheet for {service}: {cause}" for service, cause in self.no_sheet.items()]
        if deadline := self.deadline:
            lines.append(f"due {deadline.due:%a %Y-%m-%d %H:%M %z}; late penalty: "
                         f"{self.options.late_penalty or 'none'}; extensions: {len(deadline.extensions)}")
        if self.teams.members:
            lines.append(f"teams: {len(self.teams.members)}, of {len(self.teams.team_of)} students")
        return lines
