"""Builds and grades one submission, with the instructor's rules and tests but none of the solutions.

The kit is a students' tree in which no lab is solved, not even an elective, plus the lab's private tests. It
is built once and kept under build/kit/, as two trees. `grader` has the tests; `starter` lacks the private
ones, and each submission is built in a copy of it, which recompiles only what differs.
"""

import fcntl
import hashlib
import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import emulators, labs
from ..grading import grader, rubric
from ..host import BUILD, TOP, BuildError, MetrixError, say, temporary_folder
from ..labs import ELECTIVES, HANDOUT_FILE, Handout
from ..repository import Files, write_files
from ..student.submission import is_collected
from .redact import redacted_tree, source_names
from .sandbox import PYTHON, Limits, Sandbox

BUILD_LIMITS = Limits(cpu_seconds=60, memory=1024, file=32, folder=256, host_seconds=900)
GRADE_LIMITS = Limits(cpu_seconds=900, memory=4096, file=2048, folder=4096, host_seconds=3600)


def fingerprint(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, data in sorted(files.items()):
        digest.update(f"{name}\0{len(data)}\0".encode() + data)
    return digest.hexdigest()[:16]


def folder_files(folder: Path) -> Files:
    """With names from the top of the tree."""
    return {str(path.relative_to(TOP)): path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and "__pycache__" not in path.parts}


class Kit:
    def __init__(self, lab: int, sandbox: Sandbox) -> None:
        self.lab, self.rubric, self.sandbox = labs.find(lab), rubric.load(lab), sandbox
        # Without the prose, mending a handout's wording leaves every grade standing.
        self.public = {name: data for name, data in redacted_tree(source_names(), set()).items()
                       if not name.startswith(("docs/", ".github/")) and not name.endswith("README.md")}
        self.public[HANDOUT_FILE] = Handout(0, frozenset(ELECTIVES)).text().encode()
        self.private = folder_files(self.rubric.folder / rubric.PRIVATE)
        self.fingerprint = fingerprint(self.public | self.private)
        self.folder = BUILD / f"kit/lab-{lab}-{self.fingerprint}"
        self.kernel = f"build/stage-{self.lab.stage}/metrix.elf"
        self.checking_kernel = f"build/check/stage-{self.lab.stage}/metrix.elf"

    def make(self, tree: Path, *targets: str) -> None:
        status, log = self.sandbox.run(["make", "-s", "-j1", *targets], tree, BUILD_LIMITS)
        if status != 0:
            raise BuildError(log)

    def build(self, tree: Path) -> None:
        self.make(tree, f"STAGE={self.lab.stage}", "kernel", *self.rubric.products)
        if self.rubric.checking:
            try:
                self.make(tree, f"STAGE={self.lab.stage}", "CHECK=1", "kernel")
            except BuildError:
                # What is there is the starter's. Without it, the grader uses the ordinary kernel throughout.
                (tree / self.checking_kernel).unlink(missing_ok=True)

    def prepare(self) -> None:
        """A host that cannot build the starter stops here, and does not give a whole class 0."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / "lock", "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (self.folder / "ready").exists():
                return
            say("building the tests and the starter")
            with temporary_folder() as tree:
                try:
                    write_files(tree, self.public)
                    self.build(tree)
                    shutil.copytree(tree, self.folder / "starter", dirs_exist_ok=True)
                    write_files(tree, self.private)
                    self.make(tree, "grading-tools", *(f"build/{each}" for each in self.rubric.programs()))
                except BuildError as error:
                    raise MetrixError(f"the starter does not build when confined:\n{error.log}") from None
                (tree / "build/lock").touch()
                shutil.copytree(tree, self.folder / "grader", dirs_exist_ok=True)
            (self.folder / "grader/build/bochs-rom").unlink(missing_ok=True)
            (self.folder / "grader/build/bochs-rom").symlink_to(emulators.bochs_rom())
            (self.folder / "ready").touch()

    def lay_out(self, tree: Path, files: Files) -> None:
        """A few files are laid over the starter. In a whole kernel, what was deleted stays deleted."""
        shutil.copytree(self.folder / "starter", tree, dirs_exist_ok=True)
        whole = {name.split("/")[0] for name in files} if "kern/main.c" in files else set()
        write_files(tree, files, replacing={
            name: data for name, data in self.public.items()
            if name in files or name.split("/")[0] in whole and is_collected(name, [])})

    def command(self, tree: Path, seed: int, output: Path) -> list[str | Path]:
        return [PYTHON, self.folder / "grader/tools/metrix", "grade", f"--lab={self.lab.number}",
                f"--seed={seed}", "--kernel", tree / self.kernel,
                "--checking-kernel", tree / self.checking_kernel, "--files", tree, "--output", output]

    def examine(self, tree: Path, seed: int) -> tuple[dict[str, Any], str]:
        """Bochs runs the student's kernel, so it is confined too."""
        with temporary_folder() as work:
            (work / "lock").touch()
            mounts: list[str | Path] = []
            for folder in (self.folder / "grader", tree, Path(sys.base_prefix)):
                mounts += ["--ro-bind", folder, folder]
            mounts += ["--bind", work / "lock", self.folder / "grader/build/lock"]
            status, text = self.sandbox.run(self.command(tree, seed, work / "results.json"), work,
                                            GRADE_LIMITS, mounts)
            if status != 0:
                raise MetrixError(f"the grader failed: {text.strip()[-500:]}")
            return json.loads((work / "results.json").read_text()), text

    def grade(self, files: Files, seed: int) -> tuple[dict[str, Any], str]:
        """Gradescope's results, and the same as text."""
        with temporary_folder() as tree:
            self.lay_out(tree, files)
            try:
                self.build(tree)
            except BuildError as error:
                results = grader.build_failed(self.rubric, seed, error.log)
                return results.gradescope(), results.text()
            return self.examine(tree, seed)
