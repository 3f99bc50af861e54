"""class.json: what one run of grade-class leaves for the next, the marks above all."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..files.sheets import tidy
from ..grading.rubric import Question
from ..host import MetrixError, say
from .gradebook import FORMAT
from .marks import Sheet, read_marks, take_changes
from .names import canonical, legible
from .owners import Match
from .roster import Roster, Student
from .teams import Teams

RECORD, MARKS, MARKS_WORKBOOK = "class.json", "marks.csv", "marks.xlsx"


@dataclass
class Record:
    """Students are named by the canonical forms of their ids."""

    lab: int
    seed: int
    format: int = FORMAT
    pages: dict[str, str] = field(default_factory=dict)  # the name that stands for ID in feedback/ and prose/
    marks: Sheet = field(default_factory=dict)
    sheets: dict[str, Sheet] = field(default_factory=dict)  # each file of marks, as it was last read
    outdated: Sheet = field(default_factory=dict)  # marks that were given before a submission changed
    options: dict[str, list[str]] = field(default_factory=dict)  # the roster and the policy
    renamed: dict[str, str] = field(default_factory=dict)  # the ids of an earlier roster, and today's
    arrived: dict[str, list[str]] = field(default_factory=dict)  # each one's time, and the hash of what came
    blind: bool = False  # if so, the pages' names are aliases

    def follow_files(self, last_ids: Mapping[str, str], matches: Mapping[str, Match], roster: Roster) -> None:
        """If an id has gone from the roster, its marks belong to whoever its file is now credited to."""
        for file, match in matches.items():
            if (old := last_ids.get(tidy(file))) and match.owner and not roster.with_id(old):
                self.renamed[canonical(old)] = canonical(match.owner.id)

    def other_names(self, teams: Teams) -> dict[str, Student]:
        """What else a sheet of marks may call someone: an alias, or an id that they had in an earlier run."""
        found, roster = dict[str, Student](), teams.everyone
        for id, page in self.pages.items():
            now = roster.by_first_id.get(id) or roster.by_first_id.get(self.renamed.get(id, ""))
            names = [page] * self.blind + [id] * (not roster.with_id(id))
            found |= dict.fromkeys(names, teams.unit_of(now) if now else Student(id))
        return found

    def take_marks(self, top: Path, given: Path | None, teams: Teams, questions: Sequence[Question]) -> None:
        """A mark stands until a sheet changes it. `top` is the folder of grades."""
        aliases = {Student(name, "", (name,)): unit for name, unit in self.other_names(teams).items()}
        roster = Roster([*teams.everyone.students, *aliases])

        def take(name: str, path: Path) -> None:
            sheet = read_marks(path, roster, questions, lambda each: aliases.get(each) or teams.unit_of(each))
            take_changes(self.marks, self.sheets.get(name, {}), sheet)
            self.sheets[name] = sheet

        own = {(top / name).resolve(): name for name in (MARKS, MARKS_WORKBOOK)}
        chosen = own.get(given.resolve(), str(given.resolve())) if given else ""
        for path, name in own.items():
            if not path.exists():
                self.sheets.pop(name, None)
            elif name != chosen:
                try:
                    take(name, path)
                except MetrixError as error:
                    if not given:
                        raise
                    say(legible(f"no mark was taken from {name}: {error}"))  # it may be an abandoned draft
        if given:
            take(chosen, given)
        for name in self.sheets.keys() - {*own.values(), chosen}:
            say(f"keeping the marks that were read from {name}; give it as --marks to read it again")
        for id in sorted(self.marks.keys() - teams.everyone.by_first_id.keys()):
            if self.marks[id]:
                who = self.pages.get(id, id) if self.blind else id
                say(legible(f"{who} has marks from an earlier run, but is not in this class"))


def read_record(top: Path) -> Record | None:
    """None unless the folder holds a class's grades."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        record = Record(**json.loads((top / RECORD).read_text()))
        if record.format == FORMAT:
            return record
    return None
