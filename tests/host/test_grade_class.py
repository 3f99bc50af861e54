"""grade-class as a marker uses it: whose each file is, which copy is graded, and what a second run keeps."""

import json
import os
import shutil

import pytest

from class_support import ANSWERS, QUESTIONS, SOURCE, course_fixture, kit, work, zipped  # noqa: F401
from metrixlib.grading import rubric
from metrixlib.host import MetrixError
from metrixlib.instructor.unpack import read_submission
from metrixlib.source.repository import write_files
from metrixlib.student.submission import is_collected

PEOPLE = """id,name
lee,Bruce Lee
zmuller,Zoë Müller
31,Ann Alee
12,Kim Park
2,Tom Ito
20240115,Ravi Rao
ab1234,Hùng Vu
20231234,Eva Berg
wli,Wei Li
wli2,Wei Li
ram,राम Das
jo,Jo Ann Smith
mary,Mary Jo Ann
"""
MOODLE = "_assignsubmission_file"
ATTEMPT = "_attempt_2024-01-15-12-31-02_lab-1.zip"


def credited(course, *names):
    """Whose each of these files is; None if it is flagged as no one's."""
    for score, name in enumerate(names, 1):
        course.hand_in(name, score)
    rows = {row["submission"]: row for row in course.run().values()}
    assert set(names) <= rows.keys(), "a file was taken for a duplicate"
    return [None if rows[name]["flags"].startswith("unmatched") else rows[name]["id"] for name in names]


@pytest.mark.parametrize("file, owner", [
    ("lee.zip", "lee"), ("Lee_Bruce.zip", "lee"), ("lee-lab1-final-v2 (1).zip", "lee"), ("b-lee.zip", "lee"),
    ("zmuller.zip", "zmuller"), ("mullerzoe_4455_lab-1.zip", "zmuller"), ("zmuller-2.zip", "zmuller"),
    (f"Zoë Müller_31{MOODLE}", "zmuller"), ("mullerzoe_LATE_4455_12_lee.zip", "zmuller"),
    ("zmuller_2024-12-31.zip", "zmuller"), ("cs101-symlinks-zmuller", "zmuller"), ("12.zip", "12"),
    ("lab1_12.zip", "12"), ("20240115.zip", "20240115"), ("ab1234_anything.zip", "ab1234"),
    ("hung-vu.zip", "ab1234"), ("Wei Li wli2.zip", "wli2"), (f"Symbolic links 2_lee{ATTEMPT}", "lee"),
    ("nguyen_77_78_ab1234.zip", "ab1234"), ("राम Das.zip", "ram"),
    ("ann-lee.zip", None), ("lee-ann.zip", None), ("a.lee.zip", None), ("lab-1-ann-lee", None),
    (f"Ann Lee_7{MOODLE}", None), (f"Lab 1_ann_lee{ATTEMPT}", None), (f"Lab 1_nobody{ATTEMPT}", None),
    ("smithjo_12_99_lab-1.zip", None), ("nobody_98_99_lee.zip", None), ("lab-1-2.zip", None),
    ("final-2.zip", None), ("1-2.zip", None), ("bob-20240115.zip", None), ("anna-lee.zip", None),
    ("Hưng Vu.zip", None), ("रीमा Das.zip", None), ("mary-zoe-muller.zip", None), ("jo-ann.zip", None),
    ("eva-berg-20239999.zip", None), ("Wei Li.zip", None), ("lee-zmuller.zip", None)])
def test_a_file_is_credited_only_if_that_is_certain(course, file, owner):
    course.enrol(PEOPLE)
    assert credited(course, file) == [owner]
    missing = [row for row in course.rows() if row["flags"] == "missing"]
    assert len(missing) == PEOPLE.count("\n") - 1 - bool(owner)
    assert all("Score" not in course.read(row["feedback"]) for row in missing)


WORKSHEET = '''Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Feedback comments"
"Participant 101","Ann Lee",a1@example.edu,Submitted,,100.00,
"Participant 102","Ann Lee",a2@example.edu,Submitted,,100.00,
"Participant 103","Bob Ray",bob@example.edu,Submitted,,100.00,
"Participant 104","Cy Orr",cy@example.edu,Submitted,,100.00,
'''
CANVAS = '''Student,ID,SIS User ID,SIS Login ID
    Points Possible,,,
"Lee, Ann",4401,s1,alee
"Lee, Ann",4402,s2,leeann
"Ray, Bob",4403,s3,bray
'''
CLASSROOM = "identifier,github_username,github_id,name\nA,ann-lee,1,\nB,lee,2,\nC,annlee,3,\nD,ada,4,\n"


@pytest.mark.parametrize("roster, owners", [
    (WORKSHEET, {f"Ann Lee_102{MOODLE}": "Participant 102", f"Ann Lee_101{MOODLE}_": "Participant 101",
                 f"Bob Ray_999{MOODLE}": None, f"Team Red_104{MOODLE}": None}),
    (WORKSHEET, {f"Participant_103{MOODLE}": "Participant 103", f"Bob Ray_104{MOODLE}": None,
                 f"Ann Lee_101{MOODLE}_bob.zip": "Participant 101"}),
    ("id,name\nalee,Ann Lee\n", {f"Ann Lee_101{MOODLE}": None, f"Ann Lee_102{MOODLE}": None}),
    ("id,name\nann-lee,Ann Lee\nal2,Ann Lee\n", {f"Ann Lee_101{MOODLE}": None}),
    ("id,name\nalee,Ann Lee\n", {"leeann_4401_1_a.zip": None, "leeann_4402_2_a.zip": None}),
    (CANVAS, {"leeann_4401_4402_a.zip": "4401", "leeann_LATE_4402_9_a.zip": "4402",
              "raybob_77_8_a.zip": None}),
    (CLASSROOM, {"ada-week-ann-lee": "A", "ada-week-lee": "B", "ada-week-annlee": "C",
                 "ada-week-jo-lee": None}),
    ("id\nlee\nkim\n", {"ann-lee.zip": None, "ann-kim.zip": None}),
    ("name\nWei Li\nLi Wei\n", {"Wei Li.zip": None}),
    (None, {f"Ann Lee_101{MOODLE}": "Ann Lee_101", f"Ann Lee_102{MOODLE}": "Ann Lee_102",
            f"Bob Ray_103{MOODLE}": "Bob Ray"}),
    (None, {"josé.zip": "josé", "jose.zip": "jose", "lee.zip": "lee", "ann-lee.zip": "ann-lee"})])
def test_namesakes_and_the_numbers_of_a_service(course, roster, owners):
    if roster:
        course.enrol(roster)
    assert credited(course, *owners) == list(owners.values())


def test_a_late_namesake_takes_nothing_from_the_first(course):
    course.hand_in(f"Ann Lee_102{MOODLE}", 80)
    course.run()
    course.mark(course.grades / "marks.csv", ("Ann Lee", 1, ""))
    course.hand_in(f"Ann Lee_101{MOODLE}", 20)
    for _ in range(2):
        totals = {id: row["total"] for id, row in course.run().items()}
        assert totals == {"Ann Lee": str(80 + len(QUESTIONS)), "Ann Lee_101": ""}


@pytest.mark.parametrize("titles, who, complaint", [
    ("id,name", "lee,Kim Park", "not one student"), ("id,name", "lee,Someone Else", "not one student"),
    ("id,username", "12,lee", "not one student"), ("name", "Wei Li", "more than one student"),
    ("name", "Anna Lee", "no one"), ("id", "1-2", "no one")])
def test_a_row_of_marks_is_credited_only_if_that_is_certain(course, titles, who, complaint):
    course.enrol(PEOPLE)
    course.hand_in("lee.zip", 1)
    with pytest.raises(MetrixError, match=f"csv:2: .*{complaint}"):
        course.run("--marks", course.mark(course.top / "marks.csv", (who, 1, ""), titles=titles))


def test_the_gradebook_flags_what_needs_a_look_and_holds_no_formula(course):
    course.enrol("id\nzoe\nbob\nann\ncal\n")
    files = {"zoe.zip": 40, "zoe (1).zip": 70, "ann.zip": 70, "=1+1.zip": 5,
             "cal.zip": 9, "cal (1).zip": "fault"}
    for time, name in enumerate(files):
        course.hand_in(name, files[name])
        os.utime(course.folder / name, (time, time))
    write_files(course.folder, {"cal (2).zip": b"PK"})
    assert [(row["id"], row["score"], row["flags"]) for row in course.run().values()] == [
        ("zoe", "70", "duplicate: counted the newest, not zoe.zip (40); same files as ann"),
        ("bob", "", "missing"), ("ann", "70", "same files as zoe"),
        ("cal", "", "duplicate: counted the newest, not cal.zip (9); duplicate: counted the newest, not "
         "cal (2).zip (not graded); not graded: the host failed"),
        ("'=1+1", "5", "unmatched: not in the roster")]


def test_the_newest_attempt_is_the_one_that_the_service_says(course):
    course.enrol("id\nlee\n")
    course.hand_in("Lab 1_lee_attempt_2024-01-16-00-00-00_a.zip", 90)
    course.hand_in("Lab 1_lee_attempt_2024-01-15-00-00-00_a.zip", 10)
    assert course.run()["lee"]["score"] == "90"


def under(top, files):
    return {top + name: data for name, data in files.items()}


ZIP, WHOLE = {"lab-1.zip": zipped(work(80))}, {"kern/main.c": b"main\n"}


@pytest.mark.parametrize("starter, files, score, flag", [
    (False, ZIP | {ANSWERS: work(80)[ANSWERS]}, "80", ""),
    (False, under("labs/01-symlinks/", ZIP) | {ANSWERS: work(80)[ANSWERS]}, "80", ""),
    (False, {"all.zip": zipped(ZIP | {ANSWERS: work(80)[ANSWERS]})}, "80", ""),
    (False, ZIP | {"copy.zip": ZIP["lab-1.zip"], "pictures.zip": zipped({"a.png": b""})}, "80", ""),
    (False, ZIP | {"lab-0.zip": zipped(work(0, lab=0))}, "80", ""),
    (False, work(80) | {"2.zip": zipped({"solution.json": b"", **under("after/", work(5))})}, "80", ""),
    (True, ZIP, "80", ""), (True, under("build/submit/", ZIP), "80", ""),
    (True, under("mine/", work(80)), "80", ""), (True, work(80), "80", ""),
    (True, {}, "0", "unchanged"), (True, {"symlink.c": b"worth 80"}, "0", "left out symlink.c"),
    (False, WHOLE | work(30) | ZIP, "30", "several copies: graded its own tree, not lab-1.zip"),
    (False, work(30) | {"lab-1.7z": b"7z"}, "30", "left out lab-1.7z"),
    (False, work(30) | {"lab-1.zip": ZIP["lab-1.zip"][:-30]}, "30", "left out lab-1.zip"),
    (False, work(30) | {"a.zip": zipped({"b.zip": zipped(ZIP)})}, "30", "left out a.zip/b.zip/lab-1.zip"),
    (False, work(30) | ZIP, "", "not graded: it holds more than one tree"),
    (False, work(30) | under("new/", work(80)), "", "not graded: it holds more than one tree"),
    (False, {ANSWERS: b"Mine", "symlink.c": b"worth 80"}, "", "not graded: it holds written answers")])
def test_neither_the_starter_nor_a_stale_copy_is_graded_in_silence(course, starter, files, score, flag):
    tree = {name: data for name, data in kit().public.items() if name.startswith(("kern/", "labs/"))}
    write_files(course.folder, {"ann.zip": zipped((tree if starter else {}) | files)})
    row = course.run()["ann"]
    assert row["score"] == score and row["flags"].startswith(flag) and bool(flag) == bool(row["flags"]), row


@pytest.mark.parametrize("lab, folder", [(0, ""), (6, ""), (7, "drivers/")])
def test_a_tree_is_one_copy_although_it_has_other_folders_called_kern(tmp_path, lab, folder):
    files = {name: data for name, data in kit().public.items() if name.startswith(folder)}
    write_files(tmp_path, {"ann.zip": zipped(under("metrix/", files))})
    collects = rubric.load(lab).collects
    submission = read_submission(tmp_path / "ann.zip", collects, kit().public, lab)
    assert submission.files.keys() == {name for name in files if is_collected(name, collects)}
    assert submission.notes == [] and submission.is_unchanged(kit().public, lab)


def test_a_folder_is_searched_as_an_archive_is(course):
    blank = {"lab-1.zip": zipped(work(80) | {ANSWERS: kit().public[ANSWERS]})}
    write_files(course.folder, under("ann/", blank | {ANSWERS: b"Beside"})
                | under("bob/", ZIP | {"answers.md": b"Later"}) | {f"cal/{ANSWERS}": b"Alone"}
                | under("dee/", {SOURCE: kit().public[SOURCE]} | under("build/submit/", ZIP)))
    rows = course.run()
    assert [rows[id]["score"] for id in ("ann", "bob", "cal", "dee")] == ["80", "80", "", "80"]
    assert course.read("prose/ann/answers.md") == "Beside" and rows["ann"]["flags"] == ""
    assert course.read("prose/bob/answers-1.md") == "Later" and "answers-1.md" in rows["bob"]["flags"]
    assert course.read("prose/cal/answers.md") == "Alone"


@pytest.fixture
def marked(course):
    """A class that has been graded once, and whose marker has written everywhere."""
    course.enrol("id\nann\nbob\ncal\n")
    course.hand_in("ann.zip", 80)
    course.hand_in("bob.zip", 60)
    course.save_rows([row | {"penalty": "-5"} for row in course.run().values()] + [{"id": "on paper"}], ";")
    course.append("feedback/ann.txt", "See me.\n")
    course.edit("prose/ann/answers.md", "One.\n", "One. [why?]\n")
    write_files(course.grades, {"prose/ann/notes.txt": b"mine", "feedback/all.txt": b"mine"})
    course.mark(course.grades / "marks.csv", ("ann", 1, "Good."), ("bob", "", ""))
    return course


def assert_kept(course, score=80):
    rows, feedback = {row["id"]: row for row in course.rows()}, course.read("feedback/ann.txt")
    assert float(rows["ann"]["total"]) == score + len(QUESTIONS) and rows["ann"]["penalty"] == "-5"
    assert [feedback.count(each) for each in ("See me.", "Good.", "Score:", f"Score: {score}/")] == [1] * 4
    assert "[why?]" in course.read("prose/ann/answers.md") and "on paper" in rows
    assert course.read("prose/ann/notes.txt") == course.read("feedback/all.txt") == "mine"


def test_what_the_marker_wrote_outlasts_every_run(marked):
    marks = marked.read("marks.csv")
    for options in (["--marks", marked.grades / "marks.csv"], [], ["--seed=5"]):
        assert marked.run(*options)["ann"]["flags"] == ""
        assert_kept(marked)
        marked.hand_in("cal.zip", 40)
    assert marked.read("marks.csv") == marks and not (marked.grades / "edited").exists()


def test_a_changed_submission_is_flagged_until_it_is_marked_again(marked):
    marked.append("feedback/bob.txt", "Too short.")
    marked.edit("prose/bob/answers.md", "Two.", "Two. [no]")
    marked.run()
    marked.hand_in("ann.zip", 90, answers="One.\nTwo.\nThree.\nFour.\n")
    marked.hand_in("bob.zip", 70, answers="All new.\n")
    for _ in range(2):
        rows = marked.run()
        assert_kept(marked, 90)
        assert rows["ann"]["flags"] == "changed since marking" and "edited/bob/" in rows["bob"]["flags"]
    assert "Four." in marked.read("prose/ann/answers.md")
    assert marked.read("prose/bob/answers.md") == "All new.\n"
    assert "[no]" in marked.read("edited/bob/answers-1.md")
    assert "Too short." in marked.read("feedback/bob.txt")
    marked.mark(marked.grades / "marks.csv", ("ann", 2, "Good."))
    assert marked.run()["ann"]["flags"] == ""


def test_marks_stand_until_a_sheet_changes_them(marked):
    def totals(*options):
        rows = marked.run(*options)
        return [rows[id]["prose"] and float(rows[id]["prose"]) / len(QUESTIONS) for id in ("ann", "bob")]
    assert totals("--marks", marked.mark(marked.top / "a.csv", ("ann", 2, ""))) == [2, ""]
    assert totals("--marks", marked.mark(marked.top / "b.csv", ("bob", 3, ""))) == [2, 3]
    (marked.top / "a.csv").unlink()
    assert totals() == [2, 3]
    assert totals("--marks", marked.mark(marked.top / "b.csv", ("bob", "", ""))) == [2, ""]
    marked.mark(marked.grades / "marks.csv", ("ann", 0.5, ""))
    assert totals() == [0.5, ""]
    (marked.grades / "marks.csv").unlink()
    assert totals() == totals() == [0.5, ""]


def test_an_unchanged_sheet_undoes_no_correction_and_an_unread_one_is_named(marked, capsys):
    second = marked.mark(marked.top / "a.csv", ("bob", 2, ""))
    marked.run("--marks", second)
    marked.mark(marked.grades / "marks.csv", ("bob", 1, ""))
    assert marked.run("--marks", second)["bob"]["prose"] == str(len(QUESTIONS))
    marked.mark(marked.grades / "marks.csv", ("bob", "4?", ""))
    marked.run("--marks", second)
    assert "no mark was taken from marks.csv: " in capsys.readouterr().err


def test_a_score_that_was_typed_over_stands_until_the_grade_changes(marked):
    marked.run()
    for typed in (85, 88):
        marked.save_rows([row | {"score": typed} if row["id"] == "ann" else row for row in marked.rows()])
        for _ in range(2):
            row = marked.run()["ann"]
            assert (row["score"], row["flags"]) == (str(typed), "typed over: score was 80")
            assert float(row["total"]) == typed + len(QUESTIONS)
    marked.hand_in("ann.zip", 95)
    assert marked.run()["ann"]["score"] == "95" and ",88," in marked.read("edited/gradebook-1.csv")


def test_notes_never_pass_to_another_student(course):
    course.enrol("id\n王伟\n李娜\n")
    course.hand_in("王伟.zip", 10)
    course.append(course.run()["王伟"]["feedback"], "For Wang.\n")
    course.enrol("id\n张敏\n李娜\n王伟\n")
    assert [id for id, row in course.run().items() if "Wang" in course.read(row["feedback"])] == ["王伟"]

    course.enrol("id,username\n王伟,w\n李娜,l\n")
    (course.folder / "王伟.zip").rename(course.folder / "w.zip")
    course.run()
    course.enrol("id,username\n王伟,l\n李娜,w\n")
    rows = course.run()
    assert not any("Wang" in course.read(row["feedback"]) for row in rows.values())
    assert "edits set aside" in rows["王伟"]["flags"]


def test_a_folder_without_our_copies_keeps_its_edits_and_marks(marked):
    """As release 0.1 left it, with marks from a sheet that has gone."""
    (marked.grades / "marks.csv").rename(marked.top / "marks.csv")
    marked.run("--marks", marked.top / "marks.csv")
    shutil.rmtree(marked.grades / ".written", ignore_errors=True)
    for diff in marked.grades.glob("prose/*/changes.diff"):
        diff.unlink()
    seed = json.loads(marked.read("class.json"))["seed"]
    (marked.grades / "class.json").write_text(json.dumps({"format": 1, "lab": 1, "seed": seed}))
    marked.hand_in("bob.zip", 70)
    rows = marked.run()
    assert_kept(marked)
    assert (rows["ann"]["flags"], rows["bob"]["flags"], rows["bob"]["score"]) == ("", "", "70")


def test_an_interruption_at_any_write_loses_nothing(marked, monkeypatch):
    marked.hand_in("ann.zip", 90)
    before = shutil.copytree(marked.grades, marked.top / "before")
    replace, allowed = os.replace, 0

    def interrupted(source, target):
        nonlocal left
        if (left := left - 1) == -1:
            raise KeyboardInterrupt
        replace(source, target)
    monkeypatch.setattr(os, "replace", interrupted)
    while True:
        left = allowed = allowed + 1
        try:
            marked.run()
            break
        except KeyboardInterrupt:
            assert marked.run()["ann"]["flags"] == "changed since marking"
        assert_kept(marked, 90)
        shutil.rmtree(marked.grades)
        shutil.copytree(before, marked.grades)
    assert allowed > 4


def test_the_output_and_the_submissions_do_not_mix(marked):
    write_files(marked.folder, under("dee/", work(1)))
    marked.run()
    before = sorted(marked.top.rglob("*"))
    for place in (marked.folder, marked.folder / "dee", marked.folder / "dee/grades", marked.top):
        with pytest.raises(MetrixError, match="give another --output"):
            marked.run("--output", place)
    assert sorted(marked.top.rglob("*")) == before
    marked.run("--output", marked.folder / "grades")
    assert "grades" not in marked.run()
    marked.folder = marked.grades / "prose"
    with pytest.raises(MetrixError, match="give another --output"):
        marked.run("--output", marked.grades)


def test_grades_are_private_until_the_marker_shares_them(course):
    course.hand_in("ann.zip", 80)
    course.run()
    assert not any(path.stat().st_mode & 0o077 for path in (course.grades, *course.grades.rglob("*")))
    course.grades.chmod(0o770)
    course.hand_in("bob.zip", 60)
    course.run()
    assert (course.grades / "feedback/bob.txt").stat().st_mode & 0o777 == 0o660
    assert (course.grades / "gradebook.csv").stat().st_mode & 0o777 == 0o600
    assert "bob" in course.read("marks.csv")
