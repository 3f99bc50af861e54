"""Lays out two sets of results side by side, as text: a table for each test, a row for each point."""

import textwrap
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import TypeVar

from ..host import find_module
from .results import Result

WIDTH = 100
SIDES = ("before", "after")
MISSING = "-"
ALIGNMENTS = {"<": "left", ">": "right"}

Item = TypeVar("Item", bound=Hashable)
Point = tuple[str, Decimal | None]  # series and x
Sides = Sequence[Sequence[Result]]


def distinct(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def value_at(results: Sequence[Result], point: Point, metric: str) -> Decimal | None:
    return next((r.value for r in results if (r.series, r.x) == point and r.metric == metric), None)


def marked_remarks(names: Iterable[str], said: Sequence[Sequence[str]]) -> list[str]:
    """`said` has each side's remarks. One that does not hold for all sides is marked with its side's name."""
    return distinct(remark if all(remark in others for others in said) else f"({name}) {remark}"
                    for name, own in zip(names, said) for remark in own)


def remarks_at(sides: Sides, point: Point) -> list[str]:
    return marked_remarks(SIDES, [[r.remark for r in side if (r.series, r.x) == point and r.remark]
                                  for side in sides])


def decimal_places(values: Iterable[Decimal | None]) -> int:
    """As many as the longest has."""
    return max((len(f"{value:f}".partition(".")[2]) for value in values if value is not None), default=0)


def figures(values: Sequence[Decimal | None]) -> list[str]:
    """A column's numbers, all with the same number of decimals."""
    places = decimal_places(values)
    return [MISSING if value is None else f"{value:,.{places}f}" for value in values]


def lay_out(rows: Iterable[Sequence[str]], alignments: str, gap: str = "  ") -> list[str]:
    """A line for each row, with the cells in columns. `alignments` has < or > for each column."""
    tabulate = find_module("tabulate")
    text: str = tabulate.tabulate(rows, tablefmt=tabulate.simple_separated_format(gap), disable_numparse=True,
                                  colalign=[ALIGNMENTS[side] for side in alignments])
    return text.split("\n")


def markdown(headings: Sequence[str], alignments: str, rows: Sequence[Sequence[str]]) -> str:
    """The cells are padded, to line up as plain text too."""
    sides = [ALIGNMENTS[side] for side in alignments] if rows else None  # it refuses to align no rows
    tabulate = find_module("tabulate")
    return str(tabulate.tabulate(rows, headings, "pipe", disable_numparse=True, colalign=sides))


def metric_column(sides: Sides, points: Sequence[Point], metric: str, unit: str) -> list[str]:
    """A title, and under it the figures of both sides."""
    cells = figures([value_at(side, point, metric) for side in sides for point in points])
    pairs = [SIDES, *zip(cells[:len(points)], cells[len(points):])]
    return [f"{metric} ({unit})" if unit else metric, *lay_out(pairs, ">>", gap=" ")]


def speed_up(sides: Sides, point: Point, metric: str) -> str:
    before, after = (value_at(side, point, metric) for side in sides)
    return f"{before / after:.2f}x" if before and after else MISSING


def grid(sides: Sides) -> list[str]:
    # The later side comes first, as it has the rows and columns that the earlier one skips.
    results = [result for side in reversed(sides) for result in side if result.series]
    points = distinct((result.series, result.x) for result in results)
    if not points:
        return []
    columns = [["", "", *(series for series, _ in points)]]
    if x_name := next((result.x_name for result in results if result.x_name), ""):
        columns.append(["", x_name, *figures([x for _, x in points])])
    for metric, unit in distinct((result.metric, result.unit) for result in results if result.metric):
        columns.append(metric_column(sides, points, metric, unit))
        if metric == "time":
            columns.append(["", "speed-up", *(speed_up(sides, point, metric) for point in points)])
    columns.append(["", "", *("; ".join(remarks_at(sides, point)) for point in points)])
    return lay_out(zip(*columns), "<" + ">" * (len(columns) - 2) + "<")


def before_and_after(before: Sequence[Result], after: Sequence[Result]) -> str:
    paragraphs = []
    for test in distinct(result.test for result in [*after, *before]):
        sides = [[result for result in side if result.test == test] for side in (before, after)]
        notes = [line for remark in remarks_at(sides, ("", None)) for line in textwrap.wrap(remark, WIDTH)]
        paragraphs.append("\n".join([f"== {test} ==", *notes, *grid(sides)]))
    return "\n\n".join(paragraphs)
