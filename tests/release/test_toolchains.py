"""Other compilers and other Pythons than the host's usual ones. docs/setup.md says how to name them."""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import guest_cases
from course_support import Clone
from metrixlib import labs
from metrixlib.host import TOP
from metrixlib.instructor.release import released_names
from metrixlib.source.repository import write_files

pytestmark = pytest.mark.full

OLDEST_PYTHON = 10
SAMPLE = ["files", "exec", "fork", "signals", "memory", "symlinks", "vfork"]


def named(variable, what, *usual, suffix=""):
    """The variable's value, or the first of the usual names that the host has. A wrong value is a failure."""
    if value := os.environ.get(variable):
        assert shutil.which(value + suffix), f"{variable} is set, but there is no {value}{suffix}"
        return value
    for name in usual:
        if path := shutil.which(name + suffix, path=os.defpath + ":/usr/local/bin"):
            return path.removesuffix(suffix)
    pytest.skip(f"needs {what}; name it in {variable}")


@pytest.fixture
def copy(tmp_path):
    write_files(tmp_path, {name: (TOP / name).read_bytes() for name in released_names()})
    return Clone(tmp_path)


def gcc_version(prefix):
    return int(subprocess.check_output([f"{prefix}gcc", "-dumpversion"]).split(b".")[0])


def check_build_and_boot(copy, cross, monkeypatch):
    monkeypatch.setenv("CROSS", cross)
    monkeypatch.setenv("WERROR", "1")
    assert copy.make("-s", "disk", *(f"build/tests/guest/{program}" for program in SAMPLE)) == ""
    assert f"{cross}gcc " in (copy.top / "build/kernel/settings").read_text()
    puts = [f"--put=build/tests/guest/{program}:/{program}" for program in SAMPLE]
    said = copy.command("tools/metrix", "run", "--pc=486", *puts, "--", "/" + "; /".join(SAMPLE))
    for name in guest_cases.names(SAMPLE):
        assert f"{name} ok\n" in said or f"{name} skipped: " in said, said
    # Larger code would show here first.
    assert copy.command("tools/metrix", "run", "--pc=486", "--mem=4", "--boot=floppy", "--", "uname"
                        ).endswith("Metrix\n")


def check_host_programs(copy, compiler, runner=()):
    """What the grader runs on the host: its fsck, and lab 6's fake card."""
    assert copy.make("-s", f"HOST_CC={compiler}", "WERROR=1", "build/host/fsck", "build/host/confine",
                     "pro100-fake") == ""
    scenarios = copy.command(*runner, "build/pro100-fake", fails=True).partition("are:")[2].split()
    assert scenarios
    for scenario in scenarios:
        assert copy.command(*runner, "build/pro100-fake", scenario, "1").endswith(f"passed {scenario} 1\n")


def check_fsck(copy, volume, runner=()):
    copy.command(*runner, "build/host/fsck", "-n", volume)
    data = bytearray(volume.read_bytes())
    entry = data.index(b"a-file") - 8
    data[entry:entry + 4] = bytes(4)  # the file loses its only name
    volume.write_bytes(data)
    copy.command(*runner, "build/host/fsck", "-n", volume, fails=True)


@pytest.fixture
def volume(scratch_disk):
    return scratch_disk(4, {"/a-file": "text"})


def test_a_newer_gcc(copy, volume, monkeypatch):
    prefix = named("METRIX_NEWER_GCC", "the prefix of a gcc that is newer than the host's", suffix="gcc")
    assert gcc_version(prefix) > gcc_version("")
    check_build_and_boot(copy, prefix, monkeypatch)
    check_host_programs(copy, f"{prefix}gcc")
    check_fsck(copy, volume)


def test_the_i686_cross_compiler(copy, monkeypatch):
    prefix = named("METRIX_CROSS", "the prefix of an i686 cross compiler", "i686-linux-gnu-", "i686-elf-",
                   suffix="gcc")
    check_build_and_boot(copy, prefix, monkeypatch)
    assert "#0  kmain" in copy.command("sh", "-c", "echo bt | make debug")


def test_the_graders_programs_on_an_arm_processor(copy, volume):
    prefix = named("METRIX_ARM_GCC", "the prefix of a gcc for arm64", "aarch64-linux-gnu-", suffix="gcc")
    qemu = [named("METRIX_ARM_QEMU", "qemu-aarch64", "qemu-aarch64", "qemu-aarch64-static")]
    check_host_programs(copy, f"{prefix}gcc -static", qemu)
    check_fsck(copy, volume, qemu)


PYTHONS = {"oldest": ("METRIX_OLDEST_PYTHON", f"Python 3.{OLDEST_PYTHON}", f"python3.{OLDEST_PYTHON}"),
           "newest": ("METRIX_NEWEST_PYTHON", "Python 3.14 or later",
                      *(f"python3.{minor}" for minor in range(20, 13, -1)))}
IMPORT_ALL = """
import importlib, pkgutil, sys
sys.path.insert(0, "tools")
import metrixlib
from metrixlib.grading import rubric
for found in pkgutil.walk_packages(metrixlib.__path__, "metrixlib."):
    if "inside" not in found.name.split("."):  # those run in gdb's Python
        importlib.import_module(found.name)
print(*(rubric.load(lab).lab for lab in rubric.labs()))
print(sys.version_info.minor)
"""


def with_our_modules(python, folder):
    """A venv of that Python, which borrows the distribution's copies of the modules that the tools use."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    modules, = folder.glob("lib/*/site-packages")
    for name in ("chardet", "elftools", "tabulate"):
        file = Path(importlib.util.find_spec(name).origin)
        source = file.parent if file.name == "__init__.py" else file
        (modules / source.name).symlink_to(source)
    return folder / "bin/python3"


@pytest.mark.parametrize("which", PYTHONS)
def test_the_tools_under_another_python(which, copy, tmp_path_factory, monkeypatch):
    programs = tmp_path_factory.mktemp("bin")
    python = with_our_modules(named(*PYTHONS[which]), tmp_path_factory.mktemp("venv"))
    # The launcher keeps the Python that started it only on a host whose own is missing or too old.
    copy.edit("tools/metrix", '"/usr/bin/python3"', '"/nonesuch"')
    # What is deprecated today is what the next Python removes.
    strict = f'#!/bin/sh\nexec "{python}" -W error::DeprecationWarning -W error::SyntaxWarning "$@"\n'
    write_files(programs, {"python3": strict.encode()})
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    loaded, minor = copy.command("python3", "-c", IMPORT_ALL).splitlines()
    assert loaded.split() == [str(lab.number) for lab in labs.on_offer()]
    assert int(minor) == OLDEST_PYTHON if which == "oldest" else int(minor) >= 14

    # Both Pythons work in one handout, which saves a build.
    student = Clone(tmp_path_factory.getbasetemp() / "pythons-handout")
    copy.make("handout", f"DIR={student.top}", "STAGE=1")
    (student.top / "build/stage-1/disk.img").unlink(missing_ok=True)
    assert student.make("run", "STAGE=1", "CMD=uname") == "Metrix\n"
    assert "#0  kmain" in student.command("sh", "-c", "echo bt | make debug STAGE=1")
    assert "the plots are in" in student.make("measure", "LAB=1")
    assert re.search(r"^ok .* create$", student.make("grade", "LAB=1", "TEST=create"), re.MULTILINE)
    assert "lab-1.zip" in student.make("submit", "LAB=1")
    student.git("clean", "--force", "--quiet")
