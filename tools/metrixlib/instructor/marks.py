"""The marks and comments that a person gave for the prose."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..files.sheets import Row, heading, read_sheet
from ..grading.rubric import Question
from ..host import MetrixError
from .names import canonical, spell
from .roster import PERSON, WANTED, Roster, Student, either, first_of, student_in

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


def meant_by_id(text: str, roster: Roster) -> set[Student]:
    exact = roster.with_id(text)
    # One student's number in one column of the roster may be another's in the next.
    if canonical(text) in roster.by_first_id and not (text.isdigit() and len(exact) > 1):
        return {roster.by_first_id[canonical(text)]}
    username, at, _ = text.partition("@")
    # An address stands for a username, unless the roster gives that student another address.
    by_address = {each for each in roster.with_id(username) if at and "@" not in "".join(each.ids)}
    return exact or by_address or roster.with_id_like(spell(text)) | roster.named(spell(text))


def meant_by_row(where: str, marked: Student, roster: Roster) -> Student:
    """Everything that the row says of its student must agree."""
    named = roster.named(spell(marked.name))
    if marked.ids:
        readings = [each for each in (meant_by_id(text, roster) for text in marked.ids) if each]
    else:
        readings = [named | roster.with_id_like(spell(marked.name))]
    if not any(readings):
        raise MetrixError(f"{where}: {marked.id} is no one in this class")
    found = set.intersection(*readings)
    if marked.ids and marked.name_words:
        found = found & named if named else {each for each in found
                                             if not each.name or each.name_words & marked.name_words}
    if not found:
        raise MetrixError(f"{where}: {' and '.join(filter(None, (*marked.ids, marked.name)))} are not one "
                          "student in this class")
    if len(found) > 1:
        raise MetrixError(f"{where}: {marked.id} is more than one student in this class: {either(found)}")
    return found.pop()


def read_marks(path: Path, roster: Roster, questions: Sequence[Question]) -> Sheet:
    """Of the students who have a mark or a comment."""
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
        student = meant_by_row(row.where, marked, roster)
        if seen.setdefault(student, row.where) != row.where:
            raise MetrixError(f"{row.where}: {marked.id} has marks already, at {seen[student]}")
        marks: Marks = {question.name: mark for question in questions
                        if (mark := read_mark(row, question)) is not None}
        if comment := first_of(row, COMMENTS):
            marks[COMMENT] = comment
        sheet[canonical(student.id)] = marks
    return sheet


def take_changes(marks: Sheet, before: Sheet, now: Sheet, insist: bool) -> None:
    """Makes to `marks` the changes that a sheet has had since it was read. With `insist`, takes all of it."""
    for id in before.keys() | now.keys():
        theirs, old, new = marks.setdefault(id, {}), before.get(id, {}), now.get(id, {})
        for name in old.keys() - new.keys():
            if theirs.get(name) == old[name]:
                del theirs[name]
        theirs |= {name: mark for name, mark in new.items() if insist or mark != old.get(name)}
