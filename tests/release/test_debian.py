"""Debians that have only what the README asks for. They are downloaded once, and kept."""

import json
import os
import platform
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from metrixlib.host import TOP

FOLDER = os.environ.get("METRIX_DEBIAN")
USUAL_FOLDER = "/var/cache/metrix-debian"
pytestmark = [pytest.mark.full, pytest.mark.skipif(
    os.geteuid() != 0 or platform.freedesktop_os_release()["ID"] != "debian" or not (TOP / ".git").exists(),
    reason="needs root, on Debian, in a git repository")]
on_request = pytest.mark.skipif(not FOLDER, reason="needs a folder for more Debians, in METRIX_DEBIAN")

PRETEND_ARM = """#!/bin/sh
if [ "$*" = -m ]; then echo aarch64; else exec /usr/bin/uname "$@"; fi
"""


def in_debian(name, *lines, suite=""):
    command = ["sh", TOP / "tests/release/debian.sh", Path(FOLDER or USUAL_FOLDER, name), " && ".join(lines)]
    done = subprocess.run(command, env=os.environ | {"SUITE": suite}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def as_user(name, line):
    return f"sudo -H -u {name} sh -c {shlex.quote(line)}"


def test_a_round_on_debian_13():
    """Its Bochs, GRUB, QEMU, gcc, gdb and Python are all a generation newer than Debian 12's."""
    def run(*lines):
        return in_debian("trixie", *lines, suite="trixie")

    assert run("git clean --quiet -dfx", "make", "make run CMD=uname").endswith("Metrix\n")
    assert run("make run EMU=qemu CMD=uname").endswith("Metrix\n")
    assert re.search(r" [1-9]\d*\.\d\dx ", run("make measure LAB=2"))
    stopped = run("printf 'backtrace\\ncache names\\n' | timeout 600 make debug AT=sys_sync CMD=sync")
    assert re.search(r"^#0 +sys_sync ", stopped, re.MULTILINE) and '"init' in stopped, stopped
    tests = "-k 'not any_path' tests/system/test_debugging_manual.py tests/system/test_reverse.py"
    assert re.search(r"^\d+ passed", run("sh tools/packages.sh install qemu test",
                                         f"python3 -m pytest -q -m 'full or not full' {tests}"), re.MULTILINE)
    tests = "-k 'not sandbox' tests/host/test_class_*.py tests/host/test_similarity.py"
    assert re.search(r"^\d+ passed", run(f"python3 -m pytest -q -m 'not full' {tests}"), re.MULTILINE)
    assert run("make grade LAB=2").endswith("Score: 100/100\n")
    assert run("make grade LAB=2 STAGE=1").endswith("Score: 0/100\n")
    assert re.search(r"^ok +bochs: version 3\.(.|\n)*^ok +grade: ", run("tools/metrix doctor"), re.MULTILINE)


@on_request
def test_the_readmes_two_commands():
    assert in_debian("readme", "make run CMD=uname").endswith("Metrix\n")
    assert re.search(r"^[1-9]\d+ passed, 0 failed\n\Z", in_debian("readme", "make test"), re.MULTILINE)


@on_request
def test_the_steps_of_the_students_devcontainer_on_a_host_that_says_it_is_an_arm():
    """No container engine takes part, and the processor stays what it is."""
    settings = json.loads((TOP / ".devcontainer/devcontainer.json").read_text())
    recipe = (TOP / ".devcontainer" / settings["build"]["dockerfile"]).read_text()
    student = settings["remoteUser"]
    in_debian("devcontainer", "sudo rm -rf /tmp/handout", "make handout DIR=/tmp/handout STAGE=1",
              f"{{ sudo userdel --remove {student} || true; }}",
              *(as_user("root", step) for step in re.findall(r"^RUN (.*)", recipe, re.MULTILINE)),
              f"printf %s {shlex.quote(PRETEND_ARM)} | sudo install /dev/stdin /usr/local/bin/uname",
              f"sudo cp -r /tmp/handout /home/{student}/work", f"sudo chown -R {student} /home/{student}")

    def at_work(line):
        return in_debian("devcontainer", as_user(student, f"cd ~/work && {line}"))

    at_work(f"test -f .devcontainer/Dockerfile && {settings['onCreateCommand']}")
    said = at_work("make run CMD=uname && cat build/kernel/settings && echo bt | make debug STAGE=1 && "
                   "make measure LAB=1 && make grade LAB=1 && make grade LAB=6")
    assert "installing" not in said
    for sign in ("Metrix\ni686-linux-gnu-gcc ", "#0  kmain", "the plots are in"):
        assert sign in said, said
    assert said.count("Score: 100/100\n") == 2, said
