"""Run the tests; the last line is `N passed, N failed`. Arguments after -- go to pytest."""

import argparse
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from ..host import BUILD, TOP, MetrixError, environment_without_make, make

# A file stays with one worker, so that what its tests share is built or booted once.
PARALLEL = ["-n", "2", "--dist", "loadfile"]


def has_module(python: str, module: str) -> bool:
    command = [python, "-c", f"import {module}"]
    return Path(python).exists() and subprocess.run(command, capture_output=True).returncode == 0


def pytest_command() -> list[str]:
    # The python3 on the PATH often cannot see the distribution's modules.
    for python in ("/usr/bin/python3", sys.executable):
        if has_module(python, "pytest"):
            return [python, "-m", "pytest", *(PARALLEL if has_module(python, "xdist") else [])]
    raise MetrixError("pytest is not installed; `make doctor` names its package")


def count(report: Path) -> tuple[int, int]:
    """How many tests of a JUnit report passed, and how many failed."""
    outcomes = [{child.tag for child in case} for case in ElementTree.parse(report).iter("testcase")]
    passed = sum(not outcome & {"failure", "error", "skipped"} for outcome in outcomes)
    return passed, sum(bool(outcome & {"failure", "error"}) for outcome in outcomes)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="run the slow tests too")
    parser.add_argument("pytest", nargs="*", metavar="ARGUMENT")


def main(arguments: argparse.Namespace) -> int:
    make("all", "guest-tests")
    report = BUILD / "tests.xml"
    report.unlink(missing_ok=True)
    selection = [] if arguments.full else ["-m", "not full"]
    command = [*pytest_command(), "-q", f"--junit-xml={report}", *selection, *arguments.pytest]
    status = subprocess.run(command, cwd=TOP, env=environment_without_make()).returncode
    if not report.exists():
        raise MetrixError("pytest ended without a report")
    print("%d passed, %d failed" % count(report))
    return status
