"""grade-class with a stand-in for the compiler and the emulator, so that a run takes milliseconds."""

import argparse
import csv
import functools
import io
import json
import os
import re
import zipfile

import pytest

import made_up_services
from metrixlib import host
from metrixlib.commands import grade_class
from metrixlib.grading import rubric
from metrixlib.instructor.changes import Starters
from metrixlib.instructor.kit import Kit
from metrixlib.instructor.sandbox import Sandbox
from metrixlib.source.repository import write_files

SOURCE, ANSWERS = "kern/fs/symlink.c", "labs/01-symlinks/answers.md"
QUESTIONS = [each.name for each in rubric.load(1).questions]
FULL_MARKS = 100 + sum(each.points for each in rubric.load(1).questions)
ANN, WEI, ZOE, RAM = PEOPLE = [made_up_services.Person(*each) for each in (
    (4401, "Ann", "Lee", "alee"), (4402, "伟", "王", "wwang"), (4403, "Zoë", "Müller", "zmuller"),
    (4404, "राम", "शर्मा", "rsharma"))]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return data.getvalue()


def lab_zip(score, **more):
    return zipped(work(score, **more))


def work(score, answers="One.\nTwo.\nThree.\n", lab=1):
    """Files to which the stand-in gives this score."""
    return {SOURCE: f"/* worth {score} */\n".encode(), ANSWERS: answers.encode(),
            "submission.json": json.dumps({"format": 1, "lab": lab}).encode()}


class StandIn(Kit):
    def prepare(self):
        pass

    def reuse(self, graded, files):
        return None

    def grade(self, files, seed):
        worth = re.search(rb"worth (\w+)", files.get(SOURCE, b""))
        if worth and worth[1] == b"fault":
            raise host.MetrixError("the host failed")
        score = int(worth[1]) if worth else 0
        return {"score": score, "tests": []}, f"Lab 1\nok first\nok second\nScore: {score}/100\n"


@functools.cache
def kit(lab=1):
    return StandIn(lab, Sandbox())


starters = functools.cache(Starters)


class Class:
    def __init__(self, top):
        self.top, self.folder, self.grades, self.options = top, top / "in", top / "in-grades", []

    def enrol(self, roster):
        (self.top / "roster.csv").write_text(roster)
        self.options = ["--roster", self.top / "roster.csv"]

    def download(self, files, sheet=None, **how):
        """From here on, the submissions are a service's zip, and its sheet is the roster."""
        self.folder = self.top / "in.zip"
        self.folder.write_bytes(made_up_services.download(files, **how))
        if sheet:
            self.options = ["--roster", self.sheet("roster.csv", sheet)]

    def sheet(self, name, rows):
        (self.top / name).write_bytes(made_up_services.csv_bytes(rows))
        return self.top / name

    def feedback_zip(self):
        with zipfile.ZipFile(self.grades / "feedback.zip") as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def hand_in(self, name, score, **more):
        """As a zip, or in a folder if the name is not a zip's."""
        write_files(self.folder, {name if name.endswith(".zip") else f"{name}/lab-1.zip":
                                  lab_zip(score, **more)})

    def run(self, *options, lab=("--lab=1",)):
        """Returns the gradebook's rows, by id."""
        grade_class.add_arguments(parser := argparse.ArgumentParser())
        grade_class.main(parser.parse_args(map(str, [self.folder, *lab, *self.options, *options])))
        rows = self.rows()
        assert len({row["id"] for row in rows}) == len(rows)
        return {row["id"]: row for row in rows}

    def rows(self):
        with open(self.grades / "gradebook.csv", encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def save_rows(self, rows, delimiter=","):
        with open(self.grades / "gradebook.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, {title: 0 for row in rows for title in row}, delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)

    def mark(self, path, *rows, titles="id"):
        """Each row is who, the mark for every question, and a comment."""
        path.write_text(f"{titles},{','.join(QUESTIONS)},comment\n"
                        + "".join(f"{who}{f',{mark}' * len(QUESTIONS)},{text}\n" for who, mark, text in rows))
        return path

    def read(self, name):
        return (self.grades / name).read_text()

    def edit(self, name, old, new):
        assert old in self.read(name)
        (self.grades / name).write_text(self.read(name).replace(old, new))

    def append(self, name, text):
        (self.grades / name).write_text(self.read(name) + text)


@pytest.fixture(name="course")
def course_fixture(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "install", lambda *groups: None)
    monkeypatch.setattr(grade_class, "Kit", lambda lab, sandbox: kit(lab))
    monkeypatch.setattr(grade_class, "Starters", starters)
    usual = os.umask(0o022)
    yield Class(tmp_path)
    os.umask(usual)
