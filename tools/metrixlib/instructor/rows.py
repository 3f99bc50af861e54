"""Whom a row of a sheet is about, in the marks, the teams, the extensions or the times of handing in."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..files.sheets import Row, read_sheet
from ..host import MetrixError
from .names import canonical, spell
from .roster import PERSON, WANTED, Roster, Student, either, first_of, student_in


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


def rows_by_student(path: Path, roster: Roster, headings: Sequence[str],
                    is_wanted: Callable[[Row], bool] = bool) -> dict[Student, Row]:
    """Those that have something under one of these headings."""
    rows = read_sheet(path, {*PERSON, *headings}.__contains__, WANTED)
    if rows and not rows[0].cells.keys() & set(headings):
        raise MetrixError(f"{path} has no column called {' or '.join(headings[:2])}")
    found: dict[Student, Row] = {}
    for row in (row for row in rows if first_of(row, headings) and is_wanted(row)):
        if not (named := student_in(row)):
            if first_of(row, sorted(PERSON)):
                continue
            raise MetrixError(f"{row.where}: this row names no student; give {WANTED}")
        first = found.setdefault(meant_by_row(row.where, named, roster), row)
        if first_of(first, headings) != first_of(row, headings):
            raise MetrixError(f"{row.where}: {named.id} has another row, at {first.where}")
    return found
