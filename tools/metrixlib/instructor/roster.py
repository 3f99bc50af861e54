"""Who is in the class, whose each file is, and the marks that a person gave for the prose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..grading.rubric import Question
from ..host import MetrixError
from ..sheets import Row, heading, read_sheet, words
from .unpack import ARCHIVE

# Headings, as sheets.heading() gives them. The first of IDS that a row fills in names its student.
IDS = ("id", "studentid", "sid", "studentnumber", "studentno", "idnumber", "orgdefinedid", "sisuserid",
       "userid", "username", "login", "sisloginid", "netid", "identifier", "githubusername", "github",
       "email", "emailaddress")
NAMES = ("name", "fullname", "studentname", "student")
FIRST_NAMES = ("firstname", "givenname", "first")
LAST_NAMES = ("lastname", "surname", "familyname", "last")
COMMENTS = ("comment", "comments", "feedback")
PERSON = {*IDS, *NAMES, *FIRST_NAMES, *LAST_NAMES}
WANTED = "a column called id, username, email or name"

# Rows that a spreadsheet's owner, or Canvas, adds. In lower case, these are usernames.
SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "mean", "median", "pointspossible"}
# What a file's name says that is not about its owner: the lab, a browser's "(1)", and Moodle's ending.
NOISE = re.compile(r"(?<![a-z])lab[ _-]?\d\d?(?!\d)|\(\d+\)|_\d+_assignsubmission.*", re.IGNORECASE)


def key(text: str) -> str:
    """A spreadsheet drops a number's leading zeros, and may give it a point."""
    joined = "".join(words(re.sub(r"^(\d+)[.,]0+$", r"\1", text)))
    return joined.lstrip("0") or joined if joined.isdigit() else joined


def first_of(row: Row, headings: Sequence[str]) -> str:
    return next(filter(None, map(row.cells.get, headings)), "")


@dataclass
class Student:
    id: str
    name: str = ""
    ids: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    marks: dict[str, float] = field(default_factory=dict)
    comment: str = ""


def student_in(row: Row) -> Student | None:
    """None for a row that is about no one."""
    name = first_of(row, NAMES) or f"{first_of(row, FIRST_NAMES)} {first_of(row, LAST_NAMES)}".strip()
    ids = list(filter(None, map(row.cells.get, IDS)))
    labels = [each for each in (*ids, name) if re.search(r"[^\W\d]", each)]
    if not (ids or name) or len(labels) == 1 and not labels[0].islower() and heading(labels[0]) in SUMMARIES:
        return None
    for each in ids:
        if re.fullmatch(r"\d[.,]\d+E\+\d+", each, re.IGNORECASE):
            raise MetrixError(f"{row.where}: the spreadsheet rounded an id to {each}; save ids as text")
    parts = words(name)
    turned = {"".join(parts[index:] + parts[:index]) for index in range(len(parts))}
    return Student((ids or [name])[0], name,
                   {key(form) for each in ids for form in (each, each.partition("@")[0])} - {""}, turned)


def read_roster(path: Path) -> list[Student]:
    students: dict[str, Student] = {}
    for row in read_sheet(path, PERSON.__contains__, WANTED):
        if student := student_in(row):
            if students.setdefault(key(student.id), student) != student:
                raise MetrixError(f"{row.where}: {student.id} is in the roster twice")
    if not students:
        raise MetrixError(f"{path} lists no students")
    return list(students.values())


def stem(file: str) -> str:
    """What names the student when there is no roster."""
    name = ARCHIVE.sub("", file)
    return NOISE.sub("", name).strip(" _-.") or "".join(words(name)) or file


def roster_from_files(files: Sequence[str]) -> list[Student]:
    return list({key(name): Student(name, "", {key(name)}) for name in map(stem, reversed(files))}.values())


def owners(file: str, students: Sequence[Student]) -> list[Student]:
    """Those whose id or name is some of the words of a file's name. `ann-lee` is not also `ann`'s."""
    parts = words(stem(file))
    spans = {(start, end): key("".join(parts[start:end]))
             for start in range(len(parts)) for end in range(start + 1, len(parts) + 1)}
    found = [(span, student) for span, text in spans.items() for student in students
             if text in student.ids or text in student.names]
    longest = [(span, student) for span, student in found if not any(
        other != span and other[0] <= span[0] and span[1] <= other[1] for other, _ in found)]
    by_id = [student for span, student in longest if spans[span] in student.ids]
    # An id settles which of two namesakes it is.
    return list({student.id: student for span, student in longest
                 if student in by_id or not any(spans[span] in other.names for other in by_id)}.values())


def read_mark(row: Row, question: Question) -> float | None:
    text = row.cells[heading(question.name)]
    if text in ("", "-"):
        return None
    match = re.fullmatch(rf"\+?((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]\d+)?)(?: ?/ ?{question.points:g})?", text)
    if not match or (mark := float(match[1].replace(",", "."))) > question.points:
        raise MetrixError(f"{row.where}: {question.name} is `{text}`; give a number from 0 to "
                          f"{question.points:g}, or leave it empty")
    return mark


def read_marks(path: Path, students: Sequence[Student], questions: Sequence[Question]) -> None:
    """Gives the students their marks and comments."""
    columns = {heading(question.name): question for question in questions}
    seen: dict[str, str] = {}
    for row in read_sheet(path, {*PERSON, *COMMENTS, *columns}.__contains__, WANTED):
        if absent := [question.name for name, question in columns.items() if name not in row.cells]:
            raise MetrixError(f"{path} has no column for {', '.join(absent)}")
        if not (marked := student_in(row)):
            if not first_of(row, sorted(PERSON)) and first_of(row, list(columns)):
                raise MetrixError(f"{row.where}: these marks name no student; give {WANTED}")
            continue
        found = [each for each in students if key(each.id) == key(marked.id)] \
            or [each for each in students if each.ids & marked.ids] \
            or [each for each in students if not marked.ids and (each.names | each.ids) & marked.names]
        if len(found) != 1:
            raise MetrixError(f"{row.where}: {marked.id} is {'more than one student' if found else 'no one'} "
                              "in this class")
        if seen.setdefault(found[0].id, row.where) != row.where:
            raise MetrixError(f"{row.where}: {marked.id} has marks already, at {seen[found[0].id]}")
        found[0].marks = {question.name: mark for question in questions
                          if (mark := read_mark(row, question)) is not None}
        found[0].comment = first_of(row, COMMENTS)
