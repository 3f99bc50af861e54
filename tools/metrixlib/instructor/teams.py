"""Who works with whom. A team hands in once, and is graded and marked as if it were one student."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..files.sheets import Row
from ..host import MetrixError
from .labels import read_label
from .names import Words, canonical, fits, letters, spell
from .owners import Match, match_files
from .roster import Roster, Student, first_of
from .rows import rows_by_student

HEADINGS = ("team", "teamname", "group", "groupname", "pair")
# What Moodle's worksheet says of a student who has none.
NO_TEAM = re.compile(r"-?|Default group|(Not a member of any|Member of more than one) group\b.*")


class Teams:
    def __init__(self, roster: Roster, names: Mapping[Student, str]) -> None:
        """`names` has the name of the team of each student who is in one."""
        self.roster, self.members = roster, dict[Student, list[Student]]()
        self.team_of = dict[Student, Student]()
        self.called = defaultdict[str, list[tuple[Words, Student]]](list)  # by the letters of the name
        together = defaultdict[str, list[Student]](list)
        for student, name in names.items():
            together[canonical(name)].append(student)
        for members in together.values():
            name = names[members[0]]
            # A team's id must not be a student's, nor look like one.
            id = f"team {name}" if name.isdigit() or roster.with_id(name) else name
            listed = ", ".join(each.name or each.id for each in members)
            team = Student(id, f"team of {listed}", (id, "-".join(spell(id))))
            self.members[team] = members
            self.called[letters(*spell(name))].append((spell(name), team))
            self.team_of |= dict.fromkeys(members, team)
        self.nameless = {Student(team.id, "", team.ids): team for team in self.members}
        # The teams' members are not among their names here, or a member's name would mean two things.
        self.everyone = Roster([*roster.students, *self.nameless]) if self.members else roster

    def unit_of(self, student: Student) -> Student:
        """Whoever hands in for this student: their team, or they themselves."""
        return self.team_of.get(student, self.nameless.get(student, student))

    @property
    def units(self) -> list[Student]:
        return list(dict.fromkeys(map(self.unit_of, self.roster.students)))

    def match_files(self, files: Iterable[str]) -> dict[str, Match]:
        """A file is a team's if it bears the team's name, or only those of its members."""
        matches, others = {}, []
        for file in files:
            # Canvas and Moodle put a team's name where a student's would be, but not with that one's number.
            label = read_label(file)
            called = self.called.get(letters(*spell(label.who)), ()) if label.number else ()
            named = [team for name, team in called if fits(spell(label.who), name)]
            if len(named) == 1 and self.roster.named(spell(label.who)) <= set(self.members[named[0]]):
                matches[file] = Match(frozenset(named), True)
            else:
                others.append(file)
        for file, match in match_files(others, self.everyone).items():
            units = frozenset(map(self.unit_of, match.candidates))
            are_partners = len(match.candidates) > len(units) == 1 and not match.why
            matches[file] = Match(units, match.certain or are_partners, match.why, match.owner)
        return matches


def teams_in(rows: Mapping[Student, Row]) -> dict[Student, str]:
    return {student: name for student, row in rows.items()
            if not NO_TEAM.fullmatch(name := first_of(row, HEADINGS))}


def read_teams(path: Path, roster: Roster) -> dict[Student, str]:
    if not (names := teams_in(rows_by_student(path, roster, HEADINGS))):
        raise MetrixError(f"{path} puts no one in a team")
    return names
