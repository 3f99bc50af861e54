"""gradebook.csv as a file, and a three-way merge of its cells with those that a marker has changed."""

import contextlib
import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..files import sheets
from ..host import MetrixError
from ..measuring.results import cell
from .gradebook import PENALTY, TEAM, Cell
from .names import canonical

Row = dict[str, Cell]

TYPED_OVER = "typed over: "
OUR_REMARK = re.compile(rf"(^|; ){TYPED_OVER}[^;]*")
# The cells in which a marker's word stands. The others only describe the student and the run.
OVERRIDABLE = re.compile(rf"score|prose|{PENALTY}|total|flags|(test|prose) .*")


class Verbatim(str):
    """A marker's own cell, which may be a formula or a negative number."""


def cell_text(content: Cell) -> str:
    if isinstance(content, Verbatim):
        return content
    return cell(content) if content is None or isinstance(content, str) else f"{content + 0:g}"


def sheet_bytes(rows: Iterable[Iterable[Cell]], encoding: str = "utf-8-sig") -> bytes:
    """By default with the byte-order mark that Excel needs to read it as UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(cell_text, row) for row in rows)
    return text.getvalue().encode(encoding, errors="replace")


def value(text: str) -> Cell:
    """What a cell means, however a spreadsheet has saved it."""
    tidied = sheets.tidy(text)
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(tidied.replace(",", "."))):
            return number
    return tidied or None


def values_in(row: Row) -> Row:
    values = {title: value(cell_text(content)) for title, content in row.items()}
    if isinstance(typed := row.get(PENALTY), Verbatim):  # whoever empties it means to waive it
        values[PENALTY] = value(typed.replace("%", "")) or 0
    return values


def same(one: Cell, other: Cell) -> bool:
    return value(cell_text(one)) == value(cell_text(other))


def id_in(cells: Mapping[str, str]) -> str:
    return canonical(sheets.tidy(cells["id"]))


def key_of(row: Mapping[str, Cell]) -> tuple[Cell, str]:
    """The name of its feedback, which a spreadsheet leaves alone; it may round an id. A team shares one."""
    return row.get("feedback"), canonical(sheets.tidy(cell_text(row["id"]))) if row.get(TEAM) else ""


def changes(old: Mapping[str, str], typed: Mapping[str, str]) -> dict[str, str]:
    plain = {title: OUR_REMARK.sub("", text) if title == "flags" else text for title, text in typed.items()}
    return {title: text for title, text in plain.items() if title in old and not same(text, old[title])}


@dataclass
class Table:
    """A gradebook that has been read back. Titles and rows are equally long."""

    titles: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    is_whole: bool = True  # false if the file holds more than these

    @classmethod
    def read(cls, path: Path) -> "Table":
        if not path.exists():
            return cls()
        for separator in sheets.SEPARATORS:
            with contextlib.suppress(csv.Error, MetrixError):
                reader = csv.reader(io.StringIO(sheets.decode(path), newline=""), delimiter=separator)
                lines = [line for line in reader if any(line)]
                for start, titles in enumerate(lines):
                    if {"id", "score"} <= set(titles):
                        width = max(map(len, lines))
                        titles, *rows = (line + [""] * (width - len(line)) for line in lines[start:])
                        return cls(titles, rows, start == 0)
        return cls(is_whole=False)

    def cells(self, row: list[str]) -> dict[str, str]:
        """By title. Of two columns with one title, the first is ours."""
        return dict(zip(reversed(self.titles), reversed(row)))

    def by_id(self) -> dict[str, dict[str, str]]:
        return {id_in(cells): cells for cells in map(self.cells, self.rows)}


class MergedBook:
    """The new rows, with what a marker did to the last ones. The sums in `rows` are brought into line."""

    def __init__(self, rows: list[Row], written: Table, edited: Table,
                 sum_in: Callable[[Row, str], Cell]) -> None:
        self.titles, self.edited, self.sum_in = list(rows[0]), edited, sum_in
        ours = set(map(edited.titles.index, {*self.titles, *written.titles}.intersection(edited.titles)))
        self.added = [index for index in range(len(edited.titles)) if index not in ours]
        self.shown = {canonical(str(row["id"])): row for row in rows}
        self.notes: dict[str, list[Cell]] = {}  # the cells of the added columns
        self.own_rows: list[list[Cell]] = []
        # False if an edit has found no place, as when a marker's column has the title of a new one of ours.
        self.is_whole = edited.is_whole and not {*edited.titles} & {*self.titles} - {*written.titles}

        by_id = written.by_id()
        by_key = {key_of(old): old for old in by_id.values()}
        for line in edited.rows:
            typed = edited.cells(line)
            notes: list[Cell] = [Verbatim(line[index]) for index in self.added]
            old = by_key.get(key_of(typed)) or by_id.get(id_in(typed))
            if not old and id_in(typed) not in self.shown:
                self.own_rows.append([*(Verbatim(typed.get(each, "")) for each in self.titles), *notes])
            elif old and (id := id_in(old)) in self.shown and id not in self.notes:
                self.shown[id], self.notes[id] = self.merge_row(self.shown[id], old, typed), notes
            elif not old or any(notes) or changes(old, typed):
                self.is_whole = False

    def merge_row(self, new: Row, old: Mapping[str, str], typed: Mapping[str, str]) -> Row:
        """What was typed over a cell stands, until the value that it replaced changes."""
        shown, changed, remarks = dict(new), changes(old, typed), []
        sums = ("prose", "total")
        for title in [*(each for each in new if each not in sums), *sums]:
            if title in sums:
                new[title] = shown[title] = self.sum_in(values_in(shown), title)
            if title not in changed or same(changed[title], new[title]):
                continue
            if not OVERRIDABLE.fullmatch(title):
                self.is_whole = False
            elif same(new[title], old[title]):
                shown[title] = Verbatim(changed[title])
                remarks += [f"{title} was {cell_text(new[title]) or 'empty'}"] if title != "flags" else []
            else:
                self.is_whole = False
                remarks.append(f"your {title} gave way to a new one")
        self.is_whole &= changed.keys() <= new.keys()
        if remarks:
            shown["flags"] = "; ".join(filter(None, [str(shown["flags"]), TYPED_OVER + ", ".join(remarks)]))
        return shown

    def lines(self) -> list[list[Cell]]:
        blank = [""] * len(self.added)
        return [[*self.titles, *(Verbatim(self.edited.titles[index]) for index in self.added)],
                *([*row.values(), *self.notes.get(id, blank)] for id, row in self.shown.items()),
                *self.own_rows]
