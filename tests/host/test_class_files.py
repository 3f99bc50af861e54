"""What grade-class reads: submissions, rosters and marks. test_grade_class.py runs it whole."""

import datetime
import io
import re
import tarfile
from dataclasses import replace

import openpyxl
import pytest

from class_support import zipped
from metrixlib.files.dates import read_time
from metrixlib.files.sheets import read_sheet
from metrixlib.grading import rubric
from metrixlib.grading.results import Outcome, Results
from metrixlib.grading.rubric import Question
from metrixlib.host import MEGABYTE, TOP, MetrixError
from metrixlib.instructor.marks import read_marks
from metrixlib.instructor.owners import match_files
from metrixlib.instructor.roster import roster_in, roster_rows
from metrixlib.instructor.sandbox import Limits, Sandbox
from metrixlib.instructor.unpack import read_submission
from metrixlib.source.repository import write_files

COLLECTS = ["kern/**/*.c", "labs/0[1-4]-*/answers.md"]
WANTED = {"kern/main.c": b"int a;\nint b;\n", "arch/x86/cpu.h": b"\n", "labs/01-symlinks/answers.md": b"No"}
UNWANTED = {"Makefile": b"", "mk/kernel.mk": b"", "boot/kernel.ld": b"", "labs/01-symlinks/rubric.json": b"",
            "kern/._main.c": b"", "kern/.DS_Store": b"", "build/start/1/kern/old.c": b""}


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return data.getvalue()


def under(top, files=WANTED | UNWANTED):
    return {top + name: data for name, data in files.items()}


def read(folder, files):
    write_files(folder, files)
    return read_submission(folder / "ann", COLLECTS)


@pytest.mark.parametrize("files", [
    {"ann": zipped(under(""))}, {"ann": tarred(under("./"))}, under("ann/"), under("ann/my metrix/"),
    {"ann": zipped(under("metrix/") | under("__MACOSX/metrix/"))},
    {"ann": zipped({name.replace("/", "\\"): data.replace(b"\n", b"\r\n") for name, data in WANTED.items()})},
    {"ann/lab-1.tar.gz": tarred(under("metrix/")), "ann/._lab-1.tar.gz": b""},
    {"ann": zipped({"lab-1.zip": zipped(WANTED)})},
], ids=["zip", "tar", "checkout", "nested", "macos", "windows", "archive-in-folder", "zip-in-zip"])
def test_only_sources_are_taken_however_they_are_packed(tmp_path, files):
    assert read(tmp_path, files).files == WANTED


@pytest.mark.parametrize("files, reason", [
    ({"ann": b""}, "not a folder, zip or tar"), ({"ann": zipped(WANTED)[:-30]}, "cut short"),
    ({"ann": tarred(WANTED | {"kern/b.c": bytes(range(256)) * 999})[:-400]}, "damaged"),
    ({"ann/essay.pdf": b""}, "no kern/"),
    ({"ann/a.zip": b"", "ann/b.zip": b""}, "^a.zip: it is not a folder"),
    (under("ann/old/") | under("ann/new/") | {"ann/new/kern/main.c": b""}, "more than one tree"),
    ({"ann": zipped({"kern/big.c": bytes(5 * MEGABYTE)})}, "larger than 4 MB"),
    ({"ann": zipped({f"kern/{count}.c": b"" for count in range(2001)})}, "exceed 2000 files")])
def test_a_broken_submission_gets_a_reason(tmp_path, files, reason):
    with pytest.raises(MetrixError, match=reason):
        read(tmp_path, files)


def test_odd_names_and_links_are_not_followed(tmp_path):
    odd = {"kern/../../x.c": b"", "kern/$(date).c": b"", "kern/main copy.c": b""}
    submission = read(tmp_path / "zip", {"ann": zipped(WANTED | odd)})
    assert submission.files == WANTED and len(submission.notes) == len(odd)
    write_files(tmp_path, under("ann/"))
    (tmp_path / "ann/kern/link.c").symlink_to(TOP / "kern/fs/symlink.c")
    with pytest.raises(MetrixError, match="kern/link.c is a link"):
        read(tmp_path, {})


ROSTER = """ID,Name,Email
007,"Müller, Zoë",zoe@example.edu
12,Ann Lee,ann-lee@example.edu
1,Ann,ann@example.edu
"""
QUESTIONS = [Question("prediction", 5, "", ""), Question("cold-cost", 10, "", "")]


def sheet(folder, data):
    (folder / "sheet.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / "sheet.csv"


def read_roster(path):
    return roster_in(path, roster_rows(path))


@pytest.mark.parametrize("data", [
    ROSTER, ROSTER.encode("utf-8-sig"), ROSTER.encode("cp1252"), ROSTER.replace("\n", "\r"),
    ROSTER.replace(",", "\t").replace("\t ", ", ").encode("utf-16"),
    "sep=;\r\n" + ROSTER.replace(",", ";").replace("; ", ", "),
    "Operating systems,,\n,,\n" + ROSTER.replace("ID", " Student_ID ").replace("007", '"=""007"""'),
    ROSTER + "\nTotal,3,\n", ROSTER + "---,,\n"])
def test_a_roster_as_spreadsheets_save_it(tmp_path, data):
    students = read_roster(sheet(tmp_path, data)).students
    assert [(each.id, each.name) for each in students] == [
        ("007", "Müller, Zoë"), ("12", "Ann Lee"), ("1", "Ann")]


@pytest.mark.parametrize("data, complaint", [
    (b"PK\x03\x04", "save it as CSV or .xlsx"), ("7,Ann\n", "no line of headings"),
    ("id\n", "lists no students"),
    ("id,name\n7,A\n07,B\n", "csv:3: 07 is in the roster twice"), ("id\n1.23E+11\n", "rounded an id"),
    ("id,name\n7,Lee, Ann\n", "csv:2: there are more cells"), ('id,name\n7,"A\n8,B\n', "quotation mark"),
    ("name\nAnn Lee\nAnn Lee\n", "csv:3: Ann Lee is in the roster twice; if these are two students")])
def test_a_bad_roster_is_named(tmp_path, data, complaint):
    with pytest.raises(MetrixError, match=complaint):
        read_roster(sheet(tmp_path, data))


@pytest.mark.parametrize("file, ids", [
    ("7.zip", ["007"]), ("ZOE-lab1 (1).tar.gz", ["007"]), ("mullerzoe_4455_99_lab-1.zip", ["007"]),
    ("Zoe\u0308 Mu\u0308ller_3141_assignsubmission_file_", ["007"]), ("ann-lee", ["12"]), ("ann.zip", ["1"]),
    ("lab-1.zip", []), ("joanne.zip", []), ("ann and zoe.zip", ["1", "007"])])
def test_whose_a_file_is(tmp_path, file, ids):
    match = match_files([file], read_roster(sheet(tmp_path, ROSTER)))[file]
    assert {each.id for each in match.candidates} == set(ids) and match.certain == (len(ids) == 1)


def test_a_student_is_not_taken_for_a_summary(tmp_path):
    students = read_roster(sheet(tmp_path, "username\nsum\nTotal\n")).students
    assert [each.id for each in students] == ["sum"]


def marks(folder, text):
    students = read_roster(sheet(folder, ROSTER))
    return read_marks(sheet(folder, text), students, QUESTIONS)


def test_marks(tmp_path):
    text = "id;Prediction（5）;Cold cost\n7;4,5E+00;8/10\nann@example.edu;0;\nAverage;2,25;8\n"
    assert marks(tmp_path, text) == {"7": {"prediction": 4.5, "cold-cost": 8}, "1": {"prediction": 0}}


@pytest.mark.parametrize("rows, complaint", [
    ("7,6,1", "csv:2: prediction is `6`"), ("7,good,1", "from 0 to 5"), ("7,-1,1", "from 0 to 5"),
    ("99,1,1", "99 is no one"), ("7,1,1\nzoe,2,2", "has marks already"), (",1,1", "name no student")])
def test_bad_marks_are_named(tmp_path, rows, complaint):
    with pytest.raises(MetrixError, match=complaint):
        marks(tmp_path, f"id,prediction,cold-cost\n{rows}\n")


def workbook(**sheets):
    """A cell may be a pair of a value and its format. A sheet whose title starts with _ is hidden."""
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        (page := book.create_sheet(title)).sheet_state = "hidden" if title.startswith("_") else "visible"
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                content, shown = cell if isinstance(cell, tuple) else (cell, "General")
                page.cell(row, column, content).number_format = shown
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_a_workbook_is_read_as_its_csv_is(tmp_path):
    people = [["Operating systems"], [], ["ID", "Name", "Email"],
              [(7, "000"), "Müller, Zoë", "zoe@example.edu"],
              [12.0, "Ann Lee", "ann-lee@example.edu", None, "a note"], ["1", "Ann", "ann@example.edu"]]
    data = workbook(About=[["name"], ["Spring"]], Class=people, Copy=people, _Old=people[:4])
    assert read_roster(sheet(tmp_path, data)).students == read_roster(sheet(tmp_path, ROSTER)).students
    data = workbook(Marks=[["id", "Prediction (5)", "cold-cost"], [7, 4.5, 8], [1, 0]])
    assert marks(tmp_path, data) == {"7": {"prediction": 4.5, "cold-cost": 8}, "1": {"prediction": 0}}


def test_a_workbooks_long_numbers_and_dates_stay_whole(tmp_path):
    noon = datetime.datetime(2027, 3, 5, 12)
    data = workbook(A=[["id"], [123456789012], [(noon, "d/m/yy")], [(noon.date(), "d/m/yy")], [(0.5, "0%")],
                       [(noon.replace(hour=0), "d/m/yy h:mm")]])
    assert [row.cells["id"] for row in read_sheet(sheet(tmp_path, data), "id".__eq__, "")] == [
        "123456789012", "2027-03-05 12:00:00", "2027-03-05", "50%", "2027-03-05 00:00:00"]


@pytest.mark.parametrize("data, complaint", [
    (workbook(One=[["id"], [1]], Two=[["id"], [2]]), "the sheets One and Two could each be meant"),
    (workbook(One=[["id", "name"], [7, "A"], [7, "B"]]), "csv:One:3: 7 is in the roster twice"),
    (workbook(One=[["id"]]), "lists no students"), (workbook(One=[[1]]), "no line of headings"),
    (workbook(One=[["id"], [1]])[:-200], "cannot be read as a workbook"),
    (zipped({"xl/worksheets/sheet1.xml": bytes(65 * MEGABYTE)}), "unpacks to over 64 MB"),
    (b"\xd0\xcf\x11\xe0 old Excel", "save it as CSV or .xlsx")], ids=range(7))
def test_a_bad_workbook_is_named(tmp_path, data, complaint):
    with pytest.raises(MetrixError, match=complaint):
        read_roster(sheet(tmp_path, data))


@pytest.mark.parametrize("text", [
    "2027-03-15 22:59", "2027-03-15T22:59:59Z", "2027-03-15 22:59:01 UTC", "Monday, 15 March 2027, 10:59 PM",
    "15/3/2027 22:59", "3/15/27 10:59 pm", "15.03.2027 22:59", "2027-03-15 23:59 +01:00", "2027/03/15 22:59",
    "2027-03-15 23:59 UTC+1", "2027-03-15 Europe/Rome", "2027-03-15 +01:00",
    "2027-03-15 GMT+1", "2027-03-15 19:29 -0330",
    "March 15, 2027 18:59 America/New_York"])
def test_a_time_as_people_write_it(text):
    utc = datetime.timezone.utc
    assert read_time(text, "", utc, may_be_day=True) == datetime.datetime(2027, 3, 15, 22, 59, tzinfo=utc)


@pytest.mark.parametrize("text, complaint", [
    ("05/03/2027 12:00", "the day or the month may come first"), ("5 March 12:00", "lacks the year"),
    ("Friday noon", "Unknown string"), ("2027-03-05", "lacks the time of day"), ("2027-02-30 1:00", "day"),
    ("2027-03-05 12:00 CST", "CST may mean several zones"), ("2027-03-05 12:00 Mars/Tharsis", "Mars")])
def test_a_time_is_never_guessed(text, complaint):
    with pytest.raises(MetrixError, match=f"^here: .*{complaint}"):
        read_time(text, "here")


def test_gradescope_shows_nothing_of_a_private_test():
    tests = [rubric.Test("open", 100, "rule"), rubric.Test("secret", 60, "rule", private=True),
             rubric.Test("leaks", 8, "rule", deducts=True)]
    outcomes = [Outcome(tests[0], "ok", 1), Outcome(tests[1], "wrong", 0, "secret"),
                Outcome(tests[2], "wrong", 0, "in the test secret", quotes_private_test=True)]
    results = Results(replace(rubric.load(1), tests=tests), 1, tests, "make grade", outcomes).gradescope()
    shown = [results["output"], *(test for test in results["tests"] if test["visibility"] == "visible")]
    assert results["score"] == 57.5 and results["stdout_visibility"] == "hidden"
    assert "Public tests: 100/100" in shown[0] and len(shown) == 2
    assert not re.search("secret|Score|57", str(shown))


@pytest.mark.parametrize("minutes", ["1", "41", "ten"])
def test_a_time_limit_that_gradescope_cannot_have_is_refused(metrix, minutes):
    done = metrix("gradescope", "1", "--minutes", minutes)
    assert done.returncode == 2 and b"from 2 to 40" in done.stderr


LIMITS = Limits(cpu_seconds=1, memory=256, file=1, folder=2, host_seconds=60)


@pytest.mark.parametrize("script, complaint", [
    (f"cat '{TOP}/kern/fs/symlink.c'", "No such file"), ("touch /file", "Read-only"),
    ("head -c 2M /dev/zero >big", "File size limit"),
    ("dd if=/dev/zero of=/dev/null bs=300M count=1", "memory exhausted"),  # at once, or time runs out first
    ("sh -c 'while :; do :; done'; exit", "Killed")])
def test_the_sandbox_confines_and_limits(tmp_path, script, complaint):
    status, log = Sandbox().run(["sh", "-c", script], tmp_path, LIMITS)
    assert status != 0 and complaint in log


def test_the_sandbox_limits_the_whole_folder(tmp_path):
    script = "for n in 1 2 3; do head -c 1M /dev/urandom >$n; done; sleep 50"
    with pytest.raises(MetrixError, match="more than 2 MB"):
        Sandbox().run(["sh", "-c", script], tmp_path, LIMITS)
