"""Who is in the class, and whom a name or an id may mean."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files.sheets import Row, heading, read_sheet
from ..host import MetrixError
from .names import Words, canonical, fits, letters, spell

# Headings, as sheets.heading() gives them. The first of IDS that a row fills in names its student.
IDS = ("id", "studentid", "sid", "studentnumber", "studentno", "idnumber", "orgdefinedid", "sisuserid",
       "userid", "username", "login", "sisloginid", "netid", "identifier", "githubusername", "github",
       "email", "emailaddress", "rosteridentifier", "canvasuserid", "loginid")
NAMES = ("name", "fullname", "studentname", "student")
FIRST_NAMES = ("firstname", "givenname", "first")
LAST_NAMES = ("lastname", "surname", "familyname", "last")
PERSON = {*IDS, *NAMES, *FIRST_NAMES, *LAST_NAMES}
WANTED = "a column called id, username, email or name"

# Rows that a spreadsheet's owner, or Canvas, adds. In lower case, these are usernames.
SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "mean", "median", "pointspossible"}
# The Identifier in Moodle's grading worksheet. A student has another number in each assignment.
PARTICIPANT = re.compile(r"participant ?(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Student:
    id: str
    name: str = ""
    ids: tuple[str, ...] = ()  # every one that the roster gives; none if it gives only a name

    @property
    def participant(self) -> str:
        return next((match[1] for match in map(PARTICIPANT.fullmatch, self.ids) if match), "")

    @property
    def usernames(self) -> set[str]:
        """The ids, and what precedes the @ in an address."""
        return {form for each in self.ids for form in (each, each.partition("@")[0])} - {""}

    @property
    def name_words(self) -> set[str]:
        return set(map(letters, spell(self.name)))


class Roster:
    """The students, indexed by the letters of their ids and names."""

    def __init__(self, students: Iterable[Student]) -> None:
        self.students = list(students)
        self.by_first_id = {canonical(student.id): student for student in self.students}
        self.by_id = defaultdict[str, set[Student]](set)
        self.by_name_word = defaultdict[str, set[Student]](set)
        self.id_spellings = defaultdict[str, list[tuple[Words, Student]]](list)
        self.name_spellings = defaultdict[str, list[tuple[Words, Student]]](list)
        for student in self.students:
            for each in map(canonical, student.usernames):
                self.by_id[each].add(student)
                self.id_spellings[letters(*spell(each))].append((spell(each), student))
            for word in student.name_words:
                self.by_name_word[word].add(student)
            name = spell(student.name)
            for turned in (name[index:] + name[:index] for index in range(len(name))):
                self.name_spellings[letters(*turned)].append((turned, student))

    def with_id(self, text: str) -> set[Student]:
        return set(self.by_id.get(canonical(text), ()))

    def with_name_word(self, word: str) -> set[Student]:
        return set(self.by_name_word.get(letters(word), ()))

    def with_id_like(self, words: Words) -> set[Student]:
        found = self.id_spellings.get(letters(*words), ())
        return {student for listed, student in found if fits(words, listed)}

    def named(self, words: Words) -> set[Student]:
        """With the surname first or last. `José` is not Jose if there is a José; but `Jose` may be either."""
        found = [each for each in self.name_spellings.get(letters(*words), ()) if fits(words, each[0])]
        accented = letters(*words) != "".join(words)
        exact = {student for listed, student in found if accented and "".join(listed) == "".join(words)}
        return exact or {student for _, student in found}


def either(students: Iterable[Student]) -> str:
    return " or ".join(sorted(student.id for student in students))


def first_of(row: Row, headings: Sequence[str]) -> str:
    return next(filter(None, map(row.cells.get, headings)), "")


def student_in(row: Row) -> Student | None:
    """None for a row that is about no one."""
    name = first_of(row, NAMES) or f"{first_of(row, FIRST_NAMES)} {first_of(row, LAST_NAMES)}".strip()
    ids = tuple(filter(spell, filter(None, map(row.cells.get, IDS))))
    labels = [each for each in (*ids, name) if re.search(r"[^\W\d]", each)]
    if not (ids or name) or len(labels) == 1 and not labels[0].islower() and heading(labels[0]) in SUMMARIES:
        return None
    for each in ids:
        if re.fullmatch(r"\d[.,]\d+E\+\d+", each, re.IGNORECASE):
            raise MetrixError(f"{row.where}: the spreadsheet rounded an id to {each}; save ids as text")
    return Student(ids[0] if ids else name, name, ids)


def roster_rows(path: Path) -> list[Row]:
    return read_sheet(path, PERSON.__contains__, WANTED)


def roster_in(path: Path, rows: Sequence[Row]) -> Roster:
    students: dict[str, Student] = {}
    for row in rows:
        if not (student := student_in(row)):
            continue
        if not student.ids and canonical(student.id) in students:
            raise MetrixError(f"{row.where}: {student.id} is in the roster twice; if these are two students, "
                              "add a column called id")
        if students.setdefault(canonical(student.id), student) != student:
            raise MetrixError(f"{row.where}: {student.id} is in the roster twice")
    if not students:
        raise MetrixError(f"{path} lists no students")
    return Roster(students.values())
