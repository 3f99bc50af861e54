"""Turns the grades of a class's uploads into a row for each student, and a page of feedback."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..grading.rubric import FULL_MARKS, Rubric
from ..source.repository import Files
from .blind import Mask
from .changes import Changes
from .download import Upload
from .labels import stem
from .lateness import Lateness
from .marks import COMMENT, Marks, Sheet
from .names import canonical, spell
from .owners import Match
from .roster import Student
from .teams import Teams

FORMAT = 1
TEAM, PENALTY = "team", "late penalty"  # columns that only a class with teams, or with a penalty, has
DIFF = "changes.diff"
MOST_TWINS = 10  # that a flag names

Cell = str | float | None


@dataclass
class Grade:
    """Of one upload. It has no score if it could not be graded, and `reason` says why."""

    upload: Upload
    hash: str = ""
    score: float | None = None
    reason: str = ""
    text: str = ""
    notes: list[str] = field(default_factory=list)
    tests: dict[str, float] = field(default_factory=dict)
    verdicts: dict[str, str] = field(default_factory=dict)
    prose: Files = field(default_factory=dict)  # by the name that it has in prose/ID/
    changes: Changes | None = None
    time: datetime | None = None  # when it was handed in
    # Set if the score was kept from a run of another release.
    seed: str = ""
    grader: str = ""

    @property
    def name(self) -> str:
        return self.upload.name


@dataclass
class Entry:
    """What is marked as one: a student, a team, or a file that is no one's."""

    student: Student
    grade: Grade | None
    flags: list[str]
    marks: Marks = field(default_factory=dict)
    in_class: bool = True
    members: Sequence[Student] = ()  # of a team
    lateness: Lateness = Lateness()
    page: str = ""  # the name that stands for ID in feedback/, prose/ and review/
    mask: Mask | None = None  # in blind marking

    @property
    def authors(self) -> Sequence[Student]:
        return self.members or [self.student]

    @property
    def title(self) -> str:
        """What a marker calls it."""
        student = self.student
        return self.page if self.mask else f"{student.name} ({student.id})" if student.name else student.id

    def masked(self, text: str) -> str:
        return self.mask(text) if self.mask else text

    @property
    def prose(self) -> Files:
        files = self.grade.prose if self.grade else {}
        return {name: self.mask.file(data) for name, data in files.items()} if self.mask else files

    @property
    def diff(self) -> str:
        return self.masked(self.grade.changes.diff) if self.grade and self.grade.changes else ""


def rank(grades: Sequence[Grade]) -> list[Grade]:
    """The newest counts, and comes first. But files that were handed in twice count from the first time."""
    # Only an unreadable file gives way to an older one. If the host failed, there must be no score.
    ranked = sorted(grades, reverse=True, key=lambda grade: (
        bool(grade.hash), not any(note.startswith("packed for lab") for note in grade.notes),
        grade.time.timestamp() if grade.time else 0, grade.upload.label.order, grade.upload.modified,
        grade.name))
    twins = [grade for grade in ranked if grade.time and grade.hash and grade.hash == ranked[0].hash]
    return sorted(ranked, key=lambda grade: not twins or grade is not twins[-1])


def enter(teams: Teams, grades: Sequence[Grade], matches: Mapping[str, Match], marks: Sheet) -> list[Entry]:
    """The students and teams in their order, and then the files that are no one's."""
    theirs = defaultdict[Student | None, list[Grade]](list)
    for grade in grades:
        theirs[matches[grade.name].owner].append(grade)
    entries = []
    for unit in teams.units:
        members = teams.members.get(unit, [])
        ranked = rank(theirs[unit])
        flags = [f"duplicate: counted the newest, not {other.name} "
                 f"({'not graded' if other.score is None else f'{other.score:g}'})" for other in ranked[1:]
                 if not (members and other.hash and other.hash == ranked[0].hash)]
        for other in (each for each in ranked[1:] if not each.hash):  # answers in an archive of their own
            ranked[0].prose |= {f"other-{name}": data for name, data in other.prose.items()}
        # A member may have been marked before the teams were known.
        ids = [canonical(each.id) for each in (unit, *members)]
        given: Marks = next((marks[id] for id in ids if marks.get(id)), {})
        entries.append(Entry(unit, ranked[0] if ranked else None, flags if ranked else ["missing"], given,
                             members=members))
    stems, roster = Counter(canonical(stem(grade.name)) for grade in theirs[None]), teams.everyone
    for grade in theirs[None]:
        id = stem(grade.name)
        # Whoever imports the gradebook must not take this row for a student's.
        if stems[canonical(id)] > 1 or roster.with_id(id) or roster.named(spell(id)):
            id = f"unmatched {grade.name}"
        flag = f"unmatched: {matches[grade.name].doubt}"
        entries.append(Entry(Student(id), grade, [flag], in_class=False))

    twins = defaultdict[str, list[str]](list)
    for entry in entries:
        if entry.grade:
            entry.flags += filter(None, [entry.grade.reason, *entry.grade.notes])
            twins[entry.grade.hash].append(entry.student.id)
    for entry in entries:
        if entry.grade and entry.grade.hash and len(same := twins[entry.grade.hash]) > 1:
            named = [id for id in same[:MOST_TWINS + 1] if id != entry.student.id][:MOST_TWINS]
            more = len(same) - 1 - len(named)
            entry.flags.append(f"same files as {', '.join(named)}" + f" and {more} more" * bool(more))
    return entries


def add_up(*parts: Cell) -> float | None:
    """None unless every part is a number."""
    numbers = [part for part in parts if isinstance(part, (int, float))]
    return sum(numbers) if len(numbers) == len(parts) else None


def less_penalty(points: float | None, out_of: float, row: Mapping[str, Cell]) -> float | None:
    percent = add_up(row.get(PENALTY, 0))
    return None if points is None or percent is None else max(0, round(points - percent * out_of / 100, 2))


@dataclass
class Gradebook:
    rubric: Rubric
    seed: int
    grader: str
    entries: list[Entry]
    has_teams: bool = False
    has_penalty: bool = False

    @property
    def full_marks(self) -> float:
        return FULL_MARKS + sum(each.points for each in self.rubric.questions)

    def sum_in(self, row: Mapping[str, Cell], title: str) -> float | None:
        """`prose` or `total`. That is empty until there is both a score and a mark for every question."""
        if title == "prose":
            return add_up(*(row[f"prose {each.name}"] for each in self.rubric.questions))
        return less_penalty(add_up(row["score"], row["prose"]), self.full_marks, row)

    def row(self, entry: Entry, student: Student, page: str) -> dict[str, Cell]:
        grade = entry.grade or Grade(Upload("", 0))
        row: dict[str, Cell] = {
            "id": student.id, "name": student.name,
            **({TEAM: entry.student.id if entry.members else ""} if self.has_teams else {}),
            "score": grade.score, "prose": None,
            **({PENALTY: entry.lateness.percent} if self.has_penalty else {}), "total": None,
            "flags": "; ".join(entry.flags), "submission": grade.name, "feedback": page,
            "lab": self.rubric.lab, "seed": grade.seed or str(self.seed),
            "grader": grade.grader or self.grader, "hash": grade.hash and f"sha256:{grade.hash}",
            **{f"test {test.name}": grade.tests.get(test.name) for test in self.rubric.tests},
            **{f"prose {each.name}": entry.marks.get(each.name) for each in self.rubric.questions},
            "format": FORMAT}
        for title in ("prose", "total"):
            row[title] = self.sum_in(row, title)
        return row

    def remarks(self, entry: Entry) -> list[str]:
        """What the student is told besides the grader's report."""
        lines = [f"{each.name}: {entry.marks[each.name]:g}/{each.points:g}"
                 for each in self.rubric.questions if each.name in entry.marks]
        return [*lines, *filter(None, [entry.lateness.remark, str(entry.marks.get(COMMENT, ""))])]

    def feedback(self, entry: Entry) -> bytes:
        """It is sent to the student, so it names no other."""
        lines = ["No submission was found."]
        if grade := entry.grade:
            what = "it" if entry.mask else grade.name
            lines = [f"Graded {what}: hash {grade.hash or 'none'}, grader {grade.grader or self.grader}",
                     *grade.notes, "", grade.text.rstrip() or grade.reason]
        lines = [entry.title, *map(entry.masked, lines), *self.remarks(entry)]
        return ("\n".join(lines).rstrip() + "\n").encode(errors="replace")

    def empty_marks(self) -> list[list[str]]:
        titles = [f"{each.name} ({each.points:g})" for each in self.rubric.questions]
        listed = [[entry.page, ""] if entry.mask else [entry.student.id, entry.student.name]
                  for entry in self.as_markers_see if entry.in_class]
        return [["id", "name", *titles, "comment"], *listed]

    @property
    def as_markers_see(self) -> list[Entry]:
        """The roster's order would give the aliases away."""
        return sorted(self.entries, key=lambda entry: entry.page if entry.mask else "")
