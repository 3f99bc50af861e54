"""A failure of the host is never a score, and one of the kernel always is. The doctor finds the first."""

import json
import re
import struct
import subprocess

import pytest

from course_support import tree
from faulty_hosts import with_fault
from made_up_labs import LEAKS, grade, shell, write_lab
from metrixlib import disk, emulators, host
from metrixlib.grading import debugger
from metrixlib.grading.kernel import Kernel
from metrixlib.grading.results import NotGraded
from metrixlib.instructor import workshop
from metrixlib.source.repository import write_files

full = pytest.mark.full

CHECKS = '''
import signal
import threading

attempts = []

def is_starter(trial):
    return "stage-0" in str(trial.kernel)

def signalled(trial, name, times=9, starter_too=False):
    if len(attempts) < times and (starter_too or not is_starter(trial)):
        attempts.append(trial)
        trial.guest.bochs.process.send_signal(signal.Signals[name])
    trial.shell("true")

def paused(trial):
    bochs = trial.guest.bochs.process
    bochs.send_signal(signal.SIGSTOP)
    threading.Timer(3, bochs.send_signal, [signal.SIGCONT]).start()
    trial.shell("true")

def absurd_answer(trial):
    int("1" if is_starter(trial) else "one")

def absurd_file(trial):
    int(trial.submitted("checks.py"))

def broken(trial):
    int("one")

def alarm(trial):
    signal.raise_signal(signal.SIGALRM)
'''


def check(function, **parameters):
    return {"name": "it", "check": function, "with": parameters, "seconds": 0.3}


def graded(folder, test, **more):
    write_lab(folder, [test, shell("next", "true")], CHECKS, deductions=[LEAKS])
    return grade(folder, workshop.built_here(["STAGE=1"]),
                 starter=lambda _: workshop.built_here(["STAGE=0"]), **more)


def test_the_kernel_that_grub_gets_has_a_table_of_sections():
    """GRUB 2.12 refuses one that has none."""
    loadable = Kernel(workshop.built_here(["STAGE=1"])).loadable
    table, size, count = struct.unpack_from("<32xI10xHH", loadable)
    assert table > 0 and count > 0 and table + size * count == len(loadable) < host.MEGABYTE


@pytest.mark.parametrize("field, value", [(12, 0xC0100000), (12, 0), (16, 512 * 1024), (20, 1 << 30)],
                         ids=["far", "low", "long", "many-zeros"])
def test_a_kernel_of_an_odd_shape_is_left_to_grub(field, value):
    loadable = bytearray(Kernel(workshop.built_here(["STAGE=1"])).loadable)
    assert disk.suits_small_loader(bytes(loadable), [], 32)
    (first_segment,) = struct.unpack_from("<28xI", loadable)
    struct.pack_into("<I", loadable, first_segment + field, value)
    assert not disk.suits_small_loader(bytes(loadable), [], 32)


@pytest.mark.parametrize("flags, options", [
    (["-rc filename"], ["-rc"]), (["-debugger", "-rc filename"], ["-debugger", "-rc"]), (["-q"], [])],
    ids=["2.7", "3.0", "no-debugger"])
def test_each_bochs_gets_the_options_that_it_knows(tmp_path, monkeypatch, flags, options):
    (tmp_path / "bochs").write_text("#!/bin/sh\n" + "".join(f"echo '  {flag}  text' >&2\n" for flag in flags))
    (tmp_path / "bochs").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert emulators.bochs_debugger_options() == options


@pytest.mark.parametrize("test, cause", [
    pytest.param(check("signalled", name="SIGKILL"), "the host ended Bochs with SIGKILL", id="killed"),
    pytest.param(check("signalled", name="SIGSTOP"), "let Bochs hardly run", id="starved", marks=full),
    pytest.param(check("signalled", name="SIGSEGV", starter_too=True),
                 "with the starter too, in it: .*Segmentation fault", id="crashing", marks=full),
    pytest.param(check("broken"), "with the starter too, in it: ValueError", id="broken-check", marks=full)])
def test_the_hosts_failure_is_no_score(tmp_path, monkeypatch, test, cause):
    monkeypatch.setattr(debugger, "BACKSTOP_SECONDS", 20)
    with pytest.raises(NotGraded, match=cause):
        graded(tmp_path, test)


@full
@pytest.mark.parametrize("test", [check("paused"), check("signalled", name="SIGSEGV", times=1)],
                         ids=["paused", "crashed-once"])
def test_a_passing_trouble_costs_no_points(tmp_path, test):
    assert (results := graded(tmp_path, test)).flawless, results.text()


@pytest.mark.parametrize("test, verdict", [
    pytest.param(check("signalled", name="SIGSEGV"), "stopped", id="crashes-bochs", marks=full),
    pytest.param(check("absurd_answer"), "check error", id="absurd-answer", marks=full),
    pytest.param(check("absurd_file"), "check error", id="absurd-file")])
def test_what_only_the_submission_causes_costs_it_that_test(tmp_path, test, verdict):
    results = graded(tmp_path, test)
    assert [outcome.verdict for outcome in results.outcomes] == [verdict, "ok", "ok"] and results.score == 95


@full
def test_stalling_until_the_time_limit_keeps_what_was_earned_and_escapes_no_deduction(tmp_path):
    write_lab(tmp_path, [shell("first", "true"), check("alarm")], CHECKS, deductions=[LEAKS | {"points": 2}])
    results = grade(tmp_path, workshop.built_here(["STAGE=1"]), seconds=3600,
                    starter=lambda _: workshop.built_here(["STAGE=0"]))
    assert [outcome.verdict for outcome in results.outcomes] == ["ok", "out of time", "out of time"]
    assert results.score == 5 - 2 and "The time for grading ran out" in results.gradescope()["output"]


@full
def test_a_time_limit_in_which_no_kernel_could_finish_is_no_score(tmp_path):
    with pytest.raises(NotGraded, match="too slow"):
        graded(tmp_path, check("paused"), seconds=2)


def on_faulty_host(folder, fault, *arguments):
    host.make("disk", "grading-tools")
    return subprocess.run([*with_fault(folder, fault), host.TOP / "tools/metrix", *arguments], text=True,
                          env=host.environment_without_make(), capture_output=True, timeout=900)


@pytest.mark.parametrize("fault, cause", [
    ("refusing", "Bochs did not start: .*(cpu|CPU)"),
    pytest.param("loader", "the starter does not boot either: .*Too little memory", marks=full),
    pytest.param("deaf", "the starter does not boot either", marks=full),
    pytest.param("full-disk", "No space left on device|is full", marks=full)])
def test_grade_names_the_cause_and_leaves_no_score(tmp_path, fault, cause):
    (output := tmp_path / "results.json").write_text('{"score": 100}')
    done = on_faulty_host(tmp_path, fault, "grade", "--lab=1", "--output", output,
                          "--kernel", workshop.built_here(["STAGE=1"]))
    assert done.returncode == 125 and "Score" not in done.stdout, done.stdout + done.stderr
    assert re.match(f"Not graded: .*({cause})", done.stdout.splitlines()[-1]), done.stdout
    assert '"score"' not in output.read_text() and re.search(cause, json.loads(output.read_text())["output"])


@full
def test_a_broken_qemu_is_no_score_in_the_lab_that_uses_it(tmp_path):
    done = on_faulty_host(tmp_path, "qemu", "grade", "--lab=6", "--test=qemu-bursts")
    assert re.match("Not graded: .*unsupported machine", done.stdout.splitlines()[-1]), done.stdout


@full
def test_a_broken_compiler_is_no_build_error(tmp_path):
    write_files(top := tmp_path / "tree", tree())
    done = subprocess.run([*with_fault(tmp_path, "assembler"), "make", "grade", "LAB=1"], cwd=top, text=True,
                          env=host.environment_without_make(), capture_output=True)
    assert re.search(r"^Not graded: .*out of order.*\n\Z", done.stdout, re.M), done.stdout + done.stderr


@full
@pytest.mark.parametrize("fault, problems, cause", [
    ("refusing", ["run in bochs", "grade"], "cpu directive malformed"),
    ("deaf", ["grade"], "the starter does not boot either"),
    ("gdb", ["debug"], "Python scripting is not supported"),
    ("qemu", ["run in qemu"], "unsupported machine")])
def test_the_doctor_names_what_does_not_work(tmp_path, fault, problems, cause):
    done = on_faulty_host(tmp_path, fault, "doctor")
    assert re.findall("^PROBLEM +([^:]*)", done.stdout, re.MULTILINE) == problems, done.stdout
    assert done.returncode == 1 and cause in done.stdout
