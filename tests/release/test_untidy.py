"""A students' tree on an untidy host. Each command works, or names a cure that does."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from course_support import tree

pytestmark = pytest.mark.full
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture(scope="module")
def tidy(user):
    student = user.handed("tidy", tree(4))
    student.make("disk")
    return student


@pytest.fixture
def student(tidy, user, request):
    """A copy of a tree that has been built."""
    folder = re.sub(r"\W", "-", request.node.name) + " é"
    user.run("cp", "-a", tidy.folder, folder)
    return user.at(folder)


def as_root(student):
    return replace(student, prefix=()).having(HOME="/nonexistent")


def cure(said):
    return re.search(r"Run: (?:sudo )?(.*)", said)[1]


def test_the_grader_sees_an_edit_that_is_older_than_the_kernel(student):
    assert "ok " in student.make("grade", "LAB=1", "TEST=create")
    student.run("sh", "-c", "echo mistake >>kern/main.c; touch -d yesterday kern/main.c")
    assert "Build error" in student.make("grade", "LAB=1", "TEST=create")
    student.make("run", "CMD=true", fails=True)
    student.make(fails=True)


def test_a_shared_folder(user):
    student = user.handed("shared", tree(4))
    user.at("preload").write({"shared.c": Path(__file__).with_name("shared_folder.c").read_bytes()})
    user.at("preload").run("gcc", "-shared", "-fPIC", "shared.c", "-o", "shared.so")
    student.run("chmod", "-x", "tools/metrix")
    student = student.having(LD_PRELOAD=str(user.home / "preload/shared.so"), SHARED=str(student.folder))
    student.run("ln", "Makefile", "linked", fails=True)

    student.make()
    assert not os.access(student.folder / "build/user/bin/true", os.X_OK)
    assert student.make("run", "CMD=[ 1 = 1 ] && uname") == "Metrix\n"
    student.make("run", "EMU=qemu", typed="echo precious >/kept\n")
    student.write({"user/bin/added.sh": b"#!/bin/sh\necho still $(cat /kept)\n"})
    with student.start("make", "run", "EMU=qemu", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.read(1)
        assert "another run is using your disk" in student.make("run", "EMU=qemu", fails=True)
        assert b"still precious" in first.communicate(b"added\n")[0]
    for lab in (1, 6):
        assert student.make("grade", f"LAB={lab}").endswith("Score: 100/100\n")


@needs_root
def test_sudo_leaves_nothing_of_roots(student):
    owner = student.home.stat()
    sudo = as_root(student).having(SUDO_UID=str(owner.st_uid), SUDO_GID=str(owner.st_gid))
    student.run("git", "clean", "-fdxq")
    sudo.make("run", "EMU=qemu")
    assert sudo.run("tools/metrix", "run", "--stage=3", "--", "uname") == "Metrix\n"
    stick = student.home / "roots-stick"
    stick.touch(0o600)
    assert "written and verified" in sudo.make("usb", f"DEVICE={stick}", typed="yes\n")
    stick.unlink()
    assert student.run("find", ".", "!", "-uid", str(owner.st_uid)) == ""


@needs_root
@pytest.mark.parametrize("command", ["make STAGE=3 kernel", "make clean", "tools/metrix run --stage=3"])
def test_roots_files_are_named_with_the_cure(student, command):
    as_root(student).make("run", "STAGE=3", "EMU=qemu")
    said = student.run(*command.split(), fails=True)
    assert "belongs to root" in said
    as_root(student).run("sh", "-c", cure(said))
    student.run(*command.split())


def test_a_read_only_tree(student):
    student.run("chmod", "-R", "a-w", ".")
    said = student.make("run", "CMD=uname", fails=True)
    assert "is read-only" in student.make("clean", fails=True)
    assert "is read-only" in student.make("STAGE=3", "kernel", fails=True)
    student.run("sh", "-c", cure(said))
    assert student.make("run", "CMD=uname") == "Metrix\n"


@needs_root
def test_gits_distrust_of_the_owner_is_passed_on(student):
    assert "--add safe.directory" in as_root(student).make("begin", "LAB=4", fails=True)


@pytest.mark.parametrize("umask, home", [(0o077, None), (0o000, "/proc")])
def test_the_environment_changes_no_byte_of_the_media(tidy, student, umask, home):
    tidy.make("all", "disk")
    student.write({"../json.py": b"raise SystemExit", "../mtoolsrc": b"nonsense"})
    odd = student.having(
        LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0", PYTHONHOME="/nonesuch", PYTHONSAFEPATH="1",
        PYTHONPATH=str(student.home), MTOOLSRC=str(student.home / "mtoolsrc"), TMPDIR="/nonesuch",
        CC="false", CFLAGS="-m64", LDFLAGS="-bad", MAKEFLAGS="-k -O", CDPATH="/usr", GREP_OPTIONS="-v",
        POSIXLY_CORRECT="1", LAB="physics", DEBUG="1", TERM="dumb", TZ="NZST-12")
    odd = odd.having(HOME=home) if home else odd.under("env", "-u", "HOME")
    odd.make("clean")
    odd.make("all", "disk", umask=umask)
    for name in ("disk.img", "metrix.img", "metrix.iso", "metrix-floppy.img"):
        student.run("cmp", f"build/{name}", tidy.folder / "build" / name)
    assert odd.make("run", "CMD=uname", umask=umask).endswith("\nMetrix\n")
    assert re.search(r"^ok .* create$", odd.make("grade", "LAB=1", "TEST=create", umask=umask), re.MULTILINE)
    assert "#0  kmain" in odd.make("debug", typed="bt\n", umask=umask)


@needs_root
@pytest.mark.parametrize("options", ["noexec", "size=1m", "rw"])
def test_any_temporary_folder_gives_the_same_counts(tidy, student, options):
    folder = student.home / f"my {options} files"
    mount = ("unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o {options} none "$0" && exec "$@"', folder)
    mounted = as_root(student).under(*mount, *student.prefix).having(TMPDIR=str(folder))
    student.run("mkdir", folder)
    command = ("run", "CMD=bench getpid")
    assert mounted.make(*command) == tidy.make(*command)
    chosen = mounted.at("tools").run("python3", "-c", "from metrixlib import environment; "
                                     "print(environment.choose_temporary_folder())")
    assert (chosen == f"{folder}\n") == (options == "rw")
