"""The transcripts of docs/debugging.md, typed into a fresh handout as a student would."""

import re
import shlex
from dataclasses import dataclass, field

import pytest

from course_support import Clone, tree
from debugging import PROMPT, Session
from metrixlib import host

ADDRESS = re.compile(r"0x[0-9a-f]+")


@dataclass
class Walk:
    bug: list[str]  # the lines of its diff, if it has one
    steps: list[tuple[str, list[str]]] = field(default_factory=list)  # each command, and lines that it prints


def read_walks():
    walks, bug = [], []
    manual = (host.TOP / "docs/debugging.md").read_text()
    for kind, block in re.findall(r"```(console|diff)\n(.*?)```", manual, re.DOTALL):
        if kind == "diff":
            bug = block.splitlines()
            continue
        for line in block.splitlines():
            if line.startswith("$ "):
                walks.append(Walk(bug, [(line, [])]))
                bug = []
            elif line.startswith(PROMPT):
                walks[-1].steps.append((line.removeprefix(PROMPT), []))
            elif line != "...":
                walks[-1].steps[-1][1].append(line)
    return walks


def pattern(line):
    """Addresses, line numbers and the like may drift; the values that gdb prints may not."""
    if value := re.match(r"(?:\$\d+|Old|New)((?: value)? = .*)", line):
        return (line[:3] if line[0] != "$" else "") + re.escape(value[1]) + "\n"
    line = re.sub(r"(^|(?<=  ))0x\w+ in ", "", line)
    pieces = re.split(r"(\(\.\.\.\)|0x[0-9a-f]+|(?<!position=)\d+(?:\.\d+)?|\s+)", line.strip())
    loose = [r"\(.*\)" if piece == "(...)" else r"\s+(?:0x\w+ in )?" if piece.isspace()
             else r"(0x[0-9a-f]+)" if ADDRESS.match(piece) else r"[\d.]+" for piece in pieces[1::2]]
    return "".join(re.escape(fixed) + rest for fixed, rest in zip(pieces[::2], [*loose, ""]))


def follow(walk, *more, top=host.TOP):
    """An address in a command stands for the one that was printed in its place."""
    (start, greeting), *steps = walk.steps
    actual = {}

    def compare(command, lines, output):
        position = 0
        for line in lines:
            found = re.compile(pattern(line)).search(output, position)
            assert found, f"`{command}` should print {line!r}, but printed:\n{output}"
            actual.update(zip(ADDRESS.findall(re.sub(r"0x\w+ in ", "", line)), found.groups()))
            position = found.end()

    with Session(*shlex.split(start.removeprefix("$ make debug")), *more, top=top) as session:
        compare(start, greeting, session.greeting)
        for command, lines in steps:
            compare(command, lines, session.ask(ADDRESS.sub(lambda it: actual.get(it[0], it[0]), command)))
    return session.greeting


@pytest.mark.parametrize("stage", [None, pytest.param(0, marks=pytest.mark.full)])
@pytest.mark.parametrize("number", [0, 1], ids=["system call", "page fault"])
def test_step_by_step(number, stage):
    walk = [walk for walk in read_walks() if not walk.bug][number]
    assert len(walk.steps) > 10
    follow(walk, *([] if stage is None else [f"STAGE={stage}"]))


def test_three_bugs(tmp_path):
    """They share a tree, since most of the time goes in building it."""
    student, walks = Clone.of(tree(), tmp_path / "student"), [walk for walk in read_walks() if walk.bug]
    assert len(walks) == 3
    for walk in walks:
        assert len(walk.steps) <= 10
        file, *lines = walk.bug
        before, after = ("".join(f"{line[1:]}\n" for line in lines if line[0] != sign) for sign in "+-")
        student.edit(file.removeprefix("--- "), before, after)
        greeting = follow(walk, top=student.top)
        assert greeting.count("panic: ") + greeting.count("leaked reference") <= 1
        student.git("restore", "kern")
