"""Reads results as they come home: a stick, a serial log, our own CSV, or what a spreadsheet made of that.

Nothing that may have been a result is passed over in silence. A damaged run of a log is named and left out.
In CSV, whatever could be read in two ways, or looks like a damaged result, is an error that names the line.
"""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

from ..files import sheets
from ..files.sheets import Row
from ..host import MetrixError, say
from ..images import fat, stick
from ..measuring.results import (COLUMNS, FORMULA_STARTS, LINE, REMNANT, SAMPLE_NAME, VERSION, Recording,
                                 Result, Run, numbered_lines, scan_log)
from . import samples

# What a terminal acts on and does not show. None of these sequences may swallow the "@" of a result line.
UNSEEN = re.compile(r"\x1b\[[0-?]*[ -/]*(?!@metrix)[@-~]|\x1b\][^\x07\x1b\r\n]*\x07|\x1b[()][0-9A-Z]"
                    r"|\x1b[0-9A-Za-z=>]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff\u200b]")
NEEDED = {"suite", "test", "series", "x", "metric", "unit", "value"}
HEADINGS = {sheets.heading(name): name for name in COLUMNS}
NUMBERS = ("x", "value")
MOST_CELLS_OF_A_NOTE = 3
MARKS = {"point": ".", "comma": ","}
# Software that separates cells in this way writes decimals in that way.
CUSTOMARY_MARK = {",": ".", ";": ","}
OUR_VERSION = re.compile(rf"{VERSION}([.,]0+)?")
# A row of results that has lost its start, or its headings: a suite, or a metric with its unit, among cells.
STRAY_ROW = re.compile(r"\b(bench|lab\d)([,;\t|])\d*\2.*\2"
                       r"|([,;\t|])(us|%|MB/s|)\3-?[\d.]+\3(r\w+-\d+|\3|\s*$)")
GIBBERISH = re.compile("(\ufffd[^\ufffd]{0,8}){32}")
WIPED = re.compile(rb"\0{256,}")


@dataclass
class Source:
    """What was found in one file."""

    runs: list[Recording] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # of parts that were results, and cannot be read
    doubts: list[str] = field(default_factory=list)  # of parts that may have been

    @property
    def results(self) -> list[Result]:
        return [result for run in self.runs for result in run.results]


def cell_text(cell: str) -> str:
    """Undoes what kept a spreadsheet from taking the text for a formula or a number."""
    text = re.sub(r'^="(.*)"$', r"\1", " ".join(unicodedata.normalize("NFC", cell).split()))
    guarded = text.startswith("'") and text[1:].lstrip().startswith((*FORMULA_STARTS, *"0123456789"))
    return text[1:].lstrip() if guarded else text


def split(line: str, separator: str) -> list[str]:
    return [cell_text(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def find_headings(line: str, where: str) -> tuple[str, list[str]] | None:
    """The separator and the names of the columns, if this is a line of headings."""
    for separator in sheets.SEPARATORS if "metric" in line.lower() else ():
        names = [HEADINGS.get(sheets.heading(cell), "") for cell in split(line, separator)]
        if len(set(names) & NEEDED) <= len(NEEDED) // 2:
            continue
        if missing := NEEDED - set(names):
            raise MetrixError(f"{where}: there is no column called {' or '.join(sorted(missing))}")
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise MetrixError(f"{where}: two columns are called {twice[0]}")
        return separator, names
    return None


def is_note(cells: Sequence[str], names: Sequence[str]) -> bool:
    """A prompt, a kernel's message, an empty row or a total, as opposed to a result, however damaged."""
    if OUR_VERSION.fullmatch(dict(zip(names, cells)).get("format", "")) and len(cells) > 1:
        return False
    return len(cells) < len(names) // 2 or sum(map(bool, cells)) <= MOST_CELLS_OF_A_NOTE


def table_rows(text: str, source: str, losses: list[str]) -> Iterator[tuple[str, str, Row]]:
    """Each row under a line of headings, after the place of that line and its separator."""
    table, separator, names, padded = "", "", list[str](), False
    lines = (each for each in numbered_lines(text) if not LINE.search(each[1]))
    for number, line in lines:
        where = f"{source}:{number}"
        try:
            if found := find_headings(line, where):
                table, (separator, names), padded = where, found, False
                continue
            if not names or is_note(cells := split(line, separator), names):
                is_whole = names and len(cells) >= len(names) // 2
                if not is_whole and STRAY_ROW.search(line) and not REMNANT.search(line):
                    losses.append(f"{where}: this row is damaged or has no headings, and is left out")
                continue
            while line.count('"') % 2:  # a cell with a line break in it
                _, more = next(lines, (0, ""))
                if not more or more.count(separator) >= len(names) - 1:
                    raise csv.Error("a quotation mark is not closed")
                line += " " + more
            cells = split(line, separator)
        except csv.Error as error:
            raise MetrixError(f"{where}: {error}") from None
        last = len(names) - (2 if names[-1] == "sample" else 1)  # a row may do without its sample name
        if len(cells) > len(names) and any(cells[last:]):
            raise MetrixError(f"{where}: there are more cells than headings; quote a cell that holds "
                              f"{separator!r}")
        # Some programs leave out the empty cells that end a row, but then they do so throughout.
        if len(cells) <= last and padded:
            raise MetrixError(f"{where}: the row is cut short: it has {len(cells)} of {len(names)} cells")
        padded |= len(cells) > last and not cells[last]
        yield table, separator, Row(where, dict.fromkeys(COLUMNS, "") | dict(zip(names, cells)))


def read_number(text: str, mark: str) -> Decimal | None:
    """The number, if `text` is one when `mark` comes before the decimals."""
    groups = "[ '\u2019" + ("," if mark == "." else ".") + "]"
    digits = rf"\d{{0,18}}|[1-9]\d{{0,2}}(?:{groups}\d{{3}}){{1,5}}"
    form = rf"([-+]?)({digits})(?:[{mark}](\d{{1,30}}))?([eE][-+]?\d\d?)?"
    match = re.fullmatch(form, unicodedata.normalize("NFKC", text).replace("\u2212", "-"), re.ASCII)
    if not match or not (match[2] or match[3]):
        return None
    sign, whole, decimals, exponent = match.groups("")
    return Decimal(f"{sign}{re.sub(groups, '', whole)}.{decimals}{exponent}")


def decimal_mark(rows: Sequence[Row], separator: str) -> str:
    """1,234 can be read in two ways, so the file's other numbers decide, or else its separator."""
    proofs: dict[str, tuple[str, str]] = {}
    doubts = []
    for row in rows:
        for text in (row.cells[name] for name in NUMBERS):
            readings = {mark: n for mark in MARKS.values() if (n := read_number(text, mark)) is not None}
            if len(readings) == 1:
                proofs.setdefault(next(iter(readings)), (row.where, text))
            elif len(set(readings.values())) > 1:
                doubts.append((row.where, text))
    if len(proofs) > 1:
        (first, one), (second, other) = proofs.values()
        raise MetrixError(f"{second}: {other!r} has another decimal mark than {one!r} at {first}")
    if proofs:
        return next(iter(proofs))
    customary = CUSTOMARY_MARK.get(separator, "")
    for where, text in doubts:
        if not customary or customary not in text:
            raise MetrixError(f"{where}: {text!r} may have decimals or thousands; "
                              "say --decimal point or --decimal comma")
    return customary or "."


def parse_row(row: Row, mark: str) -> Result:
    cells = row.cells
    if cells["format"] and not OUR_VERSION.fullmatch(cells["format"]):
        raise MetrixError(f"{row.where}: this is format {cells['format']!r}, and only {VERSION} is known")
    x, value = numbers = [read_number(cells[name], mark) for name in NUMBERS]
    for name, number in zip(NUMBERS, numbers):
        if cells[name] and number is None:
            raise MetrixError(f"{row.where}: the {name} {cells[name]!r} is not a number")
    is_figure = value is not None or cells["metric"]
    for name in ("suite", "test", *(("series", "metric", "value") if is_figure else ())):
        if not cells[name]:
            raise MetrixError(f"{row.where}: the {name} is missing")
    stage, memory = (re.sub(r"[.,]0{1,2}$|(?<=\d)[ .,'\u2019](?=\d{3})", "", cells[name])
                     for name in ("stage", "memory_kb"))
    sample = cells["sample"] if SAMPLE_NAME.fullmatch(cells["sample"]) else ""
    run = Run(cells["suite"], stage, cells["machine"], memory, cells["commit"])
    return Result(run, cells["test"], cells["series"], cells["x_name"], x, cells["metric"], cells["unit"],
                  value, cells["remark"], sample)


def parse_tables(text: str, source: str, decimal: str | None, losses: list[str]) -> list[Recording]:
    """`decimal` is a key of MARKS, for a file that does not show which it uses."""
    if not (found := list(table_rows(text, source, losses))):
        return []
    mark = MARKS[decimal] if decimal else decimal_mark([row for _, _, row in found], found[0][1])
    return [run for _, rows in itertools.groupby(found, lambda each: each[0])
            for run in samples.divide((row.where, parse_row(row, mark)) for _, _, row in rows)]


def strange_lines(text: str, source: str) -> list[str]:
    """A serial log may have any text around its results; RESULTS.TXT has only a heading and blanks."""
    heading = fat.RESULTS_HEADING.decode().splitlines()
    strict = text.startswith(heading[0])
    numbers = [number for number, line in numbered_lines(text) if line.strip() and not REMNANT.search(line)
               and (line.strip() not in heading if strict else GIBBERISH.search(line))]
    stretches = [[number for _, number in stretch]
                 for _, stretch in itertools.groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    return [f"{source}:{lines[0]}: no result can be read from here to the end of line {lines[-1]}"
            for lines in stretches]


def read_data(path: Path) -> bytes:
    try:
        data = stick.read_results(path) if path.is_file() or path.is_block_device() else None
    except MetrixError as error:
        raise MetrixError(f"{path}: {error}") from None
    if data is None and (path.is_block_device() or path.is_char_device()):
        raise MetrixError(f"{path}: this is not a Metrix stick")
    return path.read_bytes() if data is None else data


def without_false_start(data: bytes) -> bytes:
    """The noise that starts a serial log can look like the start of UTF-16, but the rest has few zeros."""
    return data if data.count(0) > len(data) // 8 else data.replace(b"\0", b"").lstrip(b"\xfe\xff")


def read_source(path: Path, decimal: str | None) -> Source:
    data, name = read_data(path), str(path)
    text = UNSEEN.sub("", sheets.decode(path, without_false_start(data)))
    # Result lines are ASCII, so without the zeros they read alike in any mixture of encodings.
    log = UNSEEN.sub("", WIPED.sub(b"\xff" * 32, data).decode(errors="replace").replace("\0", ""))
    source = Source(doubts=strange_lines(log, name))
    try:
        source.runs = parse_tables(text, name, decimal, source.losses)
    except MetrixError as error:
        if not LINE.search(log):
            raise
        source.losses.append(f"{error}; the CSV in this log is left out")
    if LINE.search(log) or not source.runs:
        runs, losses = scan_log(log, name)
        source.runs, source.losses = source.runs + runs, source.losses + losses
    return source


def read_sources(paths: Sequence[Path], decimal: str | None = None) -> list[Source]:
    """Reads files whose runs may overlap, and says what it has to leave out."""
    sources = [read_source(path, decimal) for path in paths]
    samples.name_by_figures([run for source in sources for run in source.runs])
    for path, source in zip(paths, sources):
        if not source.runs and not source.losses:
            source.losses.append(f"{path}: there are no results in it")
        for complaint in source.losses + source.doubts:
            say(complaint)
    return sources


def count_once(sources: Sequence[Source], machine: str | None = None) -> Source:
    """All the runs of these files, each once, and at least one. `machine` replaces the label of that name."""
    runs = [Recording(run.where, [replace(row, run=replace(row.run, machine=machine)) for row in run.results])
            if machine else run for source in sources for run in source.runs]
    runs, notes = samples.without_copies(runs)
    for note in notes:
        say(note)
    if not runs:
        raise MetrixError("there is nothing to report. It takes the lines that `measure` or `bench -r` "
                          f"prints, or CSV with the columns {', '.join(sorted(NEEDED))}. On a stick, "
                          "`halt` or `reboot` saves them, and says in its last line whether it could")
    return Source(runs, [loss for source in sources for loss in source.losses])


def read_results(path: Path, decimal: str | None = None) -> list[Result]:
    """For a script of your own: all the results in one file. Here a damaged run is an error."""
    found = count_once(read_sources([path], decimal))
    if found.losses:
        raise MetrixError(found.losses[0])
    return found.results
