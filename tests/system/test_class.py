"""A class of 200, from Canvas's download to its filled-in sheet, with the real compiler and emulator."""

import csv
import re
import signal
import subprocess

import pytest

import made_up_class
from course_support import Clone
from made_up_class import CUT_SHORT, ESSAY, MISSING, OVERSIZED, TROUBLES
from made_up_services import csv_rows
from metrixlib.host import TOP
from metrixlib.instructor.similarity import REFERENCE, SECOND

pytestmark = pytest.mark.full

LAB = 3
CAUSES = {MISSING: "missing", CUT_SHORT: "cut short", OVERSIZED: "larger than 4 MB", ESSAY: "no kern/"}


def test_a_class_of_200(tmp_path):
    made_up_class.write(tmp_path, LAB, students := made_up_class.enrol(LAB, 200))
    command = [TOP / "tools/metrix", "grade-class", tmp_path / "canvas.zip", "--roster",
               tmp_path / "canvas.csv",
               "--due=2027-03-05", "--late-penalty=10%"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        assert any("min left" in line for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "the same command goes on" in first.stderr.read()
    kernels = int(re.search(r"kernels still to grade: (\d+)", Clone(TOP).command(*command))[1])
    assert 18 <= kernels < len({work.name for work in students.values() if work not in TROUBLES}) - 2

    with open(tmp_path / "canvas-grades/gradebook.csv", encoding="utf-8-sig") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    sheet = {row[1]: row[-1] for row in csv_rows(tmp_path / "canvas-grades/canvas-import.csv")[2:]}
    families = {str(each.number): work.family for each, work in students.items() if work not in TROUBLES} \
        | {REFERENCE: "reference", SECOND: "second"}
    assert list(rows) == [str(each.number) for each in students]
    for (person, work), row in zip(students.items(), rows.values()):
        grade = sheet.get(row["id"], "")
        if work in TROUBLES:
            assert row["score"] == grade == "" and CAUSES[work] in row["flags"], row
            continue
        score, is_right = float(row["score"]), work.kind in ("correct", "copied", "disguised")
        assert (score == 100) == is_right, (work.name, row)
        assert float(grade) == pytest.approx(max(0, score - 10 * made_up_class.is_late(person)))
        assert bool(re.search("panic|hang|triple fault", row["flags"])) >= (work.kind == "crashing"), row
        alike = re.findall(r"similar: \d+% to (.*?)(?: \(| and |,)", row["flags"])
        assert {families[each] for each in alike} == {work.family} - {"starter"}, row
