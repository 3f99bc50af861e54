"""Reads results as they come home: a serial log, our own CSV, or what a spreadsheet has made of that.

Whatever could be read in two ways, or looks like a damaged result, is an error that names the line.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from .. import sheets
from ..host import MetrixError
from ..results import COLUMNS, FORMULA_STARTS, LINE, VERSION, Result, Run, numbered_lines, parse_log
from ..sheets import Row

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


def table_rows(text: str, source: str) -> Iterator[tuple[str, Row]]:
    """Each row under a line of headings, with its separator."""
    separator, names, padded = "", list[str](), False
    lines = numbered_lines(text)
    for number, line in lines:
        where = f"{source}:{number}"
        try:
            if found := find_headings(line, where):
                separator, names = found
            if found or not names or is_note(split(line, separator), names):
                continue
            while line.count('"') % 2:  # a cell with a line break in it
                _, more = next(lines, (0, ""))
                if not more or more.count(separator) >= len(names) - 1:
                    raise csv.Error("a quotation mark is not closed")
                line += " " + more
            cells = split(line, separator)
        except csv.Error as error:
            raise MetrixError(f"{where}: {error}") from None
        if len(cells) > len(names) and any(cells[len(names) - 1:]):
            raise MetrixError(f"{where}: there are more cells than headings; quote a cell that holds "
                              f"{separator!r}")
        # Some programs leave out the empty cells that end a row, but then they do so throughout.
        if len(cells) < len(names) and padded:
            raise MetrixError(f"{where}: the row is cut short: it has {len(cells)} of {len(names)} cells")
        padded |= len(cells) >= len(names) and not cells[-1]
        yield separator, Row(where, dict.fromkeys(COLUMNS, "") | dict(zip(names, cells)))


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
    run = Run(cells["suite"], stage, cells["machine"], memory, cells["commit"])
    return Result(run, cells["test"], cells["series"], cells["x_name"], x, cells["metric"], cells["unit"],
                  value, cells["remark"])


def parse_results(text: str, source: str, decimal: str | None = None) -> list[Result]:
    """`decimal` is a key of MARKS, for a file that does not show which it uses."""
    text = UNSEEN.sub("", text)
    if LINE.search(text):
        return parse_log(text, source)
    found = list(table_rows(text, source))
    if not found:
        raise MetrixError(f"{source}: there are no results in it. It needs the lines that `measure` or "
                          f"`bench -r` prints, or CSV with the columns {', '.join(sorted(NEEDED))}")
    rows = [row for _, row in found]
    mark = MARKS[decimal] if decimal else decimal_mark(rows, found[0][0])
    return [parse_row(row, mark) for row in rows]


def read_results(path: Path, decimal: str | None = None) -> list[Result]:
    return parse_results(sheets.decode(path), str(path), decimal)
