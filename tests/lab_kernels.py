"""Builds patched kernels for the grader's tests, in a copy of the tree."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from metrixlib import host

SOURCES = ("Makefile", "mk", "abi", "arch", "boot", "drivers", "kern")
LAB_FLAGS = ("SYMLINKS", "NAMECACHE", "VFORK", "RUSAGE")


@dataclass
class Mistake:
    lab: int
    patch: Path

    def header(self, name):
        found = re.search(rf"^{name}: *(.*)", re.split(r"^(?:diff|---) ", self.patch.read_text(), 1, re.M)[0], re.M)
        return found[1].strip() if found else ""


def stage_of(variables):
    return next((int(each[6:]) for each in variables if each.startswith("STAGE=")), None)


def make_kernel(top, variables):
    """Returns the kernel that these variables of make's give in a tree."""
    query = ["--eval", "kernel-path: kernel ; @echo $(KERNEL)", "kernel-path"]
    done = subprocess.run(["make", "-s", *variables, *query], cwd=top, env=host.environment_without_make(),
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return top / done.stdout.splitlines()[-1]


def built_here(variables):
    host.make(*variables, "kernel")
    return make_kernel(host.TOP, variables)


def copy_tree(top, variables=None):
    """With `variables`, that kernel's objects come too, so that only what a patch touches is compiled."""
    objects = [] if variables is None else [built_here(variables).parent.relative_to(host.TOP) / "kernel"]
    for name in [*SOURCES, *objects]:
        (shutil.copytree if (host.TOP / name).is_dir() else shutil.copy2)(host.TOP / name, top / name)
    return top


def apply(top, patch):
    """Outside a repository, `git apply` is a strict patch(1). One line of context is enough to place a hunk."""
    done = subprocess.run(["git", "apply", "-C1", "--recount", patch], cwd=top, capture_output=True, text=True,
                          env=host.environment_without_make() | {"GIT_CEILING_DIRECTORIES": str(top.parent)})
    assert done.returncode == 0, f"{patch} no longer applies:\n{done.stderr}"


def strip_solutions(top, stage):
    """Leaves the kernel's sources as a student has them once `stage` labs are solved."""
    flags = [f"-{'D' if index < stage else 'U'}SOLVED_{name}" for index, name in enumerate(LAB_FLAGS)]
    files = [file for file in top.rglob("*.[ch]") if "SOLVED_" in file.read_text()]
    subprocess.run(["unifdef", "-x2", "-m", *flags, *files], check=True)
