"""Finds work that is like another's, with Dick Grune's similarity tester. A lead is for a person to judge.

Comparing every pair would take quadratic time. So identical works are compared once, and an index of short
sequences of tokens picks the few others that sim_c compares each with.
"""

import heapq
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..host import find_program, run_program, temporary_folder
from .changes import FEWEST_TOKENS, REFERENCE, SECOND, Changes, Starters

__all__ = ["REFERENCE", "SECOND", "Lead", "Line", "find_leads"]

SHORTEST_RUN = 20  # in sim_c's tokens
THRESHOLD = 0.75
# A lead needs the threshold's share of both works or, since a copy may be padded, of either. A part of a lab
# can be written in few ways, so what matches must also be this large, beside the reference solution.
IF_BOTH, IF_EITHER = 1 / 4, 1 / 2
MOST_LEADS = 3

GRAM, SAMPLING = 12, 4  # the index has one in so many of the sequences of this length
MOST_HOLDERS, CANDIDATES = 16, 3  # for each sequence, and for each work; both of one kind
SOLUTIONS, EARLIER, CLASS = range(3)
RUN = re.compile(rb"^\d+: line (\d+)-(\d+) *\| *(\d+): line (\d+)-(\d+) ", re.MULTILINE)


class Line(NamedTuple):
    file: str
    number: int
    text: str
    run: int | None  # counted from 1; both sides of a run have the same number


class Run(NamedTuple):
    """The tokens that match."""

    ours: range
    theirs: range


def coverage(spans: Sequence[range]) -> int:
    return len(set[int]().union(*spans))


def marked(changes: Changes, spans: Sequence[range]) -> list[Line]:
    """A line is of the run that has most of its tokens."""
    runs = {index: number for number, span in enumerate(spans, 1) for index in span}
    return [Line(file, number, text, Counter(map(runs.get, indexes)).most_common(1)[0][0])
            for file, number, text, indexes in changes.lines()]


@dataclass(frozen=True)
class Lead:
    other: str
    share: float  # of this work's added code, that the other has too
    their_share: float  # of the other's, that this work has; it is the greater if this one is padded
    more: int  # other works of the class that leads connect with this one, and that its own do not name
    sides: tuple[Changes, Changes] = field(repr=False)
    runs: Sequence[Run] = field(repr=False)

    @property
    def ours(self) -> list[Line]:
        return marked(self.sides[0], [run.ours for run in self.runs])

    @property
    def theirs(self) -> list[Line]:
        return marked(self.sides[1], [run.theirs for run in self.runs])


@dataclass(eq=False)
class Code:
    """Works of one kind whose added code is the same."""

    number: int
    kind: int
    works: dict[str, Changes]
    matches: dict["Code", "Match"] = field(default_factory=dict)

    @property
    def changes(self) -> Changes:
        return next(iter(self.works.values()))

    def grams(self) -> set[int]:
        code = self.changes.code
        hashes = (zlib.crc32(" ".join(code[at:at + GRAM]).encode()) for at in range(len(code) - GRAM + 1))
        return {each for each in hashes if each % SAMPLING == 0}

    def write(self, folder: Path) -> None:
        """sim_c tells only on which lines a run lies, so each token gets a line.

        With -F it tells calls apart by their names, if the parenthesis follows at once.
        """
        text = re.sub(r"(\w)\n\(", r"\1(\n", "\n".join(self.changes.code))
        (folder / str(self.number)).write_text(text + "\n")


class Match(NamedTuple):
    share: float
    their_share: float
    runs: Sequence[Run]

    @staticmethod
    def of(runs: Sequence[Run], ours: Changes, theirs: Changes) -> "Match":
        return Match(coverage([run.ours for run in runs]) / ours.size,
                     coverage([run.theirs for run in runs]) / theirs.size, runs)

    def reversed(self) -> "Match":
        return Match(self.their_share, self.share, [Run(run.theirs, run.ours) for run in self.runs])

    def is_lead(self, labs_size: int) -> bool:
        least, most = sorted((self.share, self.their_share))
        needed = 0 if least == 1 else IF_BOTH if least >= THRESHOLD else IF_EITHER
        return most >= THRESHOLD and min(map(coverage, zip(*self.runs))) >= needed * labs_size


def compare(folder: Path, code: Code, others: Sequence[Code]) -> Iterator[tuple[Code, Match]]:
    """Without -e, sim_c would report each run for only one of the files that have it."""
    report = run_program(find_program("sim_c"), "-n", "-e", "-S", "-F", "-T", f"-r{SHORTEST_RUN}",
                         str(code.number), "/", *(str(each.number) for each in others), folder=folder)
    runs = defaultdict[int, list[Run]](list)
    for first, last, other, start, end in sorted(tuple(map(int, each)) for each in RUN.findall(report)):
        runs[other].append(Run(range(first - 1, last), range(start - 1, end)))
    for each in others:
        same = each.changes.packed_code == code.changes.packed_code
        yield each, Match.of([whole(code)] if same else runs[each.number], code.changes, each.changes)


def whole(code: Code) -> Run:
    return Run(range(code.changes.size), range(code.changes.size))


def candidates(codes: Sequence[Code]) -> Iterator[tuple[Code, list[Code]]]:
    """For each of the class, those of every kind that share most with it, and those that share what is rare.

    The index lists only the first holders of a common sequence. That finds a ring, however large. A pair
    that comes later is found by the sequences that few others have.
    """
    holders, counts = defaultdict[tuple[int, int], list[Code]](list), Counter[int]()
    for code in codes:
        counts.update(grams := code.grams())
        for gram in grams:
            if len(found := holders[code.kind, gram]) < MOST_HOLDERS:
                found.append(code)
    for code in (each for each in codes if each.kind == CLASS):
        grams, chosen = code.grams(), list[Code]()
        for kind in (SOLUTIONS, EARLIER, CLASS):
            shared, rare = defaultdict[Code, float](float), defaultdict[Code, float](float)
            for gram in grams:
                for other in holders.get((kind, gram), ()):
                    if other is not code:
                        shared[other] += 1
                        rare[other] += 1 / counts[gram]
            for scores in (shared, rare):
                chosen += heapq.nlargest(CANDIDATES, scores, key=scores.__getitem__)
        yield code, list(dict.fromkeys(chosen))


def groups(codes: Sequence[Code]) -> dict[Code, int]:
    """For each, how many works of the class its matches connect, its own included."""
    sizes: dict[Code, int] = {}
    for code in codes:
        found, pending = set[Code](), [code]
        while pending:
            if (each := pending.pop()).kind == CLASS and each not in found and each not in sizes:
                found.add(each)
                pending += each.matches
        sizes |= dict.fromkeys(found, sum(len(each.works) for each in found))
    return sizes


def leads_of(code: Code, group: int) -> Iterator[tuple[str, list[Lead]]]:
    """The best of each kind has a place, whatever the others' shares."""
    matches = {code: Match(1.0, 1.0, [whole(code)])} | code.matches
    ranked = sorted(matches, key=lambda each: (-matches[each].share - matches[each].their_share, each.number))
    rivals = [(each, name) for each in ranked for name, _ in zip(each.works, range(MOST_LEADS + 1))]
    rivals = [rival for kind in (SOLUTIONS, EARLIER, CLASS)
              for rival in [rival for rival in rivals if rival[0].kind == kind][:MOST_LEADS + 1]]
    for name, changes in code.works.items():
        others = [rival for rival in rivals if rival != (code, name)]
        firsts = {each.kind: (each, other) for each, other in reversed(others)}.values()
        chosen = sorted(others, key=lambda rival: (rival not in firsts, -matches[rival[0]].share))
        del chosen[MOST_LEADS:]
        leads = [Lead(other, matches[each].share, matches[each].their_share, 0, (changes, each.works[other]),
                      matches[each].runs) for each, other in chosen]
        more = group - 1 - sum(each.kind == CLASS for each, _ in chosen)
        if leads:
            yield name, sorted((replace(each, more=more) for each in leads), key=lambda each: -each.share)


def find_leads(starters: Starters, works: Mapping[str, Changes],
               earlier: Mapping[str, Changes]) -> dict[str, list[Lead]]:
    """The leads of each work that has any, the greatest share first."""
    distinct: dict[tuple[int, bytes], Code] = {}
    for kind, named in ((SOLUTIONS, starters.solutions), (EARLIER, earlier), (CLASS, works)):
        for name, changes in sorted(named.items()):
            if changes.size >= FEWEST_TOKENS:
                code = distinct.setdefault((kind, changes.packed_code), Code(len(distinct), kind, {}))
                code.works[name] = changes
    codes = list(distinct.values())
    with temporary_folder() as folder:
        for code in codes:
            code.write(folder)
        for code, others in candidates(codes):
            for other, match in compare(folder, code, others) if others else ():
                if match.is_lead(starters.solutions[REFERENCE].size):
                    code.matches[other] = match
                    other.matches.setdefault(code, match.reversed())
    return {name: leads for code, group in groups(codes).items() for name, leads in leads_of(code, group)}
