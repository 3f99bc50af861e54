"""Chooses what to plot for a test, and in which form."""

from collections.abc import Sequence

from ..tables import distinct
from .figures import Figure, Grid, Side, with_unit
from .gnuplot import COLOURS, GREYS, Curve, Plot

FEWEST_POINTS_OF_A_CURVE = 3
SIZE, RATE = ("size", "KB"), ("rate", "MB/s")
# The metrics that answer a lab's question. For any other test, it is the first.
PLOTTED = {
    ("lab1", "cold"): ["disk reads"],
    ("lab2", "listing"): ["time", "entries"],
    ("lab2", "loads"): ["time", "first hits"],
    ("lab2", "cache-size"): ["later hits", "time"],
    ("lab4", "busy"): ["shortfall"],
    ("lab4", "dodger"): ["charged"],
    ("lab4", "fork-wait"): ["time", "shortfall"],
    ("lab4", "split"): ["true user", "reported user"],
    **{("lab5", test): ["requests", "CPU", "elapsed"] for test in ("read", "write", "guessing", "placement")},
    ("lab5", "two-files"): ["requests", "seek distance"],
    ("lab5", "device"): ["CPU", "elapsed"],
    ("bench", "programs"): ["rate"],
}


def point(place: float, figure: Figure) -> tuple[float, float, float | None]:
    value, deviation = figure.summary
    return place, float(value), None if deviation is None else float(deviation)


def origins(sides: Sequence[Side]) -> list[str]:
    """A plot that is copied into a report still says where it came from."""
    return [side.caption() for side in sides]


def side_curve(sides: Sequence[Side], index: int) -> Curve:
    """The last side is the one of interest, and always has the first colour."""
    rank = len(sides) - 1 - index
    return Curve(sides[index].name, COLOURS[rank % len(COLOURS)], rank)


def value_name(metric: tuple[str, str]) -> str:
    name, unit = metric
    return with_unit("time for one operation" if name == "time" else name, unit)


def row_plot(title: str, grid: Grid, metric: tuple[str, str]) -> Plot:
    points = [each for each in grid.points if any(grid.at(each, metric))]
    curves = [side_curve(grid.sides, index) for index in range(len(grid.sides))]
    for row, each in enumerate(points):
        for curve, figure in zip(curves, grid.at(each, metric)):
            curve.points += [point(row, figure)] if figure else []
    return Plot(title, origins(grid.sides), value_name(metric), curves, rows=list(map(grid.label, points)))


def sweep_plot(title: str, grid: Grid, metric: tuple[str, str]) -> Plot:
    """A colour for each series. Earlier sides are dashed, and from the third last on grey."""
    curves = []
    for index, side in enumerate(grid.sides):
        for shape, series in enumerate(distinct(series for series, _ in grid.points)):
            age = len(grid.sides) - 1 - index
            colour = COLOURS[shape % len(COLOURS)] if age < 2 else GREYS[age % len(GREYS)]
            points = [point(float(x), figure) for name, x in grid.points
                      if name == series and x is not None and (figure := grid.at((name, x), metric)[index])]
            name = f"{series}, {side.name}" if len(grid.sides) > 1 else series
            curves.append(Curve(name, colour, shape, age > 0, points))
    return Plot(title, origins(grid.sides), value_name(metric), curves, grid.x_name)


def transfer_plot(title: str, grid: Grid) -> Plot:
    curves = [side_curve(grid.sides, index) for index in range(len(grid.sides))]
    for each in grid.points:
        for curve, size, rate in zip(curves, grid.at(each, SIZE), grid.at(each, RATE)):
            curve.points += [point(float(size.value), rate)] if size and rate else []
    return Plot(title, origins(grid.sides), with_unit(*RATE), curves, with_unit(*SIZE))


def plots_of(grid: Grid, heading: str) -> list[Plot]:
    names = [series for series, _ in grid.points]
    wanted = PLOTTED.get((grid.sides[0].run.suite, grid.test), [])
    metrics = [metric for metric in grid.metrics if metric[0] in wanted] or grid.metrics[:1]
    is_sweep = all(x is not None and names.count(series) >= FEWEST_POINTS_OF_A_CURVE
                   for series, x in grid.points)
    if not wanted and RATE in grid.metrics and len(names) >= FEWEST_POINTS_OF_A_CURVE:
        plots = [transfer_plot(f"{heading}, {grid.test}: rate against size", grid)]
    else:
        plots = [(sweep_plot if is_sweep else row_plot)(f"{heading}, {grid.test}: {metric[0]}", grid, metric)
                 for metric in metrics]
    return [plot for plot in plots if any(curve.points for curve in plot.curves)]
