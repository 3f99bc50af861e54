"""Gathers results into one figure for each thing measured, and says how far two figures differ.

Bochs repeats itself, so its figures stand alone. Every other machine is noisy, and ministat judges it.
"""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from .. import host
from ..measuring.results import Result, Run
from ..measuring.tables import MISSING, decimal_places, distinct, marked_remarks

FEWEST_SAMPLES = 3  # that ministat accepts
KERNEL_GROWTH_KB = 512
UNPROVEN = "no difference proven"
SUMMARY = re.compile(r"^x +\d+ +\S+ +\S+ +\S+ +(\S+) +(\S+)$", re.MULTILINE)
DIFFERENCE = re.compile(r"^Difference at .*\n\s*\S+ \+/- (\S+)$", re.MULTILINE)


class Key(NamedTuple):
    test: str
    series: str
    x: Decimal | None
    metric: str
    unit: str


def ministat(*samples: Sequence[Decimal]) -> str:
    with host.temporary_folder() as folder:
        names = [str(index) for index in range(len(samples))]
        for name, values in zip(names, samples):
            (folder / name).write_text("".join(f"{value:f}\n" for value in values))
        return host.run_program(host.find_program("ministat"), "-A", "-c95", *names, folder=folder).decode()


@dataclass
class Figure:
    exact: bool
    samples: list[Decimal] = field(default_factory=list)

    @property
    def has_statistics(self) -> bool:
        return not self.exact and len(self.samples) >= FEWEST_SAMPLES

    @property
    def varies(self) -> bool:
        return len(set(self.samples)) > 1

    @cached_property
    def summary(self) -> tuple[Decimal, Decimal | None]:
        """The value, and the standard deviation where there is one."""
        if not self.has_statistics or not self.varies:
            return (statistics.median_low if self.exact else statistics.mean)(self.samples), None
        if not (match := SUMMARY.search(output := ministat(self.samples))):
            raise host.MetrixError(f"ministat's output is not understood: {output}")
        return Decimal(match[1]), Decimal(match[2])

    @property
    def value(self) -> Decimal:
        return self.summary[0]

    @property
    def places(self) -> int:
        return decimal_places(self.samples)

    def text(self, places: int | None = None) -> str:
        places = self.places if places is None else places
        return " ± ".join(f"{number:,.{places}f}" for number in self.summary if number is not None)


@dataclass
class Side:
    """All that one kernel on one machine gave for one suite. A figure that comes again is another sample."""

    run: Run
    name: str = ""
    results: list[Result] = field(default_factory=list)
    figures: dict[Key, Figure] = field(default_factory=dict)

    @property
    def exact(self) -> bool:
        return self.run.machine.startswith("Bochs")

    def add(self, result: Result) -> None:
        self.results.append(result)
        if result.value is not None:
            key = Key(result.test, result.series, result.x, result.metric, result.unit)
            self.figures.setdefault(key, Figure(self.exact)).samples.append(result.value)

    def origin(self) -> str:
        run = self.run
        return ", ".join(filter(None, [
            run.machine or "an unnamed machine", run.memory_kb and f"{run.memory_kb} KB",
            run.stage and f"stage {run.stage}", f"commit {run.commit or 'not recorded'}"]))

    def caption(self) -> str:
        return f"{self.name}: {self.origin().replace(f', {self.name},', ',')} ({self.certainty()})"

    def certainty(self) -> str:
        counts = sorted({len(figure.samples) for figure in self.figures.values()}) or [1]
        runs = " to ".join(map(str, distinct([counts[0], counts[-1]])))
        if self.exact:
            return "exact" + (f"; the median of {runs} runs" if counts[-1] > 1 else "")
        if counts[-1] < FEWEST_SAMPLES:
            return f"noisy; statistics need {FEWEST_SAMPLES} runs, and this has {runs}"
        return f"noisy; mean ± standard deviation of {runs} runs, by ministat"


def on_one_machine(first: Run, second: Run) -> bool:
    """A larger kernel leaves a little less memory."""
    sizes = [int(run.memory_kb) if run.memory_kb.isdecimal() else 0 for run in (first, second)]
    return first.machine == second.machine and max(sizes) - min(sizes) < KERNEL_GROWTH_KB


def gather(results: Iterable[Result]) -> list[Side]:
    """A side for each run, named by the first label that tells it from the others of its suite.

    Two runs of a lab on one machine are "before" and "after".
    """
    sides: dict[Run, Side] = {}
    for result in results:
        sides.setdefault(result.run, Side(result.run)).add(result)
    for side in sides.values():
        peers = [run for run in sides if run.suite == side.run.suite]
        side.name = f"run {peers.index(side.run) + 1}"
        for index, form in enumerate(["stage {}", "{}", "{} KB", "commit {}"], 1):
            labels = [astuple(run)[index] for run in peers]
            if all(labels) and len(set(labels)) == len(peers):
                side.name = form.format(astuple(side.run)[index])
                break
        if len(peers) == 1 and side.run.stage:
            side.name = "Metrix"
    # A spreadsheet may have sorted the rows, and a change should still run from the earlier stage.
    numbered = all(run.stage.isdecimal() for run in sides)
    ordered = sorted(sides.values(),
                     key=lambda side: ("without" not in side.run.stage, side.run.stage * numbered))
    for suite in distinct(run.suite for run in sides if run.suite.startswith("lab")):
        pair = [side for side in ordered if side.run.suite == suite]
        if len(pair) == 2 and on_one_machine(pair[0].run, pair[1].run):
            pair[0].name, pair[1].name = "before", "after"
    return ordered


def change(before: Figure | None, after: Figure | None, unit: str) -> str:
    """From one mean to the other. Shares change by points, as does whatever does not start above zero."""
    if not before or not after:
        return MISSING
    scale, suffix, places = Decimal(1), " points" if unit == "%" else "", max(before.places, after.places)
    if unit != "%" and before.value > 0:
        scale, suffix, places = 100 / before.value, "%", 2
    amount = f"{(after.value - before.value) * scale:+,.{places}f}"
    if before.exact and after.exact:
        return "same" if before.value == after.value else amount + suffix
    if len({*before.samples, *after.samples}) == 1:
        return "same"
    # Student's t divides by the spread, so samples that have none say nothing of how far a figure can stray.
    if not (before.has_statistics and after.has_statistics and (before.varies or after.varies)):
        return f"{amount}{suffix} (untested)"
    if not (match := DIFFERENCE.search(ministat(before.samples, after.samples))):
        return UNPROVEN
    # The figures were rounded when they were printed, and more runs do not average that away.
    interval = max(Decimal(match[1]), Decimal(10) ** -max(before.places, after.places))
    if abs(after.value - before.value) <= interval:
        return UNPROVEN
    shown = max(interval * scale, Decimal(10) ** -places)
    return f"{amount}{suffix if suffix == '%' else ''} ± {shown:,.{places}f}{suffix}"


def legend(before: Side, after: Side) -> str:
    """What `change` can say of these two."""
    start = f"A change is from {before.name} to {after.name}"
    if before.exact and after.exact:
        return f"{start}. Both are exact, so it has no interval."
    if before.exact or after.exact:
        return f"{start}. One is a count and the other a noisy time, so it is marked untested."
    return (f"{start}, with ministat's 95% interval (Student's t). With under {FEWEST_SAMPLES} runs a side, "
            "or no spread on either, it is untested. Of figures that do not differ, about one in "
            "twenty will seem to.")


def remarks(sides: Sequence[Side], test: str, series: str = "", x: Decimal | None = None) -> list[str]:
    said = [[r.remark for r in side.results if r.remark and (r.test, r.series, r.x) == (test, series, x)]
            for side in sides]
    return marked_remarks((side.name for side in sides), said)


def with_unit(metric: str, unit: str) -> str:
    return f"{metric} ({'µs' if unit == 'us' else unit})" if unit else metric


@dataclass
class Grid:
    """The rows and columns of one test. Later sides come first, as they have what earlier ones skip."""

    sides: Sequence[Side]
    test: str

    def __post_init__(self) -> None:
        rows = [r for side in reversed(self.sides) for r in side.results if r.test == self.test and r.series]
        self.points = distinct((row.series, row.x) for row in rows)
        self.metrics = distinct((row.metric, row.unit) for row in rows if row.value is not None)
        self.x_name = next((row.x_name for row in rows if row.x_name), "")

    def at(self, point: tuple[str, Decimal | None], metric: tuple[str, str]) -> list[Figure | None]:
        return [side.figures.get(Key(self.test, *point, *metric)) for side in self.sides]

    def label(self, point: tuple[str, Decimal | None]) -> str:
        series, x = point
        return series if x is None else f"{series}, {self.x_name} {x.normalize():f}"


def grids(sides: Sequence[Side]) -> list[Grid]:
    return [Grid(sides, test) for test in distinct(r.test for side in reversed(sides) for r in side.results)]
