"""Reading results as they come home, comparing them, and the page."""

import base64
import csv
import io
import re
import zlib
from dataclasses import replace
from decimal import Decimal
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from metrixlib import labs
from metrixlib.commands.measure import labelled_as_before
from metrixlib.host import TOP, MetrixError
from metrixlib.measuring.experiment import MACHINE
from metrixlib.measuring.results import COLUMNS, Result, Run, write_csv
from metrixlib.report import gnuplot, history
from metrixlib.report.figures import Figure, change, gather
from metrixlib.report.page import write_page
from metrixlib.report.reading import read_results

BOCHS = Run("bench", "4", MACHINE, "31704", "0123456789ab")
PC = Run("bench", "4", "i486", "7800")


def times(run, series, *values, test="evans"):
    return [Result(run, test, series, metric="time", unit="us", value=Decimal(value)) for value in values]


SAMPLE = [Result(PC, "evans", remark="Four calls, timed"), *times(PC, "getpid", "1.100"),
          *times(PC, "setuid", "1194.75", "-0.5")]


def sheet(values=("1.100", "1194.75", "-0.5"), separator=",", newline="\r\n", order=COLUMNS[:-1]):
    text = io.StringIO()
    writer = csv.DictWriter(text, order, delimiter=separator, lineterminator=newline, extrasaction="ignore")
    writer.writeheader()
    for result, value in zip(SAMPLE, ["", *values]):
        writer.writerow({"format": 1, **vars(PC), **vars(result), "value": value})
    return text.getvalue()


def log(results):
    bodies = ["begin|suite=bench|stage=4|machine=i486|memory_kb=7800",
              *(f"result|{r.test}|{r.series}|||{r.metric}|{r.unit}|{r.value or ''}|{r.remark}"
                for r in results), "end"]
    lines = [f"@metrix1|{serial}|{body}" for serial, body in enumerate(bodies)]
    return "".join(f"{line}|{zlib.crc32(line.encode()):08x}\r\n" for line in lines).encode()


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "in").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_results(tmp_path / "in", **options)
    return read


BOOT = b"\x1b[2J\x1b[1;1HGRUB\n\r\xe9\xff load\rhda: DISK, 63 MB, LBA, DMA\r\nmetrix:/root# benhc\b\bch\r\n"
COMMAS = ("1,1", "1.194,75", "-0,5")
FORMS = {
    "ours": sheet(),
    "BOM": sheet().encode("utf-8-sig"),
    "UTF-16 with tabs": sheet(COMMAS, "\t").encode("utf-16"),
    "UTF-16 without a BOM": sheet().encode("utf-16-be"),
    "semicolons": "sep=;\r\n" + sheet(COMMAS, ";"),
    "quoted decimal commas": sheet(COMMAS),
    "thousands": sheet(("1.1", "1,194.75", "\u22120.50")),
    "spaces and exponents": sheet(("1,10E+00", "1\u202f194,75", "-5E-01"), ";"),
    "title and total": ("Mé metrics;;\r\n;;\r\n" + sheet(COMMAS, ";") + ";;\r\nTotal;;3").encode("cp1252"),
    "old Mac": sheet(newline="\r"),
    "other columns": sheet(order=["mine", *reversed(COLUMNS)]).replace("value", "Value"),
    "trimmed rows": sheet().replace(",\r\n", "\r\n"),
    "line break in a cell": sheet().replace("calls, ", "calls,\n"),
    "CSV on a serial line": b"\0" + BOOT + sheet().encode() + BOOT,
    "log": b"\xff\xfe" + BOOT + log(SAMPLE) + b"metrix:/root# ",
    "log after a break": b"\0" + BOOT + log(SAMPLE),
    "coloured log": log(SAMPLE).replace(b"|evans", b"|\x1b[1mevans\x1b[0m").replace(b"\r", b"\x1b[K\r\0"),
    "log after half an escape": b"\x1b[" + log(SAMPLE),
    "log in UTF-16": log(SAMPLE).decode().encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_results(read, form):
    assert read(FORMS[form]) == SAMPLE


def test_read_results_does_not_pass_over_a_damaged_run(read):
    with pytest.raises(MetrixError, match="in:7: the line is damaged: its checksum is wrong"):
        read(log(SAMPLE) + log(SAMPLE).replace(b"i486", b"i586"))


@pytest.mark.parametrize("data, message", [
    (sheet(["1.100"], ";"), "in:3: '1.100' may have decimals or thousands"),
    (sheet(["1,100"]), "in:3: '1,100' may have decimals or thousands"),
    (sheet(["1,5", "2.5"], ";"), "in:4: '2.5' has another decimal mark than '1,5' at .*in:3"),
    ("Title\n\n" + sheet(["#DIV/0!"]), "in:5: the value '#DIV/0!' is not a number"),
    (sheet(["01. Jan"], ";"), "in:3: the value '01. Jan' is not a number"),
    (sheet([""]), "in:3: the value is missing"),
    (sheet().replace("1.100,", "1,100,a"), "in:3: there are more cells than headings"),
    (sheet().replace("1.100", "1,100"), "in:3: there are more cells than headings"),
    (sheet()[:sheet().index("94.75")], "in:4: the row is cut short"),
    (sheet().replace('timed"', "timed"), "in:2: a quotation mark is not closed"),
    (sheet(order=COLUMNS).replace("1.100", "1,100"), "in:3: there are more cells than headings"),
    (sheet().replace("\n1,", "\n2,"), "in:2: this is format '2'"),
    (sheet().replace("unit", "units"), "in:1: there is no column called unit"),
    (sheet().replace("remark", "value"), "in:1: two columns are called value"),
    (BOOT + log(SAMPLE).replace(b"1194", b"1195"), "in:7: the line is damaged"),
    (BOOT, "there are no results in it"),
    (b"PK\x03\x04", "is a workbook"),
], ids=lambda each: each if isinstance(each, str) and "\n" not in each else "")
def test_what_cannot_be_told_is_refused_with_its_line(read, capsys, data, message):
    with pytest.raises(MetrixError) as refusal:
        read(data)
    assert re.search(message, capsys.readouterr().err + str(refusal.value))


@pytest.mark.parametrize("values, decimal, first", [
    (["1.100"], "point", "1.1"), (["1.100"], "comma", "1100"), (["1,100"], None, "1.1"),
    (["1.100", "2,5"], None, "1100"), (["1.100", "2.5"], None, "1.1")])
def test_the_decimal_mark_is_settled_by_evidence_or_the_user(read, values, decimal, first):
    assert read(sheet(values, ";"), decimal=decimal)[1].value == Decimal(first)


@pytest.mark.parametrize("exact, before, after, unit, expected", [
    (True, [200], [50], "us", "-75.00%"),
    (True, [200], [200], "us", "same"),
    (True, [70], [90], "%", "+20 points"),
    (True, [0], [3], "", "+3"),
    # The pooled deviation is 1, and t is 2.776 for 4 degrees of freedom: 2.776 * sqrt(2/3) = 2.2666.
    (False, [99, 100, 101], [109, 110, 111], "us", "+10.00% ± 2.27%"),
    (False, [99, 100, 101], [101, 102, 103], "us", "no difference proven"),
    (False, [99, 101], [109, 110, 111], "us", "+10.00% (untested)"),
    (False, [100, 100, 100], [101, 101, 101], "us", "+1.00% (untested)"),
    (False, [100] * 9 + [101], [101] * 10, "us", "no difference proven"),
    (False, ["900.001", "900.002", "900.001"], ["990.001"] * 3, "us", "+10.00% ± 0.01%"),
])
def test_a_change_claims_no_more_than_is_known(exact, before, after, unit, expected):
    assert change(*(Figure(exact, list(map(Decimal, side))) for side in (before, after)), unit) == expected


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.attributes = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts += [data] if data.strip() else []

    def row(self, name, length):
        start = len(self.texts) - self.texts[::-1].index(name)
        return self.texts[start:start + length]

    def saved_plots(self):
        return [ElementTree.fromstring(base64.b64decode(value.partition(",")[2]))
                for name, value in self.attributes if name == "href" and value.startswith("data:")]


@pytest.fixture
def scripts(monkeypatch):
    """All that gnuplot is told."""
    told, original = [], gnuplot.Script.text
    monkeypatch.setattr(gnuplot.Script, "text", lambda self: told.append(original(self)) or told[-1])
    return told


def test_the_page_stands_alone_and_has_history_machine_and_commit(tmp_path):
    write_page(tmp_path / "p.html", times(BOCHS, "forks100k", "298.915", test="bsd"))
    page = Page(tmp_path / "p.html")
    assert page.row("forks100k", 4) == ["217,500", "223,000", "176,000", "298.915 µs"]
    assert {MACHINE, BOCHS.commit, "exact"} <= set(page.texts)
    assert any(text.startswith("Source:") and "VAX-11/750" in text for text in page.texts)
    assert all(value.startswith(("#", "data:")) for name, value in page.attributes if "href" in name)
    assert not page.tags & {"script", "link", "img"}
    assert [BOCHS.commit in "".join(plot.itertext()) for plot in page.saved_plots()] == [True, True]


def test_a_scaled_figure_says_so_beside_the_historical_one(tmp_path):
    scaled = Result(PC, "programs", "ddwrite", remark="scaled: the file is 11008 KB")
    write_page(tmp_path / "p.html", [*times(PC, "ddwrite", 3516178, test="programs"), scaled])
    assert Page(tmp_path / "p.html").row("ddwrite", 3) == ["105 s", "52 s", f"3.516 s; {scaled.remark}"]


@pytest.mark.parametrize("run, text", [(BOCHS, "4"), (PC, "6 ± 4")])
def test_only_noisy_figures_have_error_bars(tmp_path, scripts, run, text):
    write_page(tmp_path / "p.html", times(run, "row", 3, 4, 11, test="mine"))
    assert Page(tmp_path / "p.html").row("row", 1) == [text]
    assert ["errorbars" in script for script in scripts] == [run == PC]


@pytest.mark.parametrize("name", ["<script>a</script>&lt;", "'\"`echo a` @a %s x_1^{2}\\", "=1+1", "Z0Z é"])
@pytest.mark.parametrize("xs", [[1], [1, 2, 3]], ids=["bars", "curves"])
def test_names_stay_text(tmp_path, scripts, name, xs):
    rows = [Result(Run(name, stage, name, name, name), name, name, name, x, name, "", x, name)
            for stage in "12" for x in map(Decimal, xs)]
    write_csv(tmp_path / "r.csv", rows)
    assert read_results(tmp_path / "r.csv") == rows
    write_page(tmp_path / "p.html", rows)
    page = Page(tmp_path / "p.html")
    plot, = page.saved_plots()
    assert name in page.texts and "script" not in page.tags
    assert name in [text.strip() for text in plot.itertext()]
    assert scripts and name not in "".join(scripts)


@pytest.mark.parametrize("values", [[0], [0, 0, 0], [-1, -2, -3], ["1e-9", 1, "1e15"]])
def test_any_values_can_be_plotted(tmp_path, values):
    rows = [replace(row, x=Decimal(x), x_name="n") for x, row in enumerate(times(BOCHS, "row", *values))]
    write_page(tmp_path / "p.html", rows + [Result(BOCHS, "broken", remark="failed: no answer")])
    page = Page(tmp_path / "p.html")
    assert len(page.saved_plots()) == 1 and ("class", "failed") in page.attributes


def test_history_has_the_papers_29_rows_under_the_names_of_bench():
    documented = set(re.findall(r"`([\w-]+)`", (TOP / "docs/bench.md").read_text()))
    assert len(history.BSD_MICROSECONDS) == 29
    assert {key.series for each in history.EXHIBITS if each.suite == "bench"
            for _, _, key in each.rows} <= documented


def test_an_electives_two_kernels_are_not_taken_for_two_samples():
    after = times(replace(BOCHS, suite="lab5"), "row", 1)
    sides = gather(labelled_as_before(after, labs.LABS[5]) + after)
    assert [(side.name, side.run.stage) for side in sides] == [("before", "4 without lab 5"), ("after", "4")]


@pytest.mark.parametrize("later, names", [
    (replace(BOCHS, memory_kb="31692"), ["before", "after"]), (PC, ["stage 2", "stage 3"]),
    (replace(BOCHS, memory_kb="3000"), ["stage 2", "stage 3"])])
def test_only_runs_of_a_lab_on_one_machine_are_before_and_after(later, names):
    runs = [replace(later, suite="lab3", stage="3"), replace(BOCHS, suite="lab3", stage="2")]
    assert [side.name for side in gather(row for run in runs for row in times(run, "row", 1))] == names


@pytest.mark.parametrize("suite, is_logarithmic", [("lab3", False), ("mine", True)])
def test_lab_3s_slopes_are_drawn_on_linear_axes(tmp_path, scripts, suite, is_logarithmic):
    rows = times(replace(BOCHS, suite=suite), "fork", 40, 4000, 50000, test="exit")
    write_page(tmp_path / "p.html", [replace(row, x=row.value, x_name="heap") for row in rows])
    assert ["logscale" in script for script in scripts] == [is_logarithmic]


@pytest.mark.parametrize("length", range(12, 21))
def test_a_legend_names_every_curve(length):
    curves = [gnuplot.Curve(letter * length, gnuplot.COLOURS[0], points=[(1, 1, None), (2, 2, None)])
              for letter in "abcd"]
    drawn = gnuplot.draw(gnuplot.Plot("title", [], "y", curves, "x"))
    assert [curve.name for curve in curves if f"<text>{curve.name}<" not in drawn] == []


def test_lab_4s_true_and_reported_times_share_a_chart(tmp_path):
    write_page(tmp_path / "p.html", [
        Result(replace(BOCHS, suite="lab4"), "split", "mode 1", metric=metric, unit="%", value=Decimal(value))
        for metric, value in (("true user", 25), ("reported user", 27))])
    plot, = Page(tmp_path / "p.html").saved_plots()
    assert {"true user, Metrix", "reported user, Metrix"} <= {text.strip() for text in plot.itertext()}


def test_compare_takes_a_serial_log_and_a_spreadsheet(metrix, tmp_path):
    (tmp_path / "old.log").write_bytes(BOOT + log(times(PC, "getpid", 99, 100)) + BOOT
                                       + log(times(PC, "getpid", 101)))
    write_csv(tmp_path / "new.csv", times(PC, "getpid", "109.0", "110.0", "111.0"))
    saved = (tmp_path / "new.csv").read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "new.csv").write_text("Results\n" + saved, encoding="utf-16")
    done = metrix("compare", tmp_path / "old.log", tmp_path / "new.csv", "--page", tmp_path / "p.html")
    assert "getpid time (µs) 100 ± 1 110.0 ± 1.0 +10.00% ± 2.27%" in " ".join(done.stdout.decode().split())
    assert {"old", "new", "+10.00% ± 2.27%"} <= set(Page(tmp_path / "p.html").texts)


def test_compare_matches_stages_or_asks(metrix, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii:surrogateescape")
    for name, figures in {"a": {1: 100, 2: 50}, "b": {2: 40}, "c": {3: 10}}.items():
        write_csv(tmp_path / name, [row for stage, value in figures.items()
                                    for row in times(replace(BOCHS, stage=str(stage)), "getpid", value)])
    a, b, c = (tmp_path / name for name in "abc")
    matched, unclear = metrix("compare", a, b), metrix("compare", a, c)
    assert b"-20.00%" in matched.stdout and b"has no counterpart" in matched.stderr
    assert unclear.returncode == 125 and b"--pick" in unclear.stderr and b"A 2: bench" in unclear.stderr
    assert b"-90.00%" in metrix("compare", a, c, "--pick", 1, 1).stdout
    assert b"holds results" in metrix("report", a, "--page", a).stderr and len(read_results(a)) == 2
