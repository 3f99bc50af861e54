"""Reads a table as a spreadsheet saves it: a workbook, or text in any usual encoding and separator."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..host import MetrixError
from .text import to_text
from .workbooks import Lines, read_workbook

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
    cells: dict[str, str]  # by heading, and tidied
    # As they were saved, for a sheet that must go back to where it came from. They are equally long.
    titles: Sequence[str] = ()
    saved: Sequence[str] = ()

    def has(self, title: str) -> bool:
        return words(title) in map(words, self.titles)

    def under(self, title: str) -> str:
        """Unlike heading(), this minds what a title has in brackets."""
        return next((tidy(cell) for each, cell in zip(self.titles, self.saved)
                     if words(each) == words(title)), "")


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


def split(path: Path, text: str, separator: str) -> Lines:
    """A line without cells is one that could not be split."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    try:
        for cells in reader:
            rows.append((f"{path}:{reader.line_num}", cells or [""]))
    except csv.Error as error:
        rows.append((f"{path}:{reader.line_num}: {error}", []))
    return rows


def from_headings(lines: Lines, is_known: Callable[[str], bool]) -> tuple[tuple[int, int], Lines]:
    """The lines from the one that has most known headings. With them come that number, and how high it is."""
    lines = [(where, cells) for where, cells in lines if not cells or words(tidy("".join(cells)))]
    merit = max(((sum(is_known(heading(tidy(cell))) for cell in cells), -index)
                 for index, (_, cells) in enumerate(lines)), default=(0, 0))
    return merit, lines[-merit[1]:]


def rows_under(lines: Lines, is_known: Callable[[str], bool]) -> list[Row]:
    (top, titles), *body = lines
    headings, rows = [heading(tidy(title)) for title in titles], []
    for name in filter(is_known, headings):
        if headings.count(name) > 1:
            raise MetrixError(f"{top}: two columns are called {tidy(titles[headings.index(name)])}")
    for where, saved in body:
        if not saved:
            raise MetrixError(f"{where}; a quotation mark is out of place")
        cells, blanks = list(map(tidy, saved)), [""] * (len(titles) - len(saved))
        if any(cells[len(titles):]):
            raise MetrixError(f"{where}: there are more cells than headings; quote a cell that holds a comma")
        if list(map(heading, cells)) != headings:
            rows.append(Row(where, dict(zip(headings, cells + blanks)), titles, saved[:len(titles)] + blanks))
    return rows


def best_worksheet(path: Path, data: bytes, is_known: Callable[[str], bool]) -> Lines:
    """The one with most known headings. Of two that differ under them, only their owner can choose."""
    found = {title: from_headings(lines, is_known) for title, lines in read_workbook(path, data).items()}
    if not (most := max((count for (count, _), _ in found.values()), default=0)):
        return []
    best, contents = {}, {}
    for title, ((count, _), lines) in found.items():
        if count == most and lines[1:]:
            width = max(len(cells) for _, cells in lines)  # a note may stand beside the table
            best[title] = [(where, cells + [""] * (width - len(cells))) for where, cells in lines]
            contents[title] = [{name: cell for name, cell in row.cells.items() if is_known(name)}
                               for row in rows_under(best[title], is_known)]
    if rivals := [title for title in best if contents[title] != next(iter(contents.values()))]:
        raise MetrixError(f"{path}: the sheets {next(iter(best))} and {rivals[0]} could each be meant; "
                          "hide one, or join them")
    return next(iter(best.values()), next(lines for (count, _), lines in found.values() if count == most))


def read_sheet(path: Path, is_known: Callable[[str], bool], wanted: str) -> list[Row]:
    """The rows under the line that has most known headings. `wanted` describes those, for an error."""
    if (data := path.read_bytes()).startswith(WORKBOOKS):
        lines = best_worksheet(path, data, is_known)
    else:
        text = to_text(data).rstrip("\x1a")
        (count, _), lines = max((from_headings(split(path, text, each), is_known) for each in SEPARATORS),
                                key=lambda reading: reading[0])
        lines = lines if count else []
    if not lines:
        raise MetrixError(f"{path} has no line of headings; it needs {wanted}")
    return rows_under(lines, is_known)
