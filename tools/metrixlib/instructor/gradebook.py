"""Turns the grades of a folder's files into one row, and one page of feedback, for each student."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..grading.rubric import Rubric
from ..source.repository import Files
from .labels import read_label, stem
from .marks import COMMENT, Marks, Sheet
from .names import canonical, spell
from .owners import Match
from .roster import Roster, Student

FORMAT = 1

Cell = str | float | None


@dataclass
class Grade:
    """Of one file or folder. It has no score if it could not be graded, and `reason` says why."""

    path: Path
    hash: str = ""
    score: float | None = None
    reason: str = ""
    text: str = ""
    notes: list[str] = field(default_factory=list)
    tests: dict[str, float] = field(default_factory=dict)
    prose: Files = field(default_factory=dict)  # by the name that it has in prose/ID/
    # Set if the score was kept from a run of another release.
    seed: str = ""
    grader: str = ""

    @property
    def name(self) -> str:
        return self.path.name.encode(errors="replace").decode()


@dataclass
class Entry:
    student: Student
    grade: Grade | None
    flags: list[str]
    marks: Marks = field(default_factory=dict)
    in_class: bool = True


def enter(roster: Roster, grades: Sequence[Grade], matches: Mapping[str, Match], marks: Sheet) -> list[Entry]:
    """The students in their order, and then the files that are no one's."""
    theirs = defaultdict[Student | None, list[Grade]](list)
    for grade in grades:
        theirs[matches[grade.path.name].owner].append(grade)
    entries = []
    for student in roster.students:
        # Only an unreadable file gives way to an older one. If the host failed, there must be no score.
        ranked = sorted(theirs[student], reverse=True, key=lambda grade: (
            bool(grade.hash), read_label(grade.name).order, grade.path.lstat().st_mtime, grade.name))
        flags = [f"duplicate: counted the newest, not {other.name} "
                 f"({'not graded' if other.score is None else f'{other.score:g}'})" for other in ranked[1:]]
        entries.append(Entry(student, ranked[0] if ranked else None, flags if ranked else ["missing"],
                             marks.get(canonical(student.id), {})))
    stems = Counter(canonical(stem(grade.name)) for grade in theirs[None])
    for grade in theirs[None]:
        id = stem(grade.name)
        # Whoever imports the gradebook must not take this row for a student's.
        if stems[canonical(id)] > 1 or roster.with_id(id) or roster.named(spell(id)):
            id = f"unmatched {grade.name}"
        flag = f"unmatched: {matches[grade.path.name].doubt}"
        entries.append(Entry(Student(id), grade, [flag], in_class=False))

    twins = defaultdict[str, list[str]](list)
    for entry in entries:
        if entry.grade:
            entry.flags += filter(None, [entry.grade.reason, *entry.grade.notes])
            twins[entry.grade.hash].append(entry.student.id)
    for entry in entries:
        if entry.grade and entry.grade.hash and len(same := twins[entry.grade.hash]) > 1:
            entry.flags.append(f"same files as {', '.join(id for id in same if id != entry.student.id)}")
    return entries


def add_up(*parts: Cell) -> float | None:
    """None unless every part is a number."""
    numbers = [part for part in parts if isinstance(part, (int, float))]
    return sum(numbers) if len(numbers) == len(parts) else None


@dataclass
class Gradebook:
    rubric: Rubric
    seed: int
    grader: str
    entries: list[Entry]

    def row(self, entry: Entry, page: str) -> dict[str, Cell]:
        """The total is empty until there is both a score and a mark for every question."""
        student, grade = entry.student, entry.grade or Grade(Path())
        marks = {f"prose {each.name}": entry.marks.get(each.name) for each in self.rubric.questions}
        prose = add_up(*marks.values())
        return {"id": student.id, "name": student.name, "score": grade.score, "prose": prose,
                "total": add_up(grade.score, prose),
                "flags": "; ".join(entry.flags), "submission": grade.name, "feedback": page,
                "lab": self.rubric.lab, "seed": grade.seed or str(self.seed),
                "grader": grade.grader or self.grader,
                "hash": grade.hash and f"sha256:{grade.hash}",
                **{f"test {test.name}": grade.tests.get(test.name) for test in self.rubric.tests},
                **marks, "format": FORMAT}

    def feedback(self, entry: Entry) -> bytes:
        """It is sent to the student, so it names no other."""
        student, grade = entry.student, entry.grade
        lines = [f"{student.name} ({student.id})" if student.name else student.id]
        if grade:
            grader = grade.grader or self.grader
            lines += [f"Graded {grade.name}: hash {grade.hash or 'none'}, grader {grader}",
                      *grade.notes, "", grade.text.rstrip() or grade.reason]
        else:
            lines.append("No submission was found.")
        lines += [f"{each.name}: {entry.marks[each.name]:g}/{each.points:g}"
                  for each in self.rubric.questions if each.name in entry.marks]
        lines.append(str(entry.marks.get(COMMENT, "")))
        return ("\n".join(lines).rstrip() + "\n").encode(errors="replace")

    def empty_marks(self) -> list[list[str]]:
        titles = [f"{each.name} ({each.points:g})" for each in self.rubric.questions]
        students = [[entry.student.id, entry.student.name] for entry in self.entries if entry.in_class]
        return [["id", "name", *titles, "comment"], *students]
