"""What the instructor says of a class: who is in it, in which teams, and when their work is due."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ..files.dates import read_time
from ..host import MetrixError
from ..labs import Lab
from .download import Upload
from .gradebook import Entry
from .labels import CANVAS, MOODLE
from .lateness import BY_FILES, Deadline, Penalty
from .lms import NoSheet, ServiceSheet, recognise
from .owners import class_of_files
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
            chosen[name] = chosen["due"] and chosen[name]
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
        self.deadline = self.read_deadline(uploads, lab) if options.due else None

    def read_deadline(self, uploads: Sequence[Upload], lab: Lab) -> Deadline:
        options, roster = self.options, self.teams.everyone
        deadline = Deadline(read_time(options.due, "--due", may_be_day=True),
                            Penalty.read(options.late_penalty) if options.late_penalty else Penalty(),
                            by_files=options.times == BY_FILES)
        if not deadline.by_files:
            self.sheet.give_times(deadline)
        self.sheet.give_extensions(deadline)
        if options.extensions:
            deadline.take_extensions(Path(options.extensions), roster)
        if options.times and not deadline.by_files:
            deadline.take_sheet_of_times(Path(options.times), roster, self.sheet.assignment
                                         or f"Lab {lab.number}")
        deadline.require_times(uploads)
        return deadline

    def judge(self, entries: Sequence[Entry]) -> None:
        """Charges those that are late, and adds what the service's sheet says of them."""
        for entry in entries:
            if not entry.grade:
                continue
            if self.deadline:
                ids = [each.id for each in (entry.student, *entry.members)]
                entry.lateness = self.deadline.judge(entry.grade.upload, ids)
            entry.flags += filter(None, [entry.lateness.remark, *self.sheet.flags(entry.authors[0])])

    def policy(self) -> list[str]:
        """What is in force, in words, since an earlier run may have set it."""
        lines = [f"no sheet for {service}: {cause}" for service, cause in self.no_sheet.items()]
        if deadline := self.deadline:
            lines.append(f"due {deadline.due:%a %Y-%m-%d %H:%M %z}; late penalty: "
                         f"{self.options.late_penalty or 'none'}; extensions: {len(deadline.extensions)}")
        if self.teams.members:
            lines.append(f"teams: {len(self.teams.members)}, of {len(self.teams.team_of)} students")
        return lines
