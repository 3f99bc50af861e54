"""Linux must give the answers that lab 1's tests demand, whatever the seed."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from metrixlib.grading import rubric
from metrixlib.grading.guest import Run
from metrixlib.grading.trial import Trial

PROGRAMS = "labs/01-symlinks/tests"
ANY_USER = ["readlink", "relative", "components", "slashes", "dangling", "limit", "long-targets", "maze"]
ONLY_ROOT = ["create", "errors", "follow", "not-followed", "permissions"]


class OnLinux(Trial):
    def __init__(self, programs, directory, test, seed):
        super().__init__(SimpleNamespace(kernel=SimpleNamespace(path=None), recorder=None), test, seed)
        self.programs, self.place = programs, str(directory)

    def case(self, program, case, input=""):
        output = subprocess.run([self.programs / program, case, "0"], cwd=self.place, input=input, text=True,
                                umask=0o022, stdout=subprocess.PIPE, check=True, timeout=60).stdout
        return Run(observed=[tuple(line.split("=", 1)) for line in output.splitlines()])


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="this host cannot run i386 programs")
@pytest.mark.parametrize("name", ANY_USER + ONLY_ROOT)
def test_linux_agrees(build, name):
    if name in ONLY_ROOT and os.geteuid() != 0:
        pytest.skip("needs root")
    programs = build(f"build/{PROGRAMS}/script", f"build/{PROGRAMS}/links") / PROGRAMS
    test = rubric.load(1).select([name])[0]
    for seed in range(200 if name == "maze" else 10):
        with TemporaryDirectory() as folder:
            directory = Path(folder).resolve() / "test"
            directory.mkdir()
            directory.chmod(0o777)
            test.check(OnLinux(programs, directory, test, seed))
