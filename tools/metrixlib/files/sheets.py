"""Reads a table as a spreadsheet saves it: in any usual encoding and separator, perhaps under a title."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..host import MetrixError
from .text import to_text

SEPARATORS = ",;\t|"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def words(text: str) -> list[str]:
    """Without case, accents and punctuation, so that any two spellings of a name or a heading agree."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", plain.casefold())


def heading(text: str) -> str:
    """`Student ID` and `student_id` are one heading, as are `Prediction (5)` and `prediction`."""
    return "".join(words(re.sub(r"\(.*\)|\[.*\]|/ *[\d.,]+$", "", text)))


@dataclass
class Row:
    where: str  # file:line
    cells: dict[str, str]  # by heading


def decode(path: Path, data: bytes | None = None) -> str:
    """`data` is the file's contents, if they have been read already."""
    data = path.read_bytes() if data is None else data
    if data.startswith(WORKBOOKS):
        raise MetrixError(f"{path} is a workbook; save it as CSV")
    return to_text(data)


def tidy(cell: str) -> str:
    """Also takes off what makes a spreadsheet keep 007 as text: ="007" or '007."""
    text = " ".join(unicodedata.normalize("NFKC", cell).replace("\ufeff", "").replace("\u200b", "").split())
    return re.sub(r"""^="(.*)"$|^'(?=[\d=+@-])""", r"\1", text)


def split(path: Path, text: str, separator: str) -> list[tuple[str, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    try:
        for cells in reader:
            rows.append((f"{path}:{reader.line_num}", [tidy(cell) for cell in cells]))
    except csv.Error as error:
        rows.append((f"{path}:{reader.line_num}: {error}", []))
        return rows
    return [row for row in rows if words("".join(row[1]))]


def read_sheet(path: Path, is_known: Callable[[str], bool], wanted: str) -> list[Row]:
    """The rows under the line that has most known headings. `wanted` describes those, for an error."""
    text = decode(path).rstrip("\x1a")
    readings = [split(path, text, separator) for separator in SEPARATORS]
    choices = [(sum(is_known(heading(cell)) for cell in cells), -index, rows)
               for rows in readings for index, (_, cells) in enumerate(rows)]
    if not any(count for count, _, _ in choices):
        raise MetrixError(f"{path} has no line of headings; it needs {wanted}")
    _, start, rows = max(choices, key=lambda choice: choice[:2])
    (top, titles), *body = rows[-start:]
    headings = [heading(title) for title in titles]
    for name in filter(is_known, headings):
        if headings.count(name) > 1:
            raise MetrixError(f"{top}: two columns are called {titles[headings.index(name)]}")
    for where, cells in body:
        if not cells:
            raise MetrixError(f"{where}; a quotation mark is out of place")
        if any(cells[len(headings):]):
            raise MetrixError(f"{where}: there are more cells than headings; quote a cell that holds a comma")
    return [Row(where, dict(zip(headings, cells + [""] * len(headings)))) for where, cells in body
            if [heading(cell) for cell in cells] != headings]
