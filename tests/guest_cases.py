"""Turns the cases of the guest test programs into pytest tests."""

import re
from pathlib import Path

import pytest

SOURCES = sorted((Path(__file__).parent / "guest").glob("*.c"))
CASES = {source.stem: re.findall(r"^CASE\((\w+),", source.read_text(), re.MULTILINE) for source in SOURCES}
PROGRAMS = [program for program in CASES if program != "harness"]  # whose cases fail on purpose
FIRST_WITH_ENDING = {}


def names(programs=PROGRAMS):
    return [f"{program}.{case}" for program in programs for case in CASES[program]]


def judge(name, output, fair_reasons):
    """Passes, fails or skips as the case did. A skip for any but the given reasons is a failure."""
    verdict = re.search(rf"^{re.escape(name)} (.*)\n((?:  .*\n)*)", output, re.MULTILINE)
    if not verdict:
        # One panic leaves many cases without a verdict, and is shown for the first alone.
        first = FIRST_WITH_ENDING.setdefault(output[-2000:], name)
        cause = f"The output ends:\n{output[-2000:]}" if first == name else f"The cause is under {first}."
        pytest.fail(f"{name} gave no verdict. {cause}", pytrace=False)
    outcome, _, reason = verdict[1].partition(": ")
    if outcome == "skipped" and re.fullmatch(fair_reasons, reason.partition(";")[0]):
        pytest.skip(reason)
    if outcome != "ok":
        pytest.fail(verdict[0], pytrace=False)
