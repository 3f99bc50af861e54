"""Work is graded and merged only where it fits. What release 0.1 made opens, and names that release."""

import argparse
import json
import shutil

import pytest

from class_support import ANSWERS, SOURCE, course_fixture, kit, work, zipped  # noqa: F401
from course_support import Clone, pack, tree
from metrixlib import labs
from metrixlib.commands import autograde
from metrixlib.grading import attempt, grader, rubric
from metrixlib.host import TOP, MetrixError
from metrixlib.instructor.unpack import Submission
from metrixlib.source.repository import write_files
from metrixlib.student.origin import VERSION_FILE, Origin, origin_of, origin_of_handout
from metrixlib.student.pack import Pack
from stored_files import STORED, untarred, unzipped

MEASUREMENT = "labs/01-symlinks/measurement.csv"
OLD = unzipped(STORED / "lab-1.zip")
OLD_KERNEL = {name: data for name, data in OLD.items() if name != "submission.json"}
STEP = "grade it with release 0.1"


def stamped(score, **fields):
    return work(score) | {"submission.json": json.dumps({"format": 1, "lab": 1, **fields}).encode()}


@pytest.fixture
def old_student(tmp_path):
    """Has release 0.1's own tools."""
    student = Clone.of({}, untarred("handout", tmp_path / "old"))
    student.append(SOURCE, "int my_work;\n")
    return student


def state(clone):
    return clone.git("log", "--all", "--format=%H"), clone.git("diff", "HEAD"), clone.git("status", "--short")


def test_this_tree_is_not_taken_for_release_0_1():
    assert not origin_of({VERSION_FILE: (TOP / VERSION_FILE).read_bytes()}).fits(Origin("0.1"))
    assert origin_of({VERSION_FILE: OLD[VERSION_FILE].replace(b"\n", b"\r\n")}) == Origin("0.1")


def test_a_submission_a_pack_and_every_handout_record_one_origin(tmp_path):
    student = Clone.of(tree(2, (5,)), tmp_path / "student")
    student.make("submit", "LAB=3")
    submitted = unzipped(student.top / "build/submit/lab-3.zip")
    pack(1).write(tmp_path / "pack.zip")
    assert kit().origin.starter and json.loads(submitted["submission.json"])["format"] == 1
    assert {origin_of(submitted), Pack.read(tmp_path / "pack.zip").origin, origin_of_handout(tree())} \
        == {kit().origin}


@pytest.mark.parametrize("manifest", [
    b"[]", b"\xff", b'{"release": 7}', b'{"release": "\\u001b[2J"}', pytest.param(b"[" * 10**5, id="deep")])
def test_a_manifest_that_makes_no_sense_gives_no_origin(manifest):
    assert origin_of({"submission.json": manifest}) is None


@pytest.mark.parametrize("files", [
    {"ann.zip": (STORED / "lab-1.zip").read_bytes()},
    {"ann.zip": zipped(OLD_KERNEL)},
    {f"ann/metrix/{name}": data for name, data in OLD_KERNEL.items()}
    | {"ann/metrix/labs/handout.txt": b"format 1\nstage 0\nassigned\n"},
    {"ann/1.zip": zipped(OLD), "ann/2.zip": zipped(OLD | {SOURCE: b"later"})},
], ids=["zip", "no manifest", "checkout", "two versions"])
def test_grade_class_gives_old_work_no_score_but_keeps_its_answers(course, files):
    write_files(course.folder, files)
    row = course.run()["ann"]
    assert row["score"] == "" and row["flags"].startswith("not graded: it was made from Metrix 0.1"), row
    assert STEP in row["flags"] and STEP in course.read("feedback/ann.txt")
    assert (course.grades / "prose/ann/answers.md").read_bytes() == OLD[ANSWERS]
    assert course.read("prose/ann/measurement.csv").splitlines() == OLD[MEASUREMENT].decode().splitlines()


def test_an_old_pack_that_is_handed_in_names_its_release(course):
    write_files(course.folder, {"ann.zip": (STORED / "solution-1.zip").read_bytes()})
    assert STEP in course.run()["ann"]["flags"]


def test_an_old_gradebook_keeps_its_scores_marks_and_feedback(course):
    untarred("class-grades", course.top).joinpath("class-grades").rename(course.grades)
    write_files(course.folder, {"ann.zip": (STORED / "lab-1.zip").read_bytes()})
    (before,), feedback = course.rows(), course.read("feedback/ann.txt")
    course.hand_in("bob.zip", 70)
    for options in ((), (), ("--seed=2",)):
        rows = course.run(*options)
        kept = before.keys() & rows["ann"].keys() - {"flags"}
        assert {"score", "total", "grader", "seed", "test maze", "prose design"} < kept
        assert {title: rows["ann"][title] for title in kept} == {title: before[title] for title in kept}
        assert rows["ann"]["flags"].startswith("score kept") and STEP in rows["ann"]["flags"]
        assert set(feedback.splitlines()) < set(course.read("feedback/ann.txt").splitlines())
        assert rows["bob"]["score"] == "70"
    # The score was for those very files.
    write_files(course.folder, {"ann.zip": zipped(OLD | {SOURCE: b"changed"})})
    assert course.run()["ann"]["score"] == ""


@pytest.mark.parametrize("release, starter, given, score, flag", [
    (None, None, 80, "80", ""),
    ("9.0", "other", 80, "", "not graded: it was made from Metrix 9.0"),
    ("9.0", None, 80, "80", ""),
    (None, "other", 80, "80", "other starter"),
    (None, "other", 100, "100", "")])
def test_work_fits_if_its_release_or_its_starter_is_ours(course, release, starter, given, score, flag):
    files = stamped(given, release=release or kit().origin.release, starter=starter or kit().origin.starter)
    write_files(course.folder, {"ann.zip": zipped(files)})
    row = course.run()["ann"]
    assert row["score"] == score and row["flags"].startswith(flag) and bool(flag) == bool(row["flags"]), row


def test_loose_files_that_do_not_build_may_be_another_releases():
    results = grader.build_failed(rubric.load(1), 1, "error").gradescope()
    assert [note.partition(":")[0] for note in kit().remarks(Submission({SOURCE: b"?"}), results)] \
        == ["unknown release"]


def test_the_autograder_gives_old_work_no_score_but_shows_its_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(autograde, "prepared_kit", kit)
    write_files(tmp_path / "submission", OLD)
    autograde.main(argparse.Namespace(lab=1, submission=tmp_path / "submission", time_limit=600,
                                      output=tmp_path / "results.json"))
    results = json.loads((tmp_path / "results.json").read_text())
    shown = {test["name"]: test["output"] for test in results["tests"]}
    assert STEP in results["output"] and not any("score" in each for each in (results, *results["tests"]))
    assert shown["answers.md"] == OLD[ANSWERS].decode()
    assert shown["measurement.csv"].splitlines() == OLD[MEASUREMENT].decode().splitlines()


def test_grade_gives_old_work_no_score(metrix, tmp_path):
    write_files(tmp_path / "ann", OLD)
    done = metrix("grade", "--lab=1", "--files", tmp_path / "ann", "--output", tmp_path / "results.json")
    *written, verdict = done.stdout.decode().splitlines()
    assert done.returncode == 125 and verdict.startswith("Not graded:") and verdict.endswith(STEP)
    assert written == [f"To be marked: {tmp_path}/ann/{name}" for name in (ANSWERS, MEASUREMENT)]
    assert "score" not in json.loads((tmp_path / "results.json").read_text())


def test_old_work_that_was_unpacked_over_a_new_handout_is_not_graded(tmp_path):
    student = Clone.of(tree() | OLD, tmp_path)
    assert STEP in student.command("tools/metrix", "grade", "--lab=1", fails=True)


def test_a_new_tree_adopts_nothing_from_0_1(old_student, tmp_path):
    student = Clone.of(tree(), tmp_path / "new")
    student.append(SOURCE, "int my_work;\n")
    before, old_pack = state(student), Pack.read(STORED / "solution-1.zip")
    assert old_pack.after[SOURCE] == OLD[SOURCE] and len(old_pack.after) == 11
    assert "a handout of release 0.1" in student.adopt_without_booting(STORED / "solution-1.zip", fails=True)
    assert "that handout is from Metrix 0.1" in student.adopt_without_booting(old_student.top, fails=True)
    assert state(student) == before


def test_the_tools_of_0_1_adopt_nothing_new(old_student, tmp_path):
    before, handout = state(old_student), Clone.of(tree(), tmp_path / "new")
    pack(1).write(tmp_path / "solution-1.zip")
    for source in (handout.top, tmp_path / "solution-1.zip"):
        assert "from a newer Metrix" in old_student.command("tools/metrix", "adopt", source, fails=True)
    assert state(old_student) == before


@pytest.mark.parametrize("command", [["handout"], ["solution", "1", "--handout"]])
def test_an_old_handout_is_left_as_it_is(metrix, tmp_path, command):
    handout = Clone.of({}, untarred("handout", tmp_path / "students"))
    before, done = state(handout), metrix(*command, handout.top)
    assert done.returncode == 125 and b"release 0.1" in done.stderr and state(handout) == before
    assert labs.handout(handout.top) == labs.Handout(0)


@pytest.fixture
def lab(tmp_path):
    """Today's lab 1, with the private tests from 0.1."""
    folder = shutil.copytree(TOP / "labs/01-symlinks", tmp_path / "lab", ignore=lambda *_: ["private"])
    shutil.copytree(STORED / "private", folder / rubric.PRIVATE)
    return Clone(folder)


def test_an_old_rubric_is_read_whole(lab):
    shutil.copy(STORED / "rubric.json", lab.top)
    stored, loaded = json.loads(lab.read("rubric.json")), rubric.read_rubric(1, lab.top, private=False)
    assert {(test.name, test.points) for test in loaded.tests} \
        == {(test["name"], test["points"]) for test in stored["tests"] + stored["deductions"]}
    assert [vars(question) for question in loaded.questions] == stored["questions"]


@pytest.mark.parametrize("file, old, new, step", [
    ("checks.py", "from", "from metrixlib.job import run_job\nfrom", "import metrixlib.emulators.job in its"),
    ("checks.py", "from", "from metrixlib import machine\nfrom", "import metrixlib.emulators.machine in its"),
    ("checks.py", "import Trial", "import Trial, Gone", "cannot import name 'Gone'"),
    ("rubric.json", "private-stored", "failures", "rename the private one")])
def test_a_private_test_that_no_longer_fits_is_refused_with_the_step(lab, file, old, new, step):
    lab.edit(f"{rubric.PRIVATE}/{file}", old, new)
    for _ in range(2):
        with pytest.raises(MetrixError, match=f"{step}.*CHANGELOG.md"):
            rubric.read_rubric(1, lab.top)


@pytest.mark.parametrize("check, is_ours", [
    (lambda: Submission().gone, True), (lambda: labs.gone, True), (lambda: __import__("metrixlib.job"), True),
    (lambda: None.group(1), False), (lambda: int("absurd"), False)])
def test_only_a_name_that_our_tools_lack_is_put_down_to_the_check(check, is_ours):
    with pytest.raises(Exception) as caught:
        check()
    assert attempt.uses_missing_name(caught.value) == is_ours
