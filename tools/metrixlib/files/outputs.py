"""Whether a report may be written under the name that it was given. Ask before doing the work."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..host import MetrixError, same_file

START_SIZE = 4096


@dataclass(frozen=True)
class Kind:
    name: str
    sign: bytes  # a regular expression that the start of every such file matches


PAGE = Kind("a page that Metrix made", rb"(?s)<!DOCTYPE html>.*?<title>Metrix: ")
# results.write_csv() keeps a copy of one that it replaces, so it may be one that a spreadsheet has saved.
TABLE = Kind("a table of results", rb"(?i)(?s:(?!.*@metrix)).*(\n.*){0,9}suite.*metric")


def check(output: Path, kind: Kind, inputs: Iterable[Path] = ()) -> None:
    """An output replaces only an earlier file of its own kind, and never one of the inputs."""
    if any(same_file(output, path) for path in inputs):
        raise MetrixError(f"{output} holds results; choose another name to write to")
    if not output.exists() or output.is_char_device() or output.is_fifo():  # such as /dev/stdout
        return
    if not output.is_file():
        raise MetrixError(f"{output} is not a plain file")
    with open(output, "rb") as file:
        start = file.read(START_SIZE)
    if start and not re.match(kind.sign, start.replace(b"\0", b"")):
        raise MetrixError(f"{output} exists, and is not {kind.name}; remove it, or choose another name")
