"""Draws plots with gnuplot, as SVG that can stand in a page or alone.

gnuplot's strings can run commands, and its labels are formats. So no text goes into a script: it gets a
stand-in of the same length, which is exchanged for the escaped text in the finished SVG.
"""

import html
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import host

WIDTH = 860
LINE_HEIGHT = 19
AXIS_HEIGHT = 72
LONGEST_LABEL = 44
LONGEST_TITLE = 135
# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREYS = ("#999999", "#686868", "#222222")
FILLED_POINTS = (7, 5, 9, 13, 11, 15)  # the open one of each shape is one less
LOGARITHMIC_RATIO = 60
STAND_IN = re.compile(r"Z(\d+)Zn*")


@dataclass
class Curve:
    name: str
    colour: str
    shape: int = 0
    faint: bool = False  # dashed, with open points
    points: list[tuple[float, float, float | None]] = field(default_factory=list)  # place, value, deviation


@dataclass
class Plot:
    """With `rows`, a point's place is the index of its row. Without, it is a position on the x axis."""

    title: str
    origins: Sequence[str]
    value_name: str
    curves: Sequence[Curve]
    x_name: str = ""
    rows: Sequence[str] = ()
    linear: bool = False  # however wide the range


def short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


class Script:
    def __init__(self, plot: Plot) -> None:
        self.plot = plot
        self.texts: list[str] = []
        self.curves = [curve for curve in plot.curves if curve.points]
        self.values = [value for curve in self.curves for _, value, _ in curve.points]
        self.logarithmic = not plot.linear and 0 < min(self.values) < max(self.values) / LOGARITHMIC_RATIO
        self.layers: list[str] = []
        self.commands: list[str] = []

    def quote(self, text: str, longest: int = LONGEST_LABEL) -> str:
        self.texts.append(text if len(text) <= longest else text[:longest - 1] + "…")
        return "'" + f"Z{len(self.texts) - 1}Z".ljust(len(self.texts[-1]), "n") + "'"

    def layer(self, rows: Sequence[Sequence[float]], style: str, name: str = "") -> None:
        if rows:
            block = f"$data{len(self.layers)}"
            self.commands += [f"{block} << END", *(" ".join(map(repr, row)) for row in rows), "END"]
            self.layers.append(f"{block} {style} " + (f"title {self.quote(name)}" if name else "notitle"))

    def value_axis(self, axis: str) -> None:
        name = self.plot.value_name + (", logarithmic" if self.logarithmic else "")
        self.commands += [f"set {axis}label {self.quote(name, LONGEST_TITLE)}",
                          f"set grid {axis}tics linetype 1 linecolor '#e4e4e4'"]
        if self.logarithmic:
            low, high = min(self.values) / 1.6, max(self.values) * 1.6
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            tics = ", ".join(f"'{short(10.0 ** power)}' 1e{power}" for power in powers)
            self.commands += [f"set logscale {axis}", f"set {axis}tics ({tics})"]
        else:
            ends = [0.0, *(value + sign * (deviation or 0) for curve in self.curves
                           for _, value, deviation in curve.points for sign in (-1, 1))]
            room = (max(ends) - min(ends) or 1) * 0.1
            low, high = min(ends) - room if min(self.values) < 0 else 0, max(ends) + room
            self.commands.append(f"set format {axis} '%.10g'")
        self.commands.append(f"set {axis}range [{low!r}:{high!r}]")

    def lines(self) -> int:
        """Returns the height of the plotting area, as `rows` does."""
        self.value_axis("y")
        places = sorted({place for curve in self.curves for place, _, _ in curve.points})
        self.commands.append(f"set xlabel {self.quote(self.plot.x_name, LONGEST_TITLE)}")
        if not self.plot.linear and 0 < places[0] <= places[-1] / 16:
            tics = ", ".join(f"'{short(place)}' {place!r}" for place in places)
            self.commands += ["set logscale x 2", f"set xtics ({tics})",
                              f"set xrange [{places[0] / 1.15!r}:{places[-1] * 1.15!r}]"]
        else:
            room = (places[-1] - places[0] or 1) / 50
            self.commands.append(f"set xrange [{places[0] - room!r}:{places[-1] + room!r}]")
        for curve in self.curves:
            look = "dashtype 2 linewidth 1.3 pointsize 1.1" if curve.faint else "linewidth 2 pointsize 0.7"
            self.layer(sorted(point[:2] for point in curve.points),
                       f"with linespoints {self.marker(curve)} {look}", curve.name)
            self.layer([(place, value, deviation) for place, value, deviation in curve.points if deviation],
                       f"with yerrorbars pointtype -1 linecolor '{curve.colour}'")
        return 320

    def marker(self, curve: Curve) -> str:
        shape = FILLED_POINTS[curve.shape % len(FILLED_POINTS)] - curve.faint
        return f"linecolor '{curve.colour}' pointtype {shape}"

    def rows(self) -> int:
        """Bars, or dots on a logarithmic axis, where a bar's length would mean nothing."""
        self.value_axis("x")
        names, count = self.plot.rows, len(self.curves)
        tics = ", ".join(f"{self.quote(name)} {index}" for index, name in enumerate(names))
        self.commands += [f"set ytics ({tics}) scale 0", f"set yrange [{len(names) - 0.4}:-0.6]"]
        for index, curve in enumerate(self.curves):
            shift = 0 if self.logarithmic else (index + 0.5 - count / 2) * 0.76 / count
            points = [(value, row + shift, deviation or 0) for row, value, deviation in curve.points]
            if self.logarithmic:
                self.layer(points, f"using 1:2 with points {self.marker(curve)} pointsize 0.8", curve.name)
            else:
                self.layer(points, f"using ($1/2):2:(abs($1)/2):({0.35 / count}) with boxxyerror "
                           f"fillstyle solid noborder linecolor '{curve.colour}'", curve.name)
                self.commands += [f"set label '{short(value)}' at {max(value + deviation, 0)!r},{row!r} "
                                  "offset 0.5,0 font ',11' front" for value, row, deviation in points]
            self.layer([point for point in points if point[2]],
                       "with xerrorbars pointtype -1 linecolor 'black'")
        if self.logarithmic:
            self.commands.append("set grid ytics")
        return len(names) * (LINE_HEIGHT + 2 if self.logarithmic else 15 * count + 10) + 20

    def text(self) -> str:
        area = self.rows() if self.plot.rows else self.lines()
        key_columns = 4 if max(len(curve.name) for curve in self.curves) < 15 else 2
        key_lines = math.ceil(len(self.curves) / key_columns) if len(self.plot.curves) > 1 else 0
        top = 44 + 15 * len(self.plot.origins)
        bottom = AXIS_HEIGHT + key_lines * (LINE_HEIGHT + 2)
        height = top + area + bottom
        key = (f"set key at screen 0.5,{(bottom - AXIS_HEIGHT + 4) / height} center top horizontal "
               f"Left reverse samplen 2.5 maxcols {key_columns}")
        return "\n".join([
            f"set terminal svg size {WIDTH},{height} dynamic noenhanced font 'Arial,13' background 'white'",
            "set border 3 linecolor '#606060'", "set tics nomirror out scale 0.5 textcolor 'black'",
            "set xtics offset 0,0.3", "set xlabel offset 0,0.6",
            f"set tmargin at screen {1 - top / height}", f"set bmargin at screen {bottom / height}",
            "set rmargin 4", key if key_lines else "unset key",
            f"set label {self.quote(self.plot.title, LONGEST_TITLE)} at screen 0.015,{1 - 18 / height} "
            "font 'Arial Bold,16'",
            *(f"set label {self.quote(origin, LONGEST_TITLE)} font ',11' textcolor '#555555' "
              f"at screen 0.015,{1 - (38 + 15 * line) / height}"
              for line, origin in enumerate(self.plot.origins)),
            *self.commands, "plot " + ", ".join(self.layers), ""])


def draw(plot: Plot) -> str:
    script = Script(plot)
    text = script.text()
    with host.temporary_folder() as folder:
        (folder / "plot").write_text(text, encoding="ascii")
        gnuplot = host.find_program("gnuplot")
        svg = host.run_program(gnuplot, "--default-settings", "plot", folder=folder).decode(errors="replace")
    svg = re.sub(r"<(title|desc)>.*?</\1>", "", svg[svg.index("<svg"):])
    # The plots of one page share its identifiers.
    svg = re.sub(r"""(\bid=["']|href=["']#|url\(#)""", rf"\1p{zlib.crc32(text.encode()):x}", svg)
    svg = svg.replace('font-family="Arial"', 'font-family="Arial, Helvetica, sans-serif"')
    return STAND_IN.sub(lambda match: html.escape(script.texts[int(match[1])]), svg)
