"""The downloads and sheets of Canvas, Moodle and GitHub Classroom, laid out as their source lays them out."""

import csv
import io
import re
import zipfile
from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    number: int
    first: str
    last: str
    login: str

    @property
    def name(self):
        return f"{self.first} {self.last}"

    def on_canvas(self, file="lab-1.zip", late=False, attachment=0, team=""):
        who = re.sub(r"\W", "", (team or self.last + self.first).lower())
        return f"{who}{'_LATE' * late}_{self.number}_{attachment or 90_000 + self.number}_{file}"

    def on_moodle(self, plugin="file"):
        return f"{self.name}_{self.number}_assignsubmission_{plugin}"


def csv_bytes(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def csv_rows(path):
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


class Unflagged(zipfile.ZipInfo):
    """As Ruby's library writes a name: in UTF-8, without the flag that says so."""

    def _encodeFilenameFlags(self):
        return self.filename.encode(), self.flag_bits


def download(files, entry=zipfile.ZipInfo, times=None):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, contents in files.items():
            archive.writestr(entry(name, (times or {}).get(name, (2027, 4, 1, 0, 0, 0))), contents)
    return data.getvalue()


def canvas_gradebook(people, assignments=(("Quiz 1 (70)", "10.00"), ("Lab 1 (71)", "100.00")), cells=None):
    """`cells` has the last assignment's grades so far. The others' are all 7."""
    titles, points = zip(*assignments)
    rows = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles, "Labs Current Score",
             "Current Score (2027)"],
            [*[""] * 5, *["Manual Posting"] * len(titles), "", ""],
            ["    Points Possible", *[""] * 4, *points, "(read only)", "(read only)"]]
    return rows + [[f"{each.last}, {each.first}", str(each.number), f"00{each.number}7", each.login, "OS 1",
                    *["7.00"] * (len(titles) - 1), (cells or {}).get(each, ""), "70.00", "70.00"]
                   for each in people]


def moodle_worksheet(people, cells=None, **for_all):
    """`cells` has, for each person, those that differ from the usual. Titles have _ for a space."""
    rows = []
    for each in people:
        row = {"Identifier": f"Participant {each.number}", "Full name": each.name,
               "Email address": f"{each.login}@example.edu", "Status": "Submitted for grading", "Grade": "",
               "Maximum Grade": "100.00", "Grade can be changed": "Yes",
               "Last modified (submission)": "Friday, 5 March 2027, 9:00 AM", "Last modified (grade)": "-",
               "Feedback comments": ""}
        rows.append(row | {title.replace("_", " "): cell for title, cell in for_all.items()}
                    | (cells or {}).get(each, {}))
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def classroom_grades(people, times, teams=None):
    rows = [["assignment_name", "assignment_url", "starter_code_url", "github_username", "roster_identifier",
             "student_repository_name", "student_repository_url", "submission_timestamp", "points_awarded",
             "points_available", *["group_name"] * bool(teams)]]
    return rows + [["Week 4", "", "", each.login, each.name, f"week-4-{each.login}", "", times.get(each, ""),
                    "0", "0", *([teams[each]] if teams else [])] for each in people]
