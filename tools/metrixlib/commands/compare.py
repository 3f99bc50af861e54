"""Compare two sets of results.

A and B are each a CSV file, also one that a spreadsheet has saved, or a serial log of `measure` or
`bench -r`. Bochs's figures are compared exactly; those of other machines go through ministat, given three
runs a side. A file with several kernels in it, such as a lab's before and after, is matched by stage.

A run counts once, and on one side only. A run that was interrupted or damaged is named and left out, and the
status is then 1.
"""

import argparse
import os
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .. import host
from ..files import outputs
from ..host import MetrixError
from ..measuring.tables import MISSING, WIDTH, distinct, lay_out
from ..report.figures import Grid, Side, change, gather, grids, legend, remarks, with_unit
from ..report.page import suite_title, write_sections
from ..report.reading import count_once, read_sources
from ..report.samples import independent
from .report import add_decimal_option

NAMES = "AB"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", type=Path, metavar="A")
    add("b", type=Path, metavar="B")
    add("--page", type=Path, metavar="FILE", help="also write an HTML page with plots")
    add("--pick", type=int, nargs=2, metavar=("I", "J"), help="compare the Ith kernel in A with the Jth in B")
    add_decimal_option(parser)


def refusal(problem: str, files: Sequence[Sequence[Side]]) -> MetrixError:
    return MetrixError("\n".join([problem, *(
        f"  {name} {number}: {side.run.suite}, {side.origin()}"
        for name, sides in zip(NAMES, files) for number, side in enumerate(sides, 1))]))


def pairs_of(files: Sequence[Sequence[Side]], pick: Sequence[int] | None) -> list[tuple[Side, Side]]:
    first, second = files
    if pick:
        if not all(1 <= number <= len(sides) for number, sides in zip(pick, files)):
            raise refusal("--pick needs two of these numbers:", files)
        first, second = [first[pick[0] - 1]], [second[pick[1] - 1]]
    pairs = []
    for suite in distinct(side.run.suite for side in first):
        found = [(a, b) for a in first for b in second if a.run.suite == b.run.suite == suite]
        if len(found) > 1:
            found = [(a, b) for a, b in found if a.run.stage == b.run.stage]
            if not found or len({a.run.stage for a, _ in found}) < len(found):
                raise refusal("cannot tell which kernels to compare; choose with --pick I J:", files)
        pairs += [(a, b) for a, b in found if a.figures.keys() & b.figures.keys()]
    if not pairs:
        raise refusal("A and B have no figure in common:", files)
    for name, sides, used in zip(NAMES, (first, second), zip(*pairs)):
        for side in sides:
            if side not in used:
                host.say(f"{name}'s {side.run.suite} ({side.origin()}) has no counterpart, and is left out")
    return pairs


def apart(pair: tuple[Side, Side]) -> list[Side]:
    """A later copy of a log has the earlier one's runs too. Those are no evidence of what happened later."""
    results, shared = independent(*(side.results for side in pair))
    if not shared or all(side.exact for side in pair):
        return list(pair)
    whole = [name for name, side, own in zip(NAMES, pair, results) if len(own) == len(side.results)]
    verdict = ("they are the same runs, so they can show no change" if len(whole) == len(pair)
               else f"those count for {whole[0] if whole else 'neither'}" + " only" * len(whole))
    host.say(f"A and B have runs in common ({pair[0].run.suite}, {pair[0].origin()}); {verdict}")
    return [gather(own)[0] for own in results]


def test_lines(grid: Grid) -> Iterator[str]:
    rows = [["", "", *NAMES, "change", ""]]
    for point in grid.points:
        own = [[with_unit(*metric), *(figure.text() if figure else MISSING for figure in figures),
                change(figures[0], figures[1], metric[1])]
               for metric in grid.metrics if any(figures := grid.at(point, metric))]
        for index, cells in enumerate(own or [["", MISSING, MISSING, MISSING]]):
            note = "; ".join(remarks(grid.sides, grid.test, *point))
            rows.append(["", *cells, ""] if index else [grid.label(point), *cells, note])
    yield f"\n== {grid.test} =="
    yield from remarks(grid.sides, grid.test)
    yield from lay_out(rows, "<<>>><")


def comparison(sides: Sequence[Side]) -> str:
    return "\n".join([suite_title(sides[0].run.suite), *(side.caption() for side in sides),
                      *textwrap.wrap(legend(*sides), WIDTH),
                      *(line for grid in grids(sides) for line in test_lines(grid))])


def main(arguments: argparse.Namespace) -> int:
    paths = [arguments.a, arguments.b]
    if arguments.page:
        outputs.check(arguments.page, outputs.PAGE, paths)
    host.install("results")
    sources = [count_once([source]) for source in read_sources(paths, arguments.decimal)]
    pairs = list(map(apart, pairs_of([gather(source.results) for source in sources], arguments.pick)))
    if arguments.page or not all(side.exact for pair in pairs for side in pair):
        host.install("report")

    def named(names: Sequence[str]) -> list[list[Side]]:
        return [[replace(side, name=name) for side, name in zip(pair, names)] for pair in pairs]

    if arguments.page:
        stems = [os.fsencode(path.stem).decode(errors="replace") for path in paths]
        write_sections(arguments.page, named(stems if stems[0] != stems[1] else NAMES))
        host.say(f"the page is {arguments.page}")
    print("\n\n".join(map(comparison, named(NAMES))))
    return 1 if any(source.losses for source in sources) else 0
