"""What a measurement yields, how it is read from a guest's output, and how it is saved.

The guest's half is user/lib/util/measure_report.c, and docs/measuring.md describes both formats.
"""

import contextlib
import csv
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TextIO

from .host import MetrixError

VERSION = 1
LINE = re.compile(r"@metrix(\d+)\|.*")
NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
COLUMNS = ("format", "suite", "stage", "machine", "memory_kb", "commit",
           "test", "series", "x_name", "x", "metric", "unit", "value", "remark")
# A spreadsheet takes a cell that starts with one of these for a formula. The apostrophe that prevents it is
# in the list too, so that a reader can always take one off.
FORMULA_STARTS = tuple("=+-@\t\r\n'")


@dataclass(frozen=True)
class Run:
    """Where figures come from. A label that is not known is empty."""

    suite: str  # "lab2"
    stage: str = ""
    machine: str = ""
    memory_kb: str = ""  # what the kernel has to hand out
    commit: str = ""


@dataclass(frozen=True)
class Result:
    """One figure, or else a remark: about a row, or, with no series, about the whole test."""

    run: Run
    test: str
    series: str = ""
    x_name: str = ""  # what a sweep varies, with its unit
    x: Decimal | None = None
    metric: str = ""
    unit: str = ""
    value: Decimal | None = None
    remark: str = ""

    @property
    def failed(self) -> bool:
        return self.remark.startswith("failed:")


def parse_number(text: str) -> Decimal | None:
    if text and not NUMBER.fullmatch(text):
        raise ValueError(f"{text!r} is not a number")
    return Decimal(text) if text else None


def checked_fields(line: re.Match[str]) -> list[str]:
    """The fields between the prefix and the checksum."""
    body, _, checksum = line[0].rstrip().rpartition("|")
    if line[1] != str(VERSION):
        raise ValueError(f"this is format {line[1]}, and only format {VERSION} is known")
    if checksum != f"{zlib.crc32(body.encode(errors='replace')):08x}":
        raise ValueError("the line is damaged: its checksum is wrong")
    return body.split("|")[1:]


def parse_run(fields: Sequence[str]) -> Run:
    """Labels that are not known are passed over, so a guest may add some."""
    labels = dict(field.partition("=")[::2] for field in fields)
    return Run(*(labels.get(name, "") for name in ("suite", "stage", "machine", "memory_kb", "commit")))


def parse_result(run: Run, fields: Sequence[str]) -> Result:
    test, series, x_name, x, metric, unit, value, remark = fields
    return Result(run, test, series, x_name, parse_number(x), metric, unit, parse_number(value), remark)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """A lone carriage return ends a line too, but counts as editors count it: only in a file of such."""
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        yield from ((number, part) for part in line.split("\r") if part)


def parse_log(text: str, source: str) -> list[Result]:
    """The results of every run in a guest's output or a serial log, whatever else is around them.

    A damaged or missing line is an error that names `source` and the place.
    """
    results: list[Result] = []
    run, expected, last = None, 0, 0
    for number, line in numbered_lines(text):
        if not (match := LINE.search(line)):
            continue
        last = number
        try:
            match checked_fields(match):
                case ["0", *_] if run:
                    raise ValueError("a run begins here, but the one before has no end")
                case [serial, *_] if serial != str(expected):
                    raise ValueError(f"result line {expected} is missing: this is {serial}")
                case [_, "begin", *labels] if not run:
                    run, expected = parse_run(labels), 1
                case [_, "result", *fields] if run and len(fields) == 8:
                    results.append(parse_result(run, fields))
                    expected += 1
                case [_, "end"] if run:
                    run, expected = None, 0
                case _:
                    raise ValueError("this is no kind of result line")
        except ValueError as error:
            raise MetrixError(f"{source}:{number}: {error}") from None
    if run:
        raise MetrixError(f"{source}:{last}: the results are cut short after result line {expected - 1}")
    if not results:
        raise MetrixError(f"{source}: there are no results in it")
    return results


def cell(content: str | Decimal | None) -> str:
    if isinstance(content, str):
        return "'" + content if content.lstrip(" ").startswith(FORMULA_STARTS) else content
    return "" if content is None else f"{content:f}"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """The file appears under its name only when complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not path.is_file():
        raise MetrixError(f"{path} is not a plain file")
    unfinished = path.with_name(path.name + ".new")
    with open(unfinished, "w", newline="", encoding="utf-8") as file:
        yield file
    unfinished.replace(path)


def write_csv(path: Path, results: Iterable[Result]) -> None:
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for result in results:
            fields = {"format": str(VERSION), **vars(result.run), **vars(result)}
            writer.writerow(cell(fields[name]) for name in COLUMNS)
