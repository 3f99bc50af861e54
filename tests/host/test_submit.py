"""The warnings of `make submit`. tests/system/test_course.py submits after a real `make measure`."""

import os
import re
import shutil
import sys
import zipfile
from decimal import Decimal

import pytest

from course_support import Clone, pack, tree
from metrixlib import labs
from metrixlib.grading import rubric
from metrixlib.measuring.results import Result, Run, write_csv
from metrixlib.source.repository import write_files
from metrixlib.student.review import unanswered

ANSWERS, SAVED = "labs/02-namecache/answers.md", "labs/02-namecache/measurement.csv"
SOURCE = "kern/fs/namei.c"
SAVERS = {
    "plain": lambda text: text.encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252", "replace"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "padded": lambda text: text.replace("\n", "  \n").rstrip().encode(),
}


def answered(template):
    return re.sub(r"^## .*", r"\g<0>\nIt took 3 µs.", template, flags=re.MULTILINE)


class Student(Clone):
    def measure(self, lab, with_code=True):
        script = "import sys; sys.path[0] = 'tools'; from metrixlib.student.submission import *; " \
                 "print(code_name(kernel_sources()))"
        code = self.command(sys.executable, "-c", script).strip() if with_code else ""
        path = self.top / labs.find(lab).folder / "measurement.csv"
        write_csv(path, [Result(Run(f"lab{lab}"), "t", "s", metric="time", value=Decimal(1))], code)

    def finish(self, lab):
        for name in rubric.load(lab).collects:
            if name.endswith(".md"):
                (self.top / name).write_text(answered(self.read(name)))
            elif name.endswith(".csv"):
                self.measure(lab)
            elif not labs.in_kernel(name):
                self.append(name, "/* mine */\n")

    def warnings(self, lab=2):
        said = self.command(sys.executable, "tools/metrix", "submit", str(lab))
        assert zipfile.is_zipfile(self.top / f"build/submit/lab-{lab}.zip")
        return re.findall(r"^metrix: (?:warning: )?(.*)", said, re.MULTILINE)


@pytest.fixture
def student(tmp_path):
    """One who has no git, and has finished lab 2."""
    write_files(tmp_path / "my tree", tree())
    student = Student(tmp_path / "my tree")
    student.append(SOURCE, "int mine;\n")
    student.finish(2)
    return student


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("lab", rubric.labs())
def test_a_template_answers_nothing_and_words_under_each_heading_answer_all(lab, saver):
    template = tree()[f"{labs.find(lab).folder}/answers.md"].decode()
    loaded, save = rubric.load(lab), SAVERS[saver]
    assert list(unanswered(loaded, "A", save(template))) == [
        f"question {number} ({each.name}) is not answered in A"
        for number, each in enumerate(loaded.questions, 1)]
    assert not list(unanswered(loaded, "A", save(answered(template))))


@pytest.mark.parametrize("second, is_answer", [
    ("## 2. Design\nTODO\n<!-- later -->\n---", False), ("## 2. Design\n|a|b|\n|-|-|\n|1||", False),
    ("## 2. Design\n|a|b|\n|-|-|\n|1|2|", True), ("## 2. Design\n```\n## 3. In gdb\n```", True),
    ("## 2. Design\n### 3. Events\nThese.", True), ("**Question 2**\nThis.", True), ("# 2) 设计\n这个", True),
    ("Design\nThis.", False)])
def test_what_counts_as_an_answer(second, is_answer):
    text = f"## 1.\nYes.\n{second}\n## 3.\nYes.\n## 4.\nYes."
    assert ["question 2" in each for each in unanswered(rubric.load(2), "A", text.encode())] \
        == ([] if is_answer else [True])


@pytest.mark.full
def test_a_complete_submission_of_any_lab_has_no_warning_with_or_without_git(student):
    for lab in rubric.labs():
        student.finish(lab)
    assert [each for lab in rubric.labs() for each in student.warnings(lab)] == []
    student.git("init", "--quiet")
    student.commit_all("Mine")
    student.make("begin", "LAB=2")
    assert student.warnings() == []


def test_an_untouched_lab_is_told_all_that_it_lacks(student):
    said = student.warnings(3)
    assert said[0] == "labs/03-vfork/question.c is part of this lab, and is still as it was handed out"
    assert [each[:10] for each in said[1:5]] == [f"question {number}" for number in (1, 2, 3, 4)]
    assert said[5:] == ["labs/03-vfork/measurement.csv is missing; run `make measure LAB=3`, and then "
                        "`cp build/measure/lab-3.csv labs/03-vfork/measurement.csv`"]


def test_an_editor_that_saves_files_again_changes_nothing(student):
    student.append(SOURCE, "/* It's a comment. */ // So is this.\n")
    names = [ANSWERS, SAVED, SOURCE, "user/bin/cat.c", "docs/student.md", "README.md"]
    for save, name in zip([*SAVERS.values()][1:] * 2, names):
        (student.top / name).write_bytes(save(student.read(name)))
    write_files(student.top, dict.fromkeys(["kern/.main.c.swp", "kern/main.c~", ".cache/clangd/x"], b"x"))
    assert student.warnings() == []


def test_a_measurement_is_stale_once_the_code_changes_whatever_its_date(student):
    student.append(SOURCE, "int more;\n")
    os.utime(student.top / SOURCE, (0, 0))
    [said] = student.warnings()
    assert said.startswith(f"{SAVED} was measured before your last change to the kernel; run `make measure")
    student.measure(2)
    (student.top / "build/measure").mkdir()
    (student.top / SAVED).rename(student.top / "build/measure/lab-2.csv")
    assert student.warnings() == [f"{SAVED} is missing; run `cp build/measure/lab-2.csv {SAVED}`"]


def test_a_measurement_that_names_no_code_goes_by_its_date_and_another_labs_is_noticed(student):
    student.measure(2, with_code=False)
    assert student.warnings() == []
    os.utime(student.top / SAVED, (0, 0))
    assert "was measured before" in student.warnings()[0]
    student.measure(1)
    shutil.copy(student.top / "labs/01-symlinks/measurement.csv", student.top / SAVED)
    assert "holds no results of lab 2" in student.warnings()[0]


def test_changed_and_new_files_that_stay_behind_are_named(student):
    for name in ("boot/kernel.ld", "user/bin/cat.c"):
        student.append(name, "/* mine */\n")
    write_files(student.top, {"labs/02-namecache/plot.png": b"\x89PNG\0", "kern/fs/mine.h": b"int mine;\n"})
    student.measure(2)
    assert student.warnings() == [f"{what}, but will not be collected" for what in (
        "boot/kernel.ld is changed", "labs/02-namecache/plot.png is new", "user/bin/cat.c is changed")]


def test_what_an_adopted_solution_brings_is_not_the_students_change(tmp_path):
    student = Student.of(tree(), tmp_path / "tree")
    assert not all(map(labs.in_kernel, pack(2).after))
    pack(2).write(tmp_path / "pack.zip")
    student.adopt_without_booting(tmp_path / "pack.zip")
    student.finish(3)
    assert student.warnings(3) == []
