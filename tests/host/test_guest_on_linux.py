"""Runs the guest tests on this Linux host. That checks the tests: what they ask of Metrix, Linux does."""

import functools
import os
import platform
import re
import signal
import subprocess

import pytest

import guest_cases

FAIR_REASONS = "needs Metrix" if os.geteuid() == 0 else "needs Metrix|needs root"


def obstacle(program):
    """Why this host cannot judge an i386 program, if it cannot."""
    # Where an emulator would step in, its answers would be taken for Linux's.
    if not re.fullmatch(r"x86_64|i\d86", platform.machine()):
        return f"its processor is {platform.machine()}"
    try:
        status = subprocess.run([program, "--list"], capture_output=True).returncode
    except OSError as error:
        return error.strerror
    return "their system calls are forbidden" if status == -signal.SIGSYS else None


@pytest.fixture(scope="module")
def run_program(build, tmp_path_factory):
    if reason := obstacle(build("guest-tests") / "tests/guest/harness"):
        pytest.skip(f"this host cannot run i386 programs: {reason}")

    @functools.cache
    def run_program(program, *arguments):
        scratch = tmp_path_factory.mktemp(program)
        result = subprocess.run([build("guest-tests") / "tests/guest" / program, *arguments],
                                env={"TMPDIR": scratch}, stdin=subprocess.DEVNULL, capture_output=True,
                                text=True, errors="replace", timeout=600)
        assert not list(scratch.iterdir()), "a scratch directory was left behind"
        return result
    return run_program


@pytest.mark.parametrize("name", guest_cases.names())
def test_on_linux(name, run_program):
    result = run_program(name.split(".")[0])
    guest_cases.judge(name, result.stdout + result.stderr, FAIR_REASONS)


def test_every_case_is_collected(run_program):
    for program, cases in guest_cases.CASES.items():
        assert re.findall(r"^\w+", run_program(program, "--list").stdout, re.MULTILINE) == cases


def test_a_case_runs_alone(run_program):
    result = run_program("files", "holes")
    assert (result.returncode, result.stdout) == (0, "files.holes ok\n")


def test_an_unknown_case_is_an_error(run_program):
    result = run_program("files", "no_such_case")
    assert result.returncode == 2 and "no case is called no_such_case" in result.stderr


@pytest.mark.parametrize("mistake, expected, actual", [
    ("value", "5", "4"),
    ("error", "-1 with errno 13 (Permission denied)", "-1 with errno 2 (No such file or directory)"),
    ("in_grandchild", '"right"', '"wrong"'),
    ("early_exit", "the case runs to its end", "exit status 0"),
    ("crash", "the case runs to its end", "killed by signal 11"),
])
def test_a_failure_gives_rule_expected_and_actual(mistake, expected, actual, run_program):
    result = run_program("harness", f"wrong_{mistake}")
    assert result.returncode == 1
    assert result.stdout.startswith(f"harness.wrong_{mistake} FAILED\n  rule:     ")
    assert f"  expected: {expected}\n  actual:   {actual}\n  repeat:   " in result.stdout
