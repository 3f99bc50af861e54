"""Lays out two sets of results side by side, as text: a table for each test, a row for each point."""

import textwrap
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import TypeVar

from .results import Result

WIDTH = 100
SIDES = ("before", "after")
MISSING = "-"
GAP = "  "

Item = TypeVar("Item", bound=Hashable)
Point = tuple[str, Decimal | None]  # series and x
Sides = Sequence[Sequence[Result]]


def distinct(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def value_at(results: Sequence[Result], point: Point, metric: str) -> Decimal | None:
    return next((r.value for r in results if (r.series, r.x) == point and r.metric == metric), None)


def remarks_at(sides: Sides, point: Point) -> list[str]:
    """A remark that holds for one side only is marked with its name."""
    said = [[r.remark for r in side if (r.series, r.x) == point and r.remark] for side in sides]
    return distinct(remark if all(remark in others for others in said) else f"({name}) {remark}"
                    for name, remarks in zip(SIDES, said) for remark in remarks)


def figures(values: Sequence[Decimal | None]) -> list[str]:
    """A column's numbers, all with as many decimals as the longest has."""
    places = max((len(f"{value:f}".partition(".")[2]) for value in values if value is not None), default=0)
    return [MISSING if value is None else f"{value:,.{places}f}" for value in values]


def column(heading: str, cells: Sequence[str]) -> list[str]:
    width = max(map(len, [heading, *cells]))
    return [text.rjust(width) for text in [heading, *cells]]


def markdown(headings: Sequence[str], alignments: str, rows: Sequence[Sequence[str]]) -> str:
    """`alignments` has < or > for each column. The cells are padded, to line up as plain text too."""
    widths = [max(map(len, cells)) for cells in zip(headings, *rows)]
    rule = [("-" if side == "<" else ":").rjust(width, "-") for side, width in zip(alignments, widths)]
    return "\n".join("| " + " | ".join(map("{:{}{}}".format, cells, alignments, widths)) + " |"
                     for cells in (headings, rule, *rows))


def block(title: str, columns: Sequence[Sequence[str]]) -> list[str]:
    """Columns side by side, under one title."""
    return column(title, [" ".join(cells) for cells in zip(*columns)])


def metric_block(sides: Sides, points: Sequence[Point], metric: str, unit: str) -> list[str]:
    cells = figures([value_at(side, point, metric) for side in sides for point in points])
    halves = cells[:len(points)], cells[len(points):]
    return block(f"{metric} ({unit})" if unit else metric, list(map(column, SIDES, halves)))


def speed_up(sides: Sides, point: Point, metric: str) -> str:
    before, after = (value_at(side, point, metric) for side in sides)
    return f"{before / after:.2f}x" if before and after else MISSING


def grid(sides: Sides) -> list[str]:
    # The later side comes first, as it has the rows and columns that the earlier one skips.
    results = [result for side in reversed(sides) for result in side if result.series]
    points = distinct((result.series, result.x) for result in results)
    if not points:
        return []
    width = max(len(series) for series, _ in points)
    blocks = [[text.ljust(width) for text in ["", "", *(series for series, _ in points)]]]
    if x_name := next((result.x_name for result in results if result.x_name), ""):
        blocks.append(block("", [column(x_name, figures([x for _, x in points]))]))
    for metric, unit in distinct((result.metric, result.unit) for result in results if result.metric):
        blocks.append(metric_block(sides, points, metric, unit))
        if metric == "time":
            blocks.append(block("", [column("speed-up", [speed_up(sides, at, metric) for at in points])]))
    blocks.append(["", "", *("; ".join(remarks_at(sides, point)) for point in points)])
    return [GAP.join(cells).rstrip() for cells in zip(*blocks)]


def before_and_after(before: Sequence[Result], after: Sequence[Result]) -> str:
    paragraphs = []
    for test in distinct(result.test for result in [*after, *before]):
        sides = [[result for result in side if result.test == test] for side in (before, after)]
        notes = [line for remark in remarks_at(sides, ("", None)) for line in textwrap.wrap(remark, WIDTH)]
        paragraphs.append("\n".join([f"== {test} ==", *notes, *grid(sides)]))
    return "\n\n".join(paragraphs)
