"""Turns the cases of the guest test programs into pytest tests."""

import re
from pathlib import Path

import pytest

SOURCES = sorted((Path(__file__).parent / "guest").glob("*.c"))
CASES = {source.stem: re.findall(r"^CASE\((\w+),", source.read_text(), re.MULTILINE) for source in SOURCES}
PROGRAMS = [program for program in CASES if program != "harness"]  # whose cases fail on purpose


def names(programs=PROGRAMS):
    return [f"{program}.{case}" for program in programs for case in CASES[program]]


def judge(name, output, fair_reasons):
    """Passes, fails or skips as the case did. A skip for any but the given reasons is a failure."""
    verdict = re.search(rf"^{re.escape(name)} (.*)\n((?:  .*\n)*)", output, re.MULTILINE)
    if not verdict:
        pytest.fail(f"{name} gave no verdict. The output ends:\n{output[-2000:]}", pytrace=False)
    outcome, _, reason = verdict[1].partition(": ")
    if outcome == "skipped" and re.fullmatch(fair_reasons, reason):
        pytest.skip(reason)
    if outcome != "ok":
        pytest.fail(verdict[0], pytrace=False)
