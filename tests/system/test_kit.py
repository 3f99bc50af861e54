"""One grading serves every submission of the same code."""

from dataclasses import replace

import pytest

from course_support import tree
from made_up_labs import grade, write_lab
from metrixlib.instructor import workshop
from metrixlib.instructor.kit import Kit
from metrixlib.instructor.sandbox import Sandbox
from metrixlib.measuring import results
from metrixlib.student.submission import is_collected

ANSWERS, SAVED = "labs/01-symlinks/answers.md", "labs/01-symlinks/measurement.csv"

READER = '''
def reader(trial):
    trial.submitted("./rubric.json")
    trial.submitted("absent.md")
'''


@pytest.fixture(scope="module")
def kit():
    (kit := Kit(1, Sandbox())).prepare()
    return kit


def test_the_results_name_the_files_that_were_read_or_looked_for(tmp_path):
    write_lab(tmp_path, [{"name": "reader", "check": "reader"}], READER)
    graded = grade(tmp_path, workshop.built_here(["STAGE=1"])).gradescope()
    assert graded["extra_data"]["read"] == ["absent.md", "rubric.json"]


@pytest.mark.full
def test_a_result_is_fitted_to_other_prose(kit, tmp_path):
    code = {name: data for name, data in tree(1).items() if is_collected(name, [])}
    first = kit.grade(code, 1)
    graded = first[0]
    assert graded["score"] == 100 and graded["extra_data"]["read"] == [SAVED]
    assert kit.reuse(graded, code | {ANSWERS: b"Mine"}) == first
    assert kit.reuse(graded, code | {"kern/fs/more.c": b""}) is None

    def saved(tenths):
        figures = results.parse_log(graded["extra_data"]["reusable"]["measured"]["output"], "the run")
        results.write_csv(tmp_path / "saved.csv", [replace(each, value=each.value * tenths / 10)
                                                   if each.unit == "us" else each for each in figures])
        return code | {SAVED: (tmp_path / "saved.csv").read_bytes()}

    assert kit.reuse(graded, saved(11))[0]["score"] == 100
    false = kit.grade(saved(5), 1)
    assert false[0]["score"] == 95 and kit.reuse(graded, saved(5)) == false
    assert kit.reuse(false[0], code) == first

    graded["extra_data"]["reusable"]["asked_for"] = [ANSWERS]  # as a private check may
    assert kit.reuse(graded, code)[1] == first[1]
    assert kit.reuse(graded, code | {ANSWERS: b"Mine"}) is None


@pytest.mark.full
def test_no_source_can_include_the_prose(kit):
    files = {"kern/fs/more.c": f'#include "{SAVED}"\n'.encode()}
    failed = kit.grade(files | {SAVED: b"int fine;\n"}, 1)
    assert "measurement.csv: No such file" in failed[1] and failed[0]["extra_data"]["read"] == []
    assert kit.reuse(failed[0], files) == failed
