"""Lines up the matched runs of two students' code."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from ..similarity import Line

MOST_LINES = 2000  # of each side: so many that match, and so many that do not

Pair = tuple[Line | None, Line | None]


@dataclass
class Run:
    ours: list[Line]
    theirs: list[Line]

    def pairs(self) -> Iterator[Pair]:
        """Lines of the same shape are level, though a copy may have other comments and line breaks."""
        matcher = SequenceMatcher(None, list(map(shape, self.ours)), list(map(shape, self.theirs)))
        for _, start, end, their_start, their_end in matcher.get_opcodes():
            yield from zip_longest(self.ours[start:end], self.theirs[their_start:their_end])


def shape(line: Line) -> str:
    """What is left of a line without its names, comments, braces and layout."""
    return re.sub(r"\w+", "x", re.sub(r"/\*.*?(\*/|$)|//.*|[\s{}]", "", line.text))


def by_run(lines: Sequence[Line]) -> defaultdict[int, list[Line]]:
    groups = defaultdict[int, list[Line]](list)
    for line in lines:
        if line.run is not None:
            groups[line.run].append(line)
    return groups


def runs(our_lines: Sequence[Line], their_lines: Sequence[Line]) -> list[Run]:
    """The longest first, since it is the best evidence, until either side has MOST_LINES."""
    ours, theirs = by_run(our_lines), by_run(their_lines)
    found, room = [], MOST_LINES
    for number in sorted(ours | theirs, key=lambda number: -len(ours[number])):
        if room > 0:
            found.append(Run(ours[number][:room], theirs[number][:room]))
            room -= max(len(ours[number]), len(theirs[number]))
    return found
