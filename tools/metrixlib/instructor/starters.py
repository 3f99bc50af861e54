"""Every version of each file that a student may have been given, and the instructor's own solutions."""

import functools
import itertools
import re
import subprocess
from collections import Counter
from collections.abc import Mapping, Set

from .. import labs
from ..files.text import to_text
from ..host import TOP, find_program, temporary_folder
from ..source.repository import Files, write_files
from .redact import redact
from .statements import Declaration, Statement, declarations_of, lines_of, statements_of

C_SUFFIXES = (".c", ".h", ".def")


class Source:
    """The text of a file, which is split only if that is needed."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.data = name, data

    @functools.cached_property
    def text(self) -> str:
        return re.sub(r"\r\n?", "\n", to_text(self.data))

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @functools.cached_property
    def statements(self) -> list[Statement]:
        return list((statements_of if self.name.endswith(C_SUFFIXES) else lines_of)(self.text))

    @functools.cached_property
    def declarations(self) -> list[Declaration]:
        found = declarations_of(self.statements) if self.name.endswith(C_SUFFIXES) else ()
        return [each for each in found if not each.is_prototype]

    @functools.cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(word for each in self.statements for word in each.words)

    @functools.cached_property
    def tally(self) -> Counter[object]:
        """Shapes count too, so that a file with other names in it is still near its original."""
        return Counter(key for each in self.statements if each.shape for key in (each.skeleton, each.shape))

    @functools.cached_property
    def sequences(self) -> Counter[tuple[str, str]]:
        """The shapes of each two statements in a row."""
        return Counter(itertools.pairwise(each.shape for each in self.statements if each.shape))

    def distance(self, other: "Source") -> int:
        return (self.tally - other.tally).total() + (other.tally - self.tally).total()

    def renamed(self, names: Mapping[str, str]) -> "Source":
        """It keeps its lines, which are what a person is shown."""
        if self.vocabulary.isdisjoint(names):
            return self
        copy = Source(self.name, self.data)
        copy.text, copy.statements = self.text, [each.renamed(names) for each in self.statements]
        return copy


class Versions:
    """One file of this tree, as each choice of solved labs leaves it."""

    def __init__(self, name: str) -> None:
        data = (TOP / name).read_bytes()
        self.labs = frozenset(lab.number for lab in labs.LABS.values() if lab.flag and (
            re.search(rf"{lab.flag}|SOLUTION {lab.number}\b|Lab {lab.number}:".encode(), data)))
        choices = (frozenset(choice) for count in range(len(self.labs) + 1)
                   for choice in itertools.combinations(sorted(self.labs), count))
        self.sources = {choice: Source(name, redact(name, data, choice) or b"") for choice in choices}

    def solving(self, solved: Set[int]) -> Source:
        return self.sources[self.labs.intersection(solved)]

    def within(self, allowed: Set[int]) -> list[Source]:
        """The versions in which no other labs are solved. The first has none."""
        return [source for solved, source in self.sources.items() if solved <= allowed]

    @functools.cached_property
    def marks(self) -> dict[int, Counter[tuple[str, str]]]:
        """What each lab's solution adds."""
        return {lab: self.solving({lab}).sequences - self.solving(set()).sequences for lab in self.labs}


def reference_solution(tree: Mapping[str, Versions], lab: labs.Lab) -> Files:
    """The files that it changes. Every other lab is solved, as a part of it may lie inside another's."""
    handed_in = TOP / lab.folder / "instructor/submission"
    files = {str(path.relative_to(handed_in)): path.read_bytes() for path in handed_in.rglob("*.c")}
    return files | {name: versions.solving(labs.LABS.keys()).data for name, versions in tree.items()
                    if lab.number in versions.labs}


def second_solution(tree: Mapping[str, Versions], lab: labs.Lab) -> Files:
    """The files that it changes: none, if the lab has no such patch or the kernel no longer fits it."""
    patch = TOP / lab.folder / "instructor/second.patch"
    if not patch.exists():
        return {}
    solved = labs.LABS.keys() - ([lab.number] if lab.elective else labs.COURSE[lab.number - 1:])
    names = re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.MULTILINE)
    with temporary_folder() as top:
        write_files(top, {name: tree[name].solving(solved).data for name in names if name in tree})
        # In no repository and with no settings, `git apply` is a strict patch(1).
        done = subprocess.run([find_program("git"), "apply", "-C1", "--recount", patch], cwd=top,
                              capture_output=True, env={"GIT_CEILING_DIRECTORIES": str(top.parent)})
        return {name: (top / name).read_bytes() for name in names if done.returncode == 0}
