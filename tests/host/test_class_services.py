"""grade-class between a service's download and the files that go back to that service."""

import html
import io
import random
import re
import tarfile
import zipfile

import pytest

import class_support
from class_support import (ANN, ANSWERS, FULL_MARKS, PEOPLE, QUESTIONS, RAM, SOURCE, WEI, ZOE,  # noqa: F401
                           course_fixture, lab_zip, work, zipped)
from made_up_services import (Person, Unflagged, canvas_gradebook, classroom_grades, csv_bytes, csv_rows,
                              moodle_worksheet)
from metrixlib.host import MEGABYTE, MetrixError
from metrixlib.instructor import archives
from metrixlib.instructor.download import open_download
from metrixlib.instructor.session import Progress
from metrixlib.source.repository import write_files

ON_CANVAS = {ANN.on_canvas(): lab_zip(80), WEI.on_canvas(): lab_zip(55),
             ZOE.on_canvas(late=True): lab_zip(10)}
ON_MOODLE = {f"{each.on_moodle()}/lab-1.zip": lab_zip(score) for each, score in zip(PEOPLE, (80, 55, 10))}


def column(course, name="canvas-import.csv"):
    return [row[-1] for row in csv_rows(course.grades / name)]


def worksheet(course):
    titles, *rows = csv_rows(course.grades / "moodle-import.csv")
    return [dict(zip(titles, row, strict=True)) for row in rows]


def test_canvas_gets_only_the_cells_that_we_fill(course):
    sheet = canvas_gradebook(PEOPLE, cells={ANN: "12.00", ZOE: "EX", RAM: "33.00"})
    course.download(ON_CANVAS, sheet, entry=Unflagged)
    rows = course.run()
    assert csv_rows(course.grades / "canvas-import.csv") == [
        [*sheet[0][:5], "Lab 1 (71)"], [*sheet[2][:5], "100.00"], [*sheet[3][:5], "80"],
        [*sheet[4][:5], "55"]]
    assert [row["feedback"] for row in rows.values()] == [
        f"feedback/{name}.txt" for name in ("4401-lee-ann", "4402-王-伟", "4403-muller-zoe", "4404-शर्मा-राम")]


def test_canvas_gets_feedback_of_the_name_and_the_kind_that_it_gave(course):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo(SOURCE)).size = len(work(5)[SOURCE])
        archive.addfile(member, io.BytesIO(work(5)[SOURCE]))
    files = ON_CANVAS | {RAM.on_canvas("a.tar.gz"): tar.getvalue(),
                         "LATE_anon_x7Qz2_77_lab-1.zip": lab_zip(1)}
    course.download(files, canvas_gradebook(PEOPLE), entry=Unflagged)
    course.append(course.run()["4402"]["feedback"], "See me.\n")
    course.run()
    assert (back := course.feedback_zip()).keys() == files.keys()
    text = zipfile.ZipFile(io.BytesIO(back[WEI.on_canvas()])).read("feedback.txt").decode()
    assert text.startswith("王, 伟 (4402)\n") and text.endswith("Score: 55/100\nSee me.\n")
    with tarfile.open(fileobj=io.BytesIO(back[RAM.on_canvas("a.tar.gz")]), mode="r:gz") as archive:
        assert b"Score: 5/100" in archive.extractfile("feedback.txt").read()


@pytest.mark.parametrize("possible, unmarked, marked", [
    ("20.00", ["16", "11"], "14"), ("120,00", ["80", "55"], "84"), ("", ["80", "55"], "84")])
def test_a_grade_is_a_share_of_the_columns_points_and_waits_once_marking_has_begun(course, possible, unmarked,
                                                                                   marked):
    assert FULL_MARKS == 120 and len(QUESTIONS) == 4
    course.download(ON_CANVAS, canvas_gradebook(PEOPLE, [("Lab 1 (71)", possible)]))
    course.run()
    assert column(course)[1:4] == [possible, *unmarked]
    course.run("--marks", course.mark(course.top / "marks.csv", ("alee", 1, "")))
    assert column(course)[2:] == [marked]


def test_what_is_typed_over_the_gradebook_reaches_the_service(course):
    course.download(ON_CANVAS, canvas_gradebook(PEOPLE))
    typed = {"4401": {"score": "90"}, "4404": {"total": "60"}}
    course.save_rows([row | typed.get(id, {}) for id, row in course.run().items()])
    course.run()
    assert column(course)[2:] == ["90", "55", "10", "60"]


@pytest.mark.parametrize("titles, options, chosen", [
    (["Lab 10 (1)", "Lab 1: links (2)", "Lab 2 (3)"], [], "Lab 1: links (2)"),
    (["Lab 1 report (1)", "lab01 (2)"], [], "lab01 (2)"),
    (["Quiz 1 (1)", "Symlinks (2)"], [], "Symlinks (2)"),
    (["Lab 2: caching symlinks (1)"], [], "Lab 1"),
    (["Lab 1 (1)", "Essay (2)"], ["--column=essay"], "Essay (2)"),
    (["OS Lab 1 (1)", "Pre-lab 1 (2)"], [], "OS Lab 1 (1)"),
    (["Lab 1 symbolic links (1)"], [], "Lab 1 symbolic links (1)"),
    (["Lab 1 Quiz (1)"], [], None), (["Lab 1: code (1)", "Lab 1: report (2)"], [], None)])
def test_no_other_assignments_column_is_taken(course, capsys, titles, options, chosen):
    course.download(ON_CANVAS, canvas_gradebook(PEOPLE, [(title, "100") for title in titles]))
    assert course.run(*options)["4401"]["score"] == "80"
    if chosen:
        assert column(course)[:3] == [chosen, "100", "80"]
    else:
        assert f"--column which it is: {', '.join(titles)}" in capsys.readouterr().out
        assert not (course.grades / "canvas-import.csv").exists()
    with pytest.raises(MetrixError, match="--column must be one of"):
        course.run("--column=Current Score")


def test_canvas_with_names_apart_and_a_rearranged_sheet(course):
    sheet = [["LastName", "FirstName", "ID", "SIS Login ID", "Section", "Lab 1 (71)"],
             ["    Points Possible", "", "", "", "", "50,00"], ["Lee", "=Ann", "4401", "alee", "OS", ""]]
    course.download({WEI.on_canvas(): lab_zip(1), ANN.on_canvas(): lab_zip(81)}, sheet)
    (course.top / "roster.csv").write_bytes(csv_bytes([row[::-1] for row in sheet], ";"))
    course.run()
    assert course.read("canvas-import.csv").splitlines() == [
        ",".join(sheet[0]), '    Points Possible,,,,,"50,00"', "Lee,'=Ann,4401,alee,OS,40.5"]


def test_moodle_gets_its_worksheet_with_only_grades_and_comments_changed(course):
    cells = {WEI: {"Status": "Draft (not submitted)"}, ZOE: {"Grade can be changed": "No"},
             RAM: {"Grade": "3.00"}}
    course.download(ON_MOODLE, sheet := moodle_worksheet(PEOPLE, cells, Maximum_Grade="60.00"))
    marks = course.mark(course.top / "marks.csv", ("alee", 1, "Use <b> & more"), ("伟 王", 0, ""),
                        ("zmuller", 0, ""))
    assert course.run("--marks", marks)["Participant 4402"]["flags"].startswith("draft")
    rows, given = worksheet(course), [dict(zip(sheet[0], row)) for row in sheet[1:]]
    assert [row["Grade"] for row in rows] == ["42", "27.5", "", "3.00"] and rows[2:] == given[2:]
    assert rows[0] | {"Grade": "", "Feedback comments": ""} == given[0]
    assert re.fullmatch(r"\[Automatic tests: 80/100; .*; Use &lt;b&gt; &amp; more\]",
                        rows[0]["Feedback comments"])
    assert list(course.feedback_zip()) == sorted(f"{each.on_moodle()}_feedback.txt" for each in PEOPLE[:3])

    # Its next worksheet has our comments, as plain text. One that a teacher has added to must stay as it is.
    again = [list(map(html.unescape, row)) for row in csv_rows(course.grades / "moodle-import.csv")]
    course.run("--roster", course.sheet("again.csv", again))
    assert worksheet(course) == rows
    again[1][-1] += " See me."
    course.run("--roster", course.sheet("again.csv", again))
    assert csv_rows(course.grades / "moodle-import.csv") == [row[:-1] for row in again]


@pytest.mark.parametrize("files, sheet, complaint", [
    (ON_CANVAS, [["id"], ["alee"]], "No sheet for Canvas: give the gradebook's export"),
    (ON_MOODLE, moodle_worksheet(PEOPLE, Maximum_Grade="###"), "csv:2: the assignment's points are `###`"),
    (ON_CANVAS, canvas_gradebook(PEOPLE, [("Lab 1 (7)", "ten")]), "csv:3: the assignment's points are `ten`"),
    (ON_MOODLE, None, "No sheet for Moodle: give this assignment's grading worksheet"),
    (ON_MOODLE, moodle_worksheet([Person(9, "Ann", "Lee", "alee")]),
     "give this assignment's grading worksheet"),
    (ON_MOODLE, [["Identifier", "Full name", "Grade", "Scale"], ["Participant 4401", "Ann Lee", "", "A\nB"]],
     "No sheet for Moodle: the assignment is graded on a scale")])
def test_the_user_is_told_why_there_is_no_sheet(course, capsys, files, sheet, complaint):
    course.download(files, sheet)
    course.run()
    assert complaint in capsys.readouterr().out and not list(course.grades.glob("*-import.csv"))


BLANK = zipped(work(80) | {ANSWERS: class_support.kit().public[ANSWERS]})
ATTEMPT = "Lab 1_alee_attempt_2027-03-05-09-00-00"


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("files", [
    {ANN.on_canvas(): BLANK, ANN.on_canvas("answers-1.md", attachment=99_999): b"Beside"},
    {f"{ANN.on_moodle()}_lab-1.zip": BLANK, f"{ANN.on_moodle()}_answers.md": b"Beside"},
    {f"{ANN.on_moodle()}_/lab-1.zip": BLANK, f"{ANN.on_moodle()}_/answers.md": b"Beside",
     f"{ANN.on_moodle('onlinetext')}_/onlinetext.html": b"Hello"},
    {f"{ATTEMPT}_lab-1.zip": BLANK, f"{ATTEMPT}_answers.md": b"Beside", f"{ATTEMPT}.txt": b"Receipt"},
    {f"week-4-submissions/lab-1-alee/{name}": data for name, data in work(80, "Beside").items()}
    | {"week-4-submissions/lab-1-alee/.git/HEAD": b"", "__MACOSX/week-4-submissions/._a": b""}],
    ids=["canvas", "moodle-flat", "moodle-folders", "blackboard", "classroom"])
def test_all_that_a_student_uploaded_is_one_submission(course, files, is_zip):
    course.download(files) if is_zip else write_files(course.folder, files)
    course.enrol("id,name\nalee,Ann Lee\n")
    assert [(row["score"], row["flags"]) for row in course.run().values()] == [("80", "")]
    assert course.read("prose/alee/answers.md") == "Beside"


def test_an_archive_for_another_lab_or_of_answers_alone_does_not_displace_the_work(course):
    files = {"lab-1.zip": lab_zip(74), "lab-2.zip": lab_zip(0, lab=2),
             "a.zip": zipped({"answers.md": b"Apart"})}
    course.download({ANN.on_canvas(name, attachment=number): data
                     for number, (name, data) in enumerate(files.items(), 500)},
                    canvas_gradebook(PEOPLE, [("Lab 1 (7)", "1,000.00")]))
    course.run()
    assert column(course)[2:] == ["740"] and course.read("prose/4401-lee-ann/other-answers.md") == "Apart"


def test_classrooms_repositories_and_its_sheet_of_grades(course):
    files = {f"clones/week-4-{each.login}/{name}": data
             for each, score in ((ANN, 80), (WEI, 55)) for name, data in work(score).items()}
    course.download(files, classroom_grades(PEOPLE, {}))
    assert [row["score"] for row in course.run().values()] == ["80", "55", "", ""]
    assert list(course.feedback_zip()) == ["alee.txt", "wwang.txt"]


def test_a_damaged_or_huge_file_costs_no_one_else_anything(course, monkeypatch):
    monkeypatch.setattr(archives, "LARGEST_PACKED", MEGABYTE)
    others = [Person(number, "A", last, last) for number, last in enumerate(["Bo", "Cy", "Di"], 5000)]
    files = {ANN.on_canvas(): lab_zip(80), WEI.on_canvas(): lab_zip(55)[:-40], ZOE.on_canvas(): lab_zip(10),
             RAM.on_canvas(): bytes(2 * MEGABYTE), others[0].on_canvas("essay.pdf"): b"%PDF",
             others[1].on_canvas(): b"",
             others[2].on_canvas(): zipped(work(7) | {"submission.json": b'{"lab": 1e999}'})}
    course.download(files, canvas_gradebook(PEOPLE + others))
    data = bytearray(course.folder.read_bytes())
    data[data.index(lab_zip(10)) + 50] ^= 1
    course.folder.write_bytes(data)
    rows = list(course.run().values())
    assert [row["score"] for row in rows] == ["80", *[""] * 5, "7"] and column(course)[2:] == ["80", "7"]
    for row, cause in zip(rows[1:],
                          ["cut short", "Bad CRC", "larger than 1 MB", "no kern/", "not a folder, zip"]):
        assert row["flags"].startswith("not graded: ") and cause in row["flags"], row


def test_any_damage_gives_a_reason(tmp_path):
    generator, whole, outcomes = random.Random(1), zipped({"a.zip": lab_zip(1),
                                                           "b/kern/a.c": b"int a;"}), set()
    for _ in range(600):
        data = bytearray(whole)
        for _ in range(generator.randint(1, 4)):
            data[generator.randrange(len(data))] = generator.choice([0, 255, generator.randrange(256)])
        (tmp_path / "all.zip").write_bytes(data)
        try:
            with open_download(tmp_path / "all.zip") as uploads:
                outcomes |= {bool(upload.read([]).files) for upload in uploads}
        except MetrixError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize("data, complaint", [
    (zipped(ON_CANVAS)[:-60], "its download was cut short"), (lab_zip(1), "one zip, tar or folder for each"),
    (zipped({}), "one zip, tar or folder for each")], ids=range(3))
def test_a_download_that_is_none_is_refused(course, data, complaint):
    course.download({})
    course.folder.write_bytes(data)
    with pytest.raises(MetrixError, match=complaint):
        course.run()
    assert not course.grades.exists()


def test_the_next_labs_download_does_not_replace_this_labs_grades(course):
    course.download({"ann.zip": lab_zip(80)})
    before = course.run(lab=())
    course.download({"ann.zip": lab_zip(5, lab=2)})
    with pytest.raises(MetrixError, match="holds the grades of lab 1; give another --output"):
        course.run(lab=())
    assert course.rows() == list(before.values())


def test_a_file_is_named_in_its_students_script(course):
    ids = ["王伟", "Иван Σπύρος", "राम", "रीम", "がく", "かく", "김민준", "محمد", "Hùng", "Hưng", "../x"]
    course.enrol("id\n" + "\n".join(ids))
    course.hand_in("王伟.zip", 1)
    assert [row["feedback"] for row in course.run().values()] == [f"feedback/{name}.txt" for name in (
        "王伟", "иван-σπύρος", *ids[2:8], "hung", "hưng", "x")]


def test_a_kernel_is_graded_once_whatever_the_prose(course, monkeypatch, capsys):
    graded, grade = [], class_support.StandIn.grade
    monkeypatch.setattr(class_support.StandIn, "grade", lambda *given: graded.append(given) or grade(*given))
    monkeypatch.setattr(class_support.StandIn, "reuse", lambda _, results, files: (results, results["text"]))
    for number in range(6):
        course.hand_in(f"{'abcdef'[number]}.zip", 10 + number % 2, answers=f"Answer {number}")
    course.run()
    assert "different kernels still to grade: 2\n" in capsys.readouterr().err
    course.hand_in("a.zip", 10, answers="Another")
    assert [row["score"] for row in course.run().values()] == ["10", "11"] * 3 and len(graded) == 2


def test_code_without_prose_does_not_get_the_result_of_anothers_prose(course, monkeypatch):
    def graded(files):
        """As if the prose were a false measurement."""
        return {"score": 80 - 5 * (ANSWERS in files), "tests": []}, ""
    monkeypatch.setattr(class_support.StandIn, "grade", lambda _, files, seed: graded(files))
    monkeypatch.setattr(class_support.StandIn, "reuse", lambda _, results, files: graded(files))
    write_files(course.folder, {"ann.zip": lab_zip(80), "bob.zip": zipped({SOURCE: work(80)[SOURCE]})})
    for _ in range(2):
        assert [row["score"] for row in course.run().values()] == ["75", "80"]


def test_the_time_left_is_that_of_the_kernels_left():
    assert Progress(200, 9, 2, False).time_left() == ""
    assert Progress(200, 9, 2, False, seconds=[20, 40]).time_left() == " (about 3 min left)"
    assert Progress(200, 180, 2, False, seconds=[50]).time_left() == " (about 1 h 15 min left)"
