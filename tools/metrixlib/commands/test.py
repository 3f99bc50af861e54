"""Run the tests; the last line is `N passed, N failed`. Arguments after -- go to pytest."""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from ..host import BUILD, TOP, MetrixError, environment_without_make, make

# A file stays with one worker, so that what its tests share is built or booted once.
PARALLEL = ["-n", "2", "--dist", "loadfile"]

# What docs/checking.md lists. These are few and long, so they are dealt out singly, the longest first.
TRUST = [*(f"tests/system/test_trust_{name}.py"
           for name in ("faults", "power", "ports", "answers", "checking")),
         "tests/host/test_storage.py::test_damage_is_reported_and_survived",
         "tests/host/test_fsck.py::test_random_damage_is_repaired_in_one_run",
         "tests/host/test_trust_mutations.py", "tests/host/test_calls_table.py"]
TRUST_PARALLEL = ["-n", "2", "--dist", "load"]


def has_module(module: str) -> bool:
    return subprocess.run([sys.executable, "-c", f"import {module}"], capture_output=True).returncode == 0


def pytest_command(parallel: list[str]) -> list[str]:
    if not has_module("pytest"):
        raise MetrixError("pytest is not installed; `make doctor` names its package")
    return [sys.executable, "-m", "pytest", *(parallel if has_module("xdist") else [])]


def count(report: Path) -> tuple[int, int]:
    """How many tests of a JUnit report passed, and how many failed."""
    outcomes = [{child.tag for child in case} for case in ElementTree.parse(report).iter("testcase")]
    passed = sum(not outcome & {"failure", "error", "skipped"} for outcome in outcomes)
    return passed, sum(bool(outcome & {"failure", "error"}) for outcome in outcomes)


def skips(report: Path) -> Counter[str]:
    """How many tests were skipped for each reason. pytest's own list names the line of code that skipped."""
    return Counter(each.get("message", "") for each in ElementTree.parse(report).iter("skipped"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--full", action="store_true", help="run the slow tests too")
    choice.add_argument("--trust", action="store_true",
                        help="run only the tests of real programs, power cuts, faults and bad input")
    parser.add_argument("pytest", nargs="*", metavar="ARGUMENT")


def main(arguments: argparse.Namespace) -> int:
    make("all", "guest-tests")
    report = BUILD / "tests.xml"
    report.unlink(missing_ok=True)
    selection = TRUST if arguments.trust else [] if arguments.full else ["-m", "not full"]
    pytest = pytest_command(TRUST_PARALLEL if arguments.trust else PARALLEL)
    command = [*pytest, "-q", "-rfE", f"--junit-xml={report}", *selection, *arguments.pytest]
    status = subprocess.run(command, cwd=TOP, env=environment_without_make()).returncode
    if not report.exists():
        raise MetrixError("pytest ended without a report")
    for reason, tests in sorted(skips(report).items()):
        print(f"{tests:4} skipped: {reason}")
    print("%d passed, %d failed" % count(report))
    return status
