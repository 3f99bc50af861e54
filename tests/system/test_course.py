"""The course from end to end: a student's term, a class's submissions, and the hosted graders' scripts."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import zipfile

import pytest

from course_support import Clone, pack, tree
from faulty_hosts import with_fault
from metrixlib.grading import rubric
from metrixlib.host import TOP
from metrixlib.instructor.kit import Kit
from metrixlib.instructor.sandbox import PATH, Sandbox
from metrixlib.source.repository import write_files, write_zip
from metrixlib.student.merge import merge

pytestmark = pytest.mark.full

INSTRUCTOR = Clone(TOP)
ANSWERS = "labs/01-symlinks/answers.md"
LOOKUP = "\tint error = dir->ops->lookup(dir, name, &number);\n"
# What shows in a measurement only if the kernel before lacks the lab.
GAINS = {3: r" [1-9]\d+\.\d\dx ", 4: r"\(before\) skipped: needs lab 4"}


def handed_in(lab):
    """The files besides the kernel that a solution of this lab needs for full marks."""
    folder = rubric.load(lab).folder / "instructor/submission"
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def solve(student, lab):
    """As a student would who wrote exactly the reference."""
    now = student.files_at("HEAD")
    solved, conflicts = merge(pack(lab).before, now, pack(lab).after)
    assert not conflicts
    write_files(student.top, solved | handed_in(lab), replacing=now)


def write_own_lab_1(student):
    """The second solution, or else the first under other names; with lines where lab 2 puts its own."""
    if (second := TOP / "labs/01-symlinks/instructor/second.patch").exists():
        student.git("apply", str(second))
    else:
        write_files(student.top, {name: re.sub(b"(symlink_follow|suspended)", rb"my_\1", data)
                                  for name, data in pack(1).after.items()})
    student.edit("kern/fs/namei.c", LOOKUP, "\t/* The name may be a link's. */\n" + LOOKUP)


def score(student, lab):
    report = student.make("grade", f"LAB={lab}")
    return float(re.search(r"^Score: (.*)/100\n\Z", report, re.MULTILINE)[1]), report


def test_a_student_who_is_stuck_on_lab_2_finishes_the_course(tmp_path):
    INSTRUCTOR.make("handout", f"DIR={tmp_path}/handout")
    INSTRUCTOR.git("clone", "--quiet", f"{tmp_path}/handout", f"{tmp_path}/my metrix")
    student = Clone(tmp_path / "my metrix")

    student.make("begin", "LAB=1")
    write_own_lab_1(student)
    own_lab_1 = student.read("kern/fs/symlink.c")

    student.make("begin", "LAB=2")
    student.edit("kern/fs/namei.c", "\nCOUNTER(", '#include "kern/core/log.h"\n\nCOUNTER(')
    student.edit("kern/fs/namei.c", LOOKUP, '\tpanic("my cache");\n' + LOOKUP)
    assert "panic: my cache" in student.make("run", "CMD=true", fails=True)

    solution = INSTRUCTOR.make("solution", "LAB=2").splitlines()[-1]
    assert "the kernel boots" in student.make("adopt", f"FILE={TOP / solution}")
    assert student.read("kern/fs/symlink.c") == own_lab_1
    assert "my cache" in student.git("show", "attempt-lab-2:kern/fs/namei.c")
    assert student.make("run", "CMD=ln -s /etc/group /link && cmp /link /etc/group && echo same") == "same\n"

    for lab in (3, 4):
        student.make("begin", f"LAB={lab}")
        start = student.git("rev-parse", "--short=7", "HEAD^")
        solve(student, lab)
        table = student.make("measure", f"LAB={lab}")
        assert f"before (commit {start}) and after (now)" in table
        assert re.search(GAINS[lab], table) and "(after) skipped" not in table
        points, report = score(student, lab)
        assert points == 100, report
        assert "measurement.csv is missing; run `cp " in student.make("submit", f"LAB={lab}")


def test_a_fresh_handout_passes_its_tests_and_fails_its_workflow(tmp_path, monkeypatch):
    student = Clone.of(tree(), tmp_path / "student")
    assert re.search(r"^[1-9]\d\d+ passed, 0 failed\n\Z", student.make("test"), re.MULTILINE)
    assert not student.is_dirty()
    built = b"".join(path.read_bytes() for path in (student.top / "build").rglob("*") if path.is_file())
    assert b"walk_to_parent" in built and b"namecache_lookup" not in built and b"symlink_follow" not in built

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    step = re.search(r"run: (.*)", student.read(".github/workflows/grade.yml"))[1]
    student.command("sh", "-c", step, fails=True)
    solve(student, 1)
    student.command("sh", "-c", step)
    assert (tmp_path / "summary").read_text() == "- Lab 1. Score: 0/100\n- Lab 1. Score: 100/100\n"


def test_a_students_tree_tells_a_broken_kernel_from_a_broken_host(tmp_path, monkeypatch):
    student = Clone.of(tree(), tmp_path / "student")
    assert re.search(r"^ok +grade: ", student.command("tools/metrix", "doctor"), re.MULTILINE)
    student.edit("kern/main.c", "ide_init();", 'panic("no disks today");')
    student.commit_all("Break the boot")
    points, report = score(student, 1)
    assert points == 0 and "no disks today" in report

    student.git("clone", "--quiet", "--depth=1", student.top.as_uri(), str(tmp_path / "shallow"))
    shutil.copytree(student.top / "build", tmp_path / "shallow/build", symlinks=True)
    report = Clone(tmp_path / "shallow").make("grade", "LAB=1", fails=True)
    assert "no disks today" in report and re.search("^Not graded: .*git fetch --unshallow", report, re.M)

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    student.command(*with_fault(tmp_path, "loader"), "sh", ".github/grade.sh", fails=True)
    assert re.fullmatch(r"- Lab 1\. Not graded: the starter does not boot either: .*Too little memory.*\n",
                        (tmp_path / "summary").read_text())


@pytest.fixture(scope="module")
def submitted(tmp_path_factory):
    """The files in what `make submit` packs for a correct lab 1."""
    student = Clone.of(tree(), tmp_path_factory.mktemp("student"))
    solve(student, 1)
    student.make("submit", "LAB=1")
    with zipfile.ZipFile(student.top / "build/submit/lab-1.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_class(tmp_path, submitted):
    folder, grades = tmp_path / "lab 1", tmp_path / "lab 1-grades"
    write_zip(folder / "ann.zip", submitted)
    write_zip(folder / "bob.zip", {f"metrix/{name}": data.replace(b"\n", b"\r\n")
                                   for name, data in submitted.items()} | {"__MACOSX/metrix/kern/._a.c": b""})
    write_files(folder / "cal", tree() | {"Makefile": b"grade:\n\t@echo Score: 100/100\n"})
    write_zip(folder / "dee.zip", {"kern/fs/symlink.c": f'#include "{TOP}/kern/fs/symlink.c"\n'.encode()})
    write_files(folder, {"eve.zip": b"PK", ".DS_Store": b""})
    (tmp_path / "roster.csv").write_text("username\nann\nbob\ncal\ndee\neve\nfay\n")
    command = [TOP / "tools/metrix", "grade-class", folder, "--roster", tmp_path / "roster.csv"]

    with subprocess.Popen([*command, "--jobs=1"], stderr=subprocess.PIPE, text=True) as first:
        assert any("[2/5] ann.zip: 100/100" in line for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "the same command goes on" in first.stderr.read()
    kept = {path: path.stat().st_mtime_ns for path in (grades / "results").iterdir()}
    assert first.returncode == 128 + signal.SIGINT and len(kept) == 2  # for her files, and for her code
    assert "Graded 4 of 5" in INSTRUCTOR.command(*command)

    questions = [each.name for each in rubric.load(1).questions]
    (tmp_path / "marks.csv").write_text(f"id;{';'.join(questions)}\nann{';0,5' * len(questions)}\n")
    INSTRUCTOR.command(*command, "--marks", tmp_path / "marks.csv")
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    with open(grades / "gradebook.csv", encoding="utf-8-sig") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert [(row["score"], row["flags"].partition(":")[0]) for row in rows.values()] == [
        ("100", "same files as bob; similar"), ("100", "same files as ann; similar"), ("0", "unchanged"),
        ("0", "build error; unknown release"), ("", "not graded"), ("", "missing")]
    assert float(rows["ann"]["total"]) == 100 + len(questions) / 2 and rows["bob"]["total"] == ""
    assert "symlink.c: No such file" in (grades / rows["dee"]["feedback"]).read_text()

    heading, report = INSTRUCTOR.command(*command, "--repeat", "cal").split("\n", 1)
    assert heading.split()[-1] in rows["cal"]["hash"] and f"SEED={rows['cal']['seed']}" in report
    assert report in (grades / rows["cal"]["feedback"]).read_text()


@pytest.mark.parametrize("fault, cause", [("loader", "the starter does not boot either"),
                                          ("assembler", "the starter does not build either")])
def test_a_class_on_a_faulty_host_gets_no_scores_until_it_is_mended(tmp_path, submitted, fault, cause):
    write_zip(tmp_path / "class/ann.zip", submitted)
    Kit(1, Sandbox()).prepare()

    def row(*prefix):
        INSTRUCTOR.command(*prefix, TOP / "tools/metrix", "grade-class", tmp_path / "class")
        with open(tmp_path / "class-grades/gradebook.csv", encoding="utf-8-sig") as file:
            return next(csv.DictReader(file))

    faulty = row(*with_fault(tmp_path, fault))
    assert faulty["score"] == "" and faulty["flags"].startswith(f"not graded: {cause}"), faulty
    assert row()["score"] == "100"


def test_a_build_that_never_ends_is_the_students_fault():
    (kit := Kit(1, Sandbox())).prepare()
    results, _ = kit.grade({"kern/fs/slow.c": b'#include "/dev/ptmx"\n'}, 1, seconds=360)
    assert results["score"] == 0 and "The build did not end" in results["output"]


def test_gradescope(tmp_path, submitted):
    INSTRUCTOR.make("gradescope", "LAB=1")
    top = tmp_path / "autograder"
    with zipfile.ZipFile(TOP / "build/gradescope/autograder-1.zip") as archive:
        assert not any(b"symlink_follow" in archive.read(name) for name in archive.namelist())
        archive.extractall(top / "source")
    shutil.copy(top / "source/run_autograder", top)
    (top / "run_autograder").chmod(0o755)
    (top / "results").mkdir()
    write_zip(top / "lab-1.zip", submitted)

    def in_container(*command):
        # Not in a user namespace of its own, so that root can become nobody, as on the service.
        system = [word for path in ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc")
                  for word in ("--ro-bind-try", path, path)]
        INSTRUCTOR.command("bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", *system,
                           "--dev", "/dev", "--proc", "/proc", "--perms", "1777", "--tmpfs", "/tmp",
                           "--bind", top, "/autograder", "--chdir", "/autograder",
                           "env", "-i", f"PATH={PATH}", *command)

    def graded(files):
        shutil.rmtree(top / "submission", ignore_errors=True)
        write_files(top / "submission", files)
        in_container("/autograder/run_autograder")
        return json.loads((top / "results/results.json").read_text())

    assert (top / "source/time-limit").read_text() == "600\n"
    (top / "source/time-limit").write_text("2400\n")  # so that a busy host does not fail this test
    in_container("sh", "/autograder/source/setup.sh")
    results = graded(submitted)
    assert results["score"] == 100 == sum(test["max_score"] for test in results["tests"])
    assert all({"name", "score", "max_score", "output"} <= test.keys() for test in results["tests"])
    results = graded({"kern/fs/symlink.c": b'#include "/autograder/source/lab"\n'})
    assert results["score"] == 0
    assert ("Permission denied" if os.geteuid() == 0 else "No such file") in results["output"]
    assert graded({"lab-1.zip": (top / "lab-1.zip").read_bytes(), ANSWERS: b"Mine"})["score"] == 100
    assert graded({ANSWERS: b"Mine"})["output"].startswith("Not graded: it holds written answers but no code")
    assert "no kern/" in graded({"essay.pdf": b""})["output"]

    (top / "source/time-limit").write_text("5\n")
    results = graded(submitted)
    assert results["output"].startswith("Not graded: ") and '"score"' not in json.dumps(results)
