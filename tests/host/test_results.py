"""Result lines, CSV and the before-and-after table."""

import csv
import zlib
from decimal import Decimal

import pytest

from metrixlib.host import MetrixError
from metrixlib.measuring import results, tables
from metrixlib.measuring.experiment import with_instructions
from metrixlib.measuring.results import Result, Run

RUN = Run("lab3", "2", "i486", "3200")
BEGIN = "begin|suite=lab3|stage=2|machine=i486|memory_kb=3200"
FIGURE = "result|exit|vfork|heap (KB)|64|time|us|40.50|"
SKIPPED = "result|exit|other||||||skipped: needs lab 3"
PARSED = [Result(RUN, "exit", "vfork", "heap (KB)", Decimal(64), "time", "us", Decimal("40.50")),
          Result(RUN, "exit", "other", remark="skipped: needs lab 3")]


def lines(*bodies, version=1):
    numbered = [f"@metrix{version}|{serial}|{body}" for serial, body in enumerate(bodies)]
    return [f"{line}|{zlib.crc32(line.encode()):08x}" for line in numbered]


GOOD = lines(BEGIN, FIGURE, SKIPPED, "end")


def parse(log, newline="\n"):
    return results.parse_log(newline.join(log), "log")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n", "\r"])
def test_results_are_found_in_a_serial_log(newline):
    log = ["GRUB \ufffd\x1b[H", "# measure 3", *(f"[10:04] # {line} " for line in GOOD), "== exit ==", "# "]
    assert parse(log, newline) == PARSED


def test_a_log_may_hold_several_runs_and_new_labels():
    both = parse(GOOD + lines("begin|suite=lab3|stage=3|colour=beige", FIGURE, "end"))
    assert [result.run for result in both] == [RUN, RUN, Run("lab3", "3")]


def test_any_changed_or_lost_character_is_noticed():
    for index, line in enumerate(GOOD):
        for at in range(len(line)):
            for replacement in ("", chr(ord(line[at]) ^ 1), "\ufffd"):
                with pytest.raises(MetrixError):
                    parse([*GOOD[:index], line[:at] + replacement + line[at + 1:], *GOOD[index + 1:]])


@pytest.mark.parametrize("log, message", [
    (["noise", GOOD[0], GOOD[1].replace("40", "41")], "log:3: the line is damaged"),
    ([GOOD[0], *GOOD[2:]], "log:2: result line 1 is missing"),
    (GOOD[1:], "log:1: result line 0 is missing"),
    (GOOD[:3], "log:3: the results are cut short after result line 2"),
    (GOOD[:3] + GOOD, "log:3: the results are cut short after result line 2; lines 1 to 3 are left out"),
    (lines(BEGIN, version=2), "log:1: this is format 2"),
    (lines(BEGIN, FIGURE.replace("40.50", "NaN")), "log:2: 'NaN' is not a number"),
    (lines(BEGIN, "result|too|few"), "log:2: this is no kind of result line"),
    (["# halt"], "log: there are no results"),
])
def test_a_bad_log_is_refused_with_its_place(log, message):
    with pytest.raises(MetrixError, match=message):
        parse(log)


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(tmp_path):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'quoted"]
    rows = [Result(RUN, text, 'a, "b"', value=Decimal("-0.50")) for text in texts]
    results.write_csv(tmp_path / "new/r.csv", rows)
    with open(tmp_path / "new/r.csv", newline="") as file:
        saved = list(csv.DictReader(file))
    assert [row["test"] for row in saved] == ["'" + text for text in texts]
    assert {(row["format"], row["machine"], row["series"], row["x"], row["value"]) for row in saved} == {
        ("1", "i486", 'a, "b"', "", "-0.50")}


def test_only_an_operations_time_becomes_instructions():
    waiting = Result(RUN, "cold", "plain", metric="elapsed", unit="us", value=Decimal(500))
    derived = [(result.metric, result.value) for result in with_instructions([*PARSED, waiting])]
    assert derived == [("time", Decimal("40.5")), ("instructions", 2025), ("", None), ("elapsed", 500)]


def test_table_joins_rows_and_marks_what_one_side_lacks():
    def time(series, x, value):
        return Result(RUN, "exit", series, "heap", Decimal(x), "time", "us", Decimal(value))

    note = Result(RUN, "exit", remark="About it.")
    before = [note, Result(RUN, "exit", remark="Only a fork."), time("fork", 0, "1200"),
              Result(RUN, "exit", "vfork", "heap", Decimal(64), remark="skipped: needs lab 3")]
    after = [note, time("fork", 0, "300.5"), time("vfork", 64, "0")]
    assert tables.before_and_after(before, after).splitlines() == [
        "== exit ==",
        "About it.",
        "(before) Only a fork.",
        "                 time (us)",
        "       heap   before after  speed-up",
        "fork      0  1,200.0 300.5     3.99x",
        "vfork    64        -   0.0         -  (before) skipped: needs lab 3",
    ]


def test_a_markdown_table_keeps_its_cells_as_written_and_may_have_no_rows():
    assert tables.markdown(["row", "time"], "<>", [["007", "1.50"]]).split("\n")[2] == "| 007   |   1.50 |"
    assert tables.markdown(["row", "time"], "<>", []).startswith("| row ")
