"""Lines up two students' code: ours in its own order, and beside each statement the one that it matches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, zip_longest
from typing import NamedTuple

from ..changes import Changes
from ..similarity import Lead, Line

MOST_ROWS = 3000

Row = tuple[Line | None, Line | None]


class Statement(NamedTuple):
    lines: list[Line]
    tokens: list[int]


def statements(lines: Sequence[Line], changes: Changes) -> list[Statement]:
    """The lines of one statement all have the same tokens."""
    groups = groupby(zip(lines, changes.lines()), key=lambda pair: pair[1][-1])
    return [Statement([line for line, _ in group], tokens) for tokens, group in groups]


def all_rows(lead: Lead, sides: Sequence[list[Line]]) -> Iterator[Row]:
    ours, theirs = map(statements, sides, lead.sides)
    counterparts = {token: other for run in lead.runs for token, other in zip(run.ours, run.theirs)}
    holders = defaultdict[int | None, list[int]](list)
    for index, statement in enumerate(theirs):
        for token in statement.tokens if statement.lines[0].run else ():
            holders[token].append(index)

    unseen, previous = set(range(len(theirs))), set[int]()
    for lines, tokens in ours:
        partners = {index for token in tokens if lines[0].run for index in holders[counterparts.get(token)]}
        # One line of theirs may hold several of our statements.
        beside = [line for index in sorted(partners - previous) for line in theirs[index].lines]
        yield from zip_longest(lines, beside)
        unseen -= partners
        previous = partners or previous
    yield from ((None, line) for index in sorted(unseen) for line in theirs[index].lines)


def rows(lead: Lead, sides: Sequence[list[Line]]) -> tuple[list[Row], bool]:
    """What only they have comes last. Also tells whether rows were left out."""
    found = list(islice(all_rows(lead, sides), MOST_ROWS + 1))
    return found[:MOST_ROWS], len(found) > MOST_ROWS
