"""The starter: a kernel that holds none of the student's work, and so shows whether a machine is sound."""

from collections.abc import Callable
from pathlib import Path

from .. import labs
from ..host import BUILD, TOP, MetrixError, make, say
from ..source.repository import write_files
from ..student.history import History
from .rubric import Rubric

# Gives the starter's ELF file; if the argument is true, that of its checking build.
Starter = Callable[[bool], Path]


def last_handout() -> Path:
    """A copy of the tree that the student was given, taken from git's history."""
    history = History()
    if history.git("rev-parse", "--is-shallow-repository") == "true":
        raise MetrixError("this clone is shallow; `git fetch --unshallow` brings the handout's commit")
    commit = history.last_handout()
    tree = BUILD / "starter" / commit[:12]
    if not (tree / "complete").exists():
        write_files(tree, history.files_at(commit) | {"complete": b""})
    return tree


def build(rubric: Rubric, checking: bool) -> Path:
    """The Starter of this tree, whether it is the instructor's or a student's."""
    say("building the starter, to see whether the fault is this machine's")
    tree, variables = (last_handout(), []) if labs.handout() else (TOP, rubric.starter)
    folder = f"build/starter/lab-{rubric.lab}{'-check' if checking else ''}"
    goals = ["CHECK=1", "kernel"] if checking else ["kernel", *rubric.products]
    make("-C", str(tree), f"OUT={folder}", *variables, *goals, capture=True)
    return tree / folder / "metrix.elf"
