"""A students' tree on a host like WSL2 or an ARM Mac's Linux: no display, no bubblewrap, no i386 programs."""

import re
import signal
from pathlib import Path

import pytest

from course_support import tree
from metrixlib import labs
from metrixlib.grading import rubric

pytestmark = pytest.mark.full

ABSENT = {"bwrap", "apt-get"}  # without apt-get, asking for a missing package is a failure
HOSTED_GRADERS_MEGABYTES = 768
# A child of pytest's own would start with pytest's size as its peak.
WITH_PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print("\\0", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.fixture(scope="module")
def laptop(user):
    programs = user.at("laptop/bin")
    programs.write({"no_i386.c": Path(__file__).with_name("no_i386.c").read_bytes()})
    programs.run("gcc", "no_i386.c", "-o", "no_i386")
    found = {path.name: path for folder in ("/bin", "/usr/bin", "/usr/local/bin")
             for path in Path(folder).glob("*") if path.name not in ABSENT}
    for name, path in found.items():
        (programs.folder / name).symlink_to(path)
    return user.at("laptop").having(PATH=str(programs.folder)).under("no_i386")


@pytest.fixture(scope="module")
def beginner(laptop):
    return laptop.handed("beginner", tree(0, tuple(labs.ELECTIVES)))


@pytest.fixture(scope="module")
def graduate(laptop):
    """With every lab solved, the grader skips none of its checks."""
    return laptop.handed("graduate", tree(4))


def test_the_laptop_lacks_all_three(beginner):
    assert "DISPLAY" not in beginner.run("env")
    beginner.run("sh", "-c", "command -v bwrap", fails=True)
    beginner.make("build/user/bin/true")
    assert beginner.start("build/user/bin/true").wait() in (-signal.SIGSYS, 125)


@pytest.mark.parametrize("emulator", ["bochs", "qemu"])
def test_run(beginner, emulator):
    assert beginner.make("run", f"EMU={emulator}", "CMD=uname") == "Metrix\n"
    assert "typed0" in beginner.make("run", f"EMU={emulator}", typed="echo typed$?\n")


@pytest.mark.parametrize("emulator", ["bochs", "qemu"])
def test_run_with_a_display_that_does_not_answer(beginner, emulator):
    stale = beginner.having(WAYLAND_DISPLAY=str(beginner.folder / "no-such-socket")).under("timeout", "300")
    said = stale.make("run", f"EMU={emulator}", typed="echo typed$?\n")
    assert "without a window" in said and "typed0" in said


@pytest.mark.parametrize("emulator", ["bochs", "qemu"])
def test_debug(beginner, emulator):
    said = beginner.make("debug", f"EMU={emulator}", "AT=sys_getpid", "CMD=sh -c 'echo $$'", typed="bt\n")
    assert re.search(r"^#0 +sys_getpid .* at kern/", said, re.MULTILINE), said


def test_measure(beginner):
    assert re.search(r"Lab 1, before \(commit \w+\) and after \(now\)", beginner.make("measure", "LAB=1"))
    assert "<svg" in (beginner.folder / "build/measure/lab-1.html").read_text()


def test_make_test_skips_linux_and_says_why(beginner):
    said = beginner.having(PYTEST_ADDOPTS="-k 'test_guest_on_linux or pipes'").make("test")
    assert "this host cannot run i386 programs" in said
    passed = re.search(r"^([1-9]\d*) passed, 0 failed\n\Z", said, re.MULTILINE)[1]
    assert int(passed) == len(re.findall(rb"^CASE\(", tree()["tests/guest/pipes.c"], re.MULTILINE))


@pytest.mark.parametrize("lab", rubric.labs())
def test_grade(graduate, lab):
    model = rubric.load(lab).folder / "instructor/submission"
    graduate.write({str(path.relative_to(model)): path.read_bytes()
                    for path in model.rglob("*") if path.is_file()})
    report, _, kilobytes = graduate.run("python3", "-c", WITH_PEAK_MEMORY, "make", "grade",
                                        f"LAB={lab}").rpartition("\0")
    assert report.endswith("Score: 100/100\n"), report
    # That is the largest process, and the grader runs beside at most two emulators.
    assert 3 * (int(kilobytes) >> 10) < HOSTED_GRADERS_MEGABYTES
