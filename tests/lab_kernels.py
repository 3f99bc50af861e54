"""Builds patched kernels for the grader's tests, in a copy of the tree."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from metrixlib import host, labs
from metrixlib.instructor import redact

SOURCES = ("Makefile", "mk", "labs/06-pro100/fake", *labs.KERNEL_FOLDERS)


@dataclass
class Mistake:
    lab: int
    patch: Path

    def header(self, name):
        top = self.patch.read_text().partition("\n--- ")[0]
        found = re.search(rf"^{name}: *(.*)", top, re.MULTILINE)
        return found[1].strip() if found else ""


def make_kernel(top, variables, products=()):
    """Returns the kernel that these variables of make's give in a tree."""
    query = [*products, "--eval", "kernel-path: kernel ; @echo $(KERNEL)", "kernel-path"]
    done = subprocess.run(["make", "-s", *variables, *query], cwd=top, env=host.environment_without_make(),
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return top / done.stdout.splitlines()[-1]


def built_here(variables, products=()):
    host.make(*variables, "kernel", *products)
    return make_kernel(host.TOP, variables)


def copy_tree(top, variables=None):
    """With `variables`, that kernel's objects come too, so that only what a patch touches is compiled."""
    objects = [] if variables is None else [built_here(variables).parent.relative_to(host.TOP) / "kernel"]
    for name in [*SOURCES, *objects]:
        (shutil.copytree if (host.TOP / name).is_dir() else shutil.copy2)(host.TOP / name, top / name)
    return top


def apply(top, patch, *options):
    """Outside a repository, `git apply` is a strict patch(1). One line of context must match."""
    done = subprocess.run(["git", "apply", "-C1", "--recount", *options, patch], cwd=top, capture_output=True,
                          text=True, env=os.environ | {"GIT_CEILING_DIRECTORIES": str(top.parent)})
    assert done.returncode == 0, f"{patch} no longer applies:\n{done.stderr}"


def strip_solutions(top, lab):
    """Leaves the kernel's sources as `make handout` does for a student who is about to do this lab."""
    unsolved = [lab] if lab in labs.ELECTIVES else labs.COURSE[lab - 1:]
    for file in top.rglob("*.[ch]"):
        text = redact.redact(str(file.relative_to(top)), file.read_bytes(), set(labs.LABS) - set(unsolved))
        if text is None:
            file.unlink()
        else:
            file.write_bytes(text)
