"""The sheets of Canvas, Moodle and GitHub Classroom: what they say of a class, and how grades go in.

The rules are those of Canvas's lib/gradebook_importer.rb and Moodle's mod/assign/feedback/offline/.
"""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..files.sheets import Row, heading, tidy, words
from ..host import MetrixError
from ..labs import Lab
from .arrivals import Arrivals
from .book_edits import Verbatim, cell_text, sheet_bytes, value
from .gradebook import Cell
from .labels import CANVAS, MOODLE
from .lateness import LONGEST_EXTENSION, Deadline
from .names import canonical
from .roster import Student, first_of, student_in
from .teams import teams_in

CANVAS_ASSIGNMENT = re.compile(r"(.*) \(\d+\)")
CANVAS_SUM = re.compile(r"(Current|Final|Override) (Score|Points|Grade)")
# In the order that Canvas wants them.
CANVAS_IDENTITY = ("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID", "Integration ID",
                   "Root Account", "Section")
NOT_A_LAB = r"\b(pre|post)\W?lab|quiz|attendance"  # in the title of an assignment that goes with one
CANVAS_NO_GRADE = ("EX", "N/A")  # excused, and not set for this student
MOODLE_EXTENSION = re.compile(r"Extension granted until: (.*?)(?: - |$)")
OUR_COMMENT = re.compile(r"\[Automatic tests: .*\]")


@dataclass(frozen=True)
class Final:
    """A student's grade, after the late penalty."""

    points: float
    out_of: float
    comment: str


Finals = Mapping[str, Final]  # by the canonical form of a student's id


class NoSheet(MetrixError):
    """The sheet serves as a roster, but cannot be filled in."""


def points_in(text: str, where: str) -> float:
    points = value(re.sub(r"[.,](?=\d{3}[.,])", "", text))  # as in 1,000.00
    if not isinstance(points, float) or points < 0:
        raise NoSheet(f"{where}: the assignment's points are `{text}`, which is not a number")
    return points


def is_points_row(row: Row) -> bool:
    return heading(first_of(row, ("student", "lastname"))) == "pointspossible"


def kept(text: str) -> Cell:
    """A cell that goes back as it came. Only what may be a formula is guarded."""
    return Verbatim(text) if re.fullmatch(r"-[\d.,]*", text) else text


class ServiceSheet:
    """A roster that is no service's. It has nothing to add, and takes no grades."""

    service = ""
    numbers_students = False  # whether its ids are the service's own, which tell a marker nothing
    assignment = ""  # what the service calls this lab, if the sheet tells
    advice = ""  # for the one who imports it

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.by_student = {student: row for row in rows if (student := student_in(row))}

    def teams(self) -> dict[Student, str]:
        """Not those of any column called `group`, which may be a tutorial's."""
        return {}

    def repositories(self) -> dict[str, Student]:
        """By their names, with one of their owners."""
        return {}

    def give_times(self, arrivals: Arrivals) -> None:
        """If the sheet says when each student handed in."""

    def give_extensions(self, deadline: Deadline) -> None:
        """If it has any."""

    def flags(self, student: Student, is_on_time: bool) -> list[str]:
        """What else a marker should know of their submission."""
        return []

    def choose_column(self, lab: Lab, wanted: str) -> None:
        """Raises NoSheet if there is none that the grades can go in."""

    def fill(self, finals: Finals, full_marks: float) -> tuple[bytes, int]:
        """The sheet to import, and how many grades it got. `full_marks` is with the prose."""
        raise NotImplementedError

    def final_of(self, row: Row, finals: Finals) -> Final | None:
        return finals.get(canonical(student.id)) if (student := student_in(row)) else None


def scaled(final: Final, possible: float, full_marks: float) -> float:
    """A column that has room for the prose takes the points as they are, even before that is marked."""
    return round(final.points * (possible / final.out_of if possible not in (0, full_marks) else 1), 2)


class ClassroomGrades(ServiceSheet):
    """GitHub Classroom can export grades, but not import them."""

    def repositories(self) -> dict[str, Student]:
        return {row.cells["studentrepositoryname"]: student for student, row in self.by_student.items()}

    def teams(self) -> dict[Student, str]:
        return teams_in(self.by_student)

    def give_times(self, arrivals: Arrivals) -> None:
        arrivals.take({student: (row.cells["submissiontimestamp"], row.where)
                       for student, row in self.by_student.items()})


class CanvasGradebook(ServiceSheet):
    """Only the cells that we fill go back. Importing another would undo what was graded since the export."""

    service, numbers_students = CANVAS, True
    column: int | None = None  # None for a new one, about which Canvas asks on import
    title = possible = ""

    def choose_column(self, lab: Lab, wanted: str) -> None:
        titles = list(map(tidy, self.rows[0].titles))
        names = {index: match[1] for index, match in enumerate(map(CANVAS_ASSIGNMENT.fullmatch, titles))
                 if match and not CANVAS_SUM.search(match[1])}

        def having(pattern: str, but_not: str = "(?!)") -> list[int]:
            return [index for index, name in names.items()
                    if re.search(pattern, name, re.IGNORECASE)
                    and not re.search(but_not, name, re.IGNORECASE)]

        if wanted:
            found = [index for index in names if words(wanted) in (words(titles[index]), words(names[index]))]
            if len(found) != 1:
                raise MetrixError(f"--column must be one of: {', '.join(titles[index] for index in names)}")
        else:
            ours = rf"\blab[ _#-]*0*{lab.number}(?!\d)"
            topic = "|".join(r"\W*".join(words(each)) for each in (lab.title, lab.folder.partition("-")[2]))
            found = having(rf"^{ours}$", NOT_A_LAB) or having(rf"{ours}\s*($|[:(–—-])", NOT_A_LAB) \
                or having(rf"\b({topic})\b", rf"{NOT_A_LAB}|(?!{ours})\blab\W*\d")
            doubtful = found or having(ours)
            if doubtful and len(found) != 1:
                raise NoSheet(f"say by --column which it is: {', '.join(titles[each] for each in doubtful)}")
        self.column = found[0] if found else None
        self.title = titles[found[0]] if found else f"Lab {lab.number}"
        self.assignment = names[found[0]] if found else ""
        self.advice = f"They are in the {'column' if found else 'new column'} `{self.title}`."
        for row in filter(is_points_row, self.rows):
            if possible := self.old_cell(row):
                points_in(possible, row.where)
            self.possible = possible

    def old_cell(self, row: Row) -> str:
        return "" if self.column is None else tidy(row.saved[self.column])

    def fill(self, finals: Finals, full_marks: float) -> tuple[bytes, int]:
        identity = [title for title in CANVAS_IDENTITY if self.rows[0].has(title) or title == "Section"]
        possible = self.possible if self.column is not None \
            else cell_text(max((each.out_of for each in finals.values()), default=full_marks))
        lines: list[list[Cell]] = [[*identity, self.title],
                                   ["    Points Possible", *[""] * (len(identity) - 1), possible]]
        for row in self.by_student.values():
            if (final := self.final_of(row, finals)) and self.old_cell(row).upper() not in CANVAS_NO_GRADE:
                lines.append([*map(row.under, identity),
                              scaled(final, points_in(possible or "0", row.where), full_marks)])
        # Canvas knows `LastName` only if no byte-order mark precedes it.
        return sheet_bytes(lines, "utf-8-sig" if identity[0] == "Student" else "utf-8"), len(lines) - 2


class MoodleWorksheet(ServiceSheet):
    """It shows comments as plain text, and imports them as HTML, which would spoil those of a teacher."""

    service, numbers_students = MOODLE, True
    advice = ("Import it before the feedback. Moodle skips whoever it has changed since the worksheet was "
              "made, unless you allow that.")

    def flags(self, student: Student, is_on_time: bool) -> list[str]:
        status = self.by_student[student].cells.get("status", "") if student in self.by_student else ""
        # This shows a mistake in --due, or in its zone.
        disagrees = is_on_time and bool(re.search(r"(min|hour|day)s? late\b", status))
        return ["draft: Moodle has it as not submitted"] * status.startswith("Draft") \
            + ["late: so Moodle says, but not by --due and --extensions"] * disagrees

    def teams(self) -> dict[Student, str]:
        """It has the column `Group` only if the assignment is for teams."""
        return teams_in(self.by_student)

    def give_times(self, arrivals: Arrivals) -> None:
        arrivals.take({student: (row.under("Last modified (submission)"), row.where)
                       for student, row in self.by_student.items()})

    def give_extensions(self, deadline: Deadline) -> None:
        """An override shows as a due date that is later than the class's, or as none."""
        dues = {student.id: deadline.read(text, row.where) if (text := row.cells["duedate"].strip("'-"))
                else deadline.due + LONGEST_EXTENSION
                for student, row in self.by_student.items() if "duedate" in row.cells}
        usual = deadline.due if deadline.due in dues.values() else min(dues.values(), default=deadline.due)
        deadline.extensions |= {id: due for id, due in dues.items() if due > usual}
        for student, row in self.by_student.items():
            if granted := MOODLE_EXTENSION.search(row.cells.get("status", "")):
                deadline.extensions[student.id] = deadline.read(granted[1], row.where)

    def choose_column(self, lab: Lab, wanted: str) -> None:
        if "maximumgrade" not in self.rows[0].cells:
            raise NoSheet("the assignment is graded on a scale; give it points, and get a new worksheet")
        for row in self.by_student.values():
            points_in(row.cells["maximumgrade"], row.where)

    def fill(self, finals: Finals, full_marks: float) -> tuple[bytes, int]:
        comments = [row.cells.get("feedbackcomments", "") for row in self.rows]
        has_theirs = not all(map(OUR_COMMENT.fullmatch, filter(None, comments)))
        titles = {index: tidy(title) for index, title in enumerate(self.rows[0].titles)
                  if not (has_theirs and heading(title) == "feedbackcomments")}
        lines: list[list[Cell]] = [list(titles.values())]
        count = 0
        for row in self.by_student.values():
            new: dict[str, Cell] = {}
            comment = row.cells.get("feedbackcomments", "")
            if (final := self.final_of(row, finals)) and row.cells.get("gradecanbechanged") != "No":
                possible = points_in(row.cells["maximumgrade"], row.where)
                # Moodle skips a grade that is above the maximum.
                new["grade"] = min(scaled(final, possible, full_marks), possible)
                comment = f"[Automatic tests: {final.comment}]"
                count += 1
            new["feedbackcomments"] = html.escape(comment)
            lines.append([new.get(heading(title), kept(row.saved[index])) for index, title in titles.items()])
        return sheet_bytes(lines), count


def recognise(rows: Sequence[Row]) -> ServiceSheet:
    headings = set(rows[0].cells)
    if "id" in headings and {"student", "lastname"} & headings \
            and ("sisloginid" in headings or any(map(is_points_row, rows))):
        return CanvasGradebook(rows)
    if {"identifier", "grade"} <= headings and {"maximumgrade", "scale"} & headings:
        return MoodleWorksheet(rows)
    if {"studentrepositoryname", "submissiontimestamp"} <= headings:
        return ClassroomGrades(rows)
    return ServiceSheet(rows)
