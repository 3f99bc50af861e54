"""The grader's verdict on lab 0, which has findings and a benchmark where the other labs have a kernel."""

import re
import shutil

import pytest

from metrixlib import host
from metrixlib.grading import grader, rubric
from metrixlib.instructor import workshop

SEED = 4242
FOLDER = "labs/00-measuring"
REFERENCE = f"{FOLDER}/instructor/submission/{FOLDER}"


@pytest.fixture(scope="module")
def lab():
    grader.build_tools(loaded := rubric.load(0))
    host.make("lab0")
    return loaded


@pytest.fixture
def grade(lab, tmp_path):
    """Grades a folder's findings, with some values changed, and its calltime or another."""
    def grade(source, changes=None, only=(), calltime=None):
        findings = (host.TOP / source / "findings.txt").read_text()
        for name, value in (changes or {}).items():
            findings, count = re.subn(rf"(?m)^{name}:.*", f"{name}: {value}", findings)
            assert count == 1
        for folder in FOLDER, f"build/{FOLDER}":
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / FOLDER / "findings.txt").write_text(findings, newline="\r\n")
        shutil.copy(host.BUILD / FOLDER / "specimen", tmp_path / "build" / FOLDER)
        (tmp_path / "build" / FOLDER / "calltime").write_bytes(
            calltime or (host.BUILD / source / "calltime").read_bytes())
        results = grader.grade(lab, workshop.built_here(lab.reference), tmp_path, SEED, only)
        print(results.text())
        return results
    return grade


def shares(results):
    return {outcome.test.name: outcome.share for outcome in results.outcomes}


@pytest.mark.full
def test_reference_scores_100(grade):
    assert grade(REFERENCE).score == 100


def test_untouched_handout_scores_0(grade):
    assert grade(FOLDER).score == 0


def test_another_students_findings_lose_what_is_personal(grade):
    assert shares(grade(REFERENCE, {"login": "other"}, ["arguments"])) == {"arguments": 1 / 4}


@pytest.mark.full
def test_each_wrong_value_loses_its_share_and_the_truth_is_not_told(grade):
    results = grade(REFERENCE, {
        "token": "nan", "word": "", "stack-bytes": 60, "instructions": 56, "time-write": 3000, "busy": 1120,
        "evans-setuid": "8 13 0 6 0 6", "evans-gettimeofday": "8 13 19 76 0 6", "evans-write": "8 13",
        "busiest": "copy_to_user", "interval": 1})
    assert shares(results) == pytest.approx({
        "arguments": 2 / 4, "trap": 2 / 4, "benchmark": 1, "times": 3 / 4,
        "evans": 1 / 5, "busy": 0, "spread": 2 / 3})
    assert not re.search("16341918|ihcnwshj|clock_now", results.text())


@pytest.mark.full
def test_a_row_may_have_commas(grade):
    assert shares(grade(REFERENCE, {"evans-setuid": "8, 13, 0, 19, 0, 6"}, ["evans"])) == {"evans": 1}


@pytest.mark.full
def test_printing_the_right_times_is_no_benchmark(grade):
    findings = (host.TOP / REFERENCE / "findings.txt").read_text()
    cases = "".join(f"{call}) echo {time};; " for call, time in re.findall(r"time-(\w+): (\d+)", findings))
    script = f"#!/bin/sh\ncase $1 in {cases}esac\n"
    results = grade(REFERENCE, only=["benchmark", "busy"], calltime=script.encode())
    assert shares(results) == {"benchmark": 0, "busy": 0}
    assert "the calls that" in results.text()
