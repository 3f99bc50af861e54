"""A Debian that has only what the README asks for. It is downloaded, so these run only when asked to."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from metrixlib.host import TOP

FOLDER = os.environ.get("METRIX_DEBIAN")
pytestmark = [pytest.mark.full, pytest.mark.skipif(
    not FOLDER, reason="needs root, debootstrap, and a folder to keep Debians in; name it in METRIX_DEBIAN")]

PRETEND_ARM = """#!/bin/sh
if [ "$*" = -m ]; then echo aarch64; else exec /usr/bin/uname "$@"; fi
"""


def in_debian(name, *lines):
    done = subprocess.run(["sh", TOP / "tests/release/debian.sh", Path(FOLDER, name), " && ".join(lines)],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def as_user(name, line):
    return f"sudo -H -u {name} sh -c {shlex.quote(line)}"


def test_the_readmes_two_commands():
    assert in_debian("readme", "make run CMD=uname").endswith("Metrix\n")
    assert re.search(r"^[1-9]\d+ passed, 0 failed\n\Z", in_debian("readme", "make test"), re.MULTILINE)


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
