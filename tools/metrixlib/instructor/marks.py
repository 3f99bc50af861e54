"""The marks and comments that a person gave for the prose."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ..files.sheets import Row, heading, read_sheet
from ..grading.rubric import Question
from ..host import MetrixError
from .names import canonical
from .roster import PERSON, WANTED, Roster, Student, first_of, student_in
from .rows import meant_by_row

COMMENTS = ("comment", "comments", "feedback")
COMMENT = "(comment)"  # in the place of a question's name

Marks = dict[str, float | str]  # one student's, by question
Sheet = dict[str, Marks]  # by the canonical form of a student's id


def read_mark(row: Row, question: Question) -> float | None:
    text = row.cells[heading(question.name)]
    if text in ("", "-"):
        return None
    match = re.fullmatch(rf"\+?((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]\d+)?)(?: ?/ ?{question.points:g})?", text)
    if not match or (mark := float(match[1].replace(",", "."))) > question.points:
        raise MetrixError(f"{row.where}: {question.name} is `{text}`; give a number from 0 to "
                          f"{question.points:g}, or leave it empty")
    return mark


def read_marks(path: Path, roster: Roster, questions: Sequence[Question],
               unit_of: Callable[[Student], Student] = lambda student: student) -> Sheet:
    """Of the students who have a mark or a comment. `unit_of` resolves an alias or a team's member."""
    columns = {heading(question.name): question for question in questions}
    sheet: Sheet = {}
    seen: dict[Student, str] = {}
    for row in read_sheet(path, {*PERSON, *COMMENTS, *columns}.__contains__, WANTED):
        if absent := [question.name for name, question in columns.items() if name not in row.cells]:
            raise MetrixError(f"{path} has no column for {', '.join(absent)}")
        if not first_of(row, [*columns, *COMMENTS]):
            continue
        if not (marked := student_in(row)):
            if not first_of(row, sorted(PERSON)) and first_of(row, list(columns)):
                raise MetrixError(f"{row.where}: these marks name no student; give {WANTED}")
            continue
        student = unit_of(meant_by_row(row.where, marked, roster))
        if seen.setdefault(student, row.where) != row.where:
            raise MetrixError(f"{row.where}: {marked.id} has marks already, at {seen[student]}")
        marks: Marks = {question.name: mark for question in questions
                        if (mark := read_mark(row, question)) is not None}
        if comment := first_of(row, COMMENTS):
            marks[COMMENT] = comment
        sheet[canonical(student.id)] = marks
    return sheet


def take_changes(marks: Sheet, before: Sheet, now: Sheet) -> None:
    """Makes to `marks` the changes that a sheet has had since it was read."""
    for id in before.keys() | now.keys():
        theirs, old, new = marks.setdefault(id, {}), before.get(id, {}), now.get(id, {})
        for name in old.keys() - new.keys():
            if theirs.get(name) == old[name]:
                del theirs[name]
        theirs |= {name: mark for name, mark in new.items() if mark != old.get(name)}
