"""Counts lines of code, by way of cloc."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from ..host import find_program, run_program, temporary_folder
from .repository import Files, write_files


@dataclass(frozen=True)
class Lines:
    code: int = 0
    comment: int = 0
    blank: int = 0

    def __add__(self, other: "Lines") -> "Lines":
        return Lines(self.code + other.code, self.comment + other.comment, self.blank + other.blank)

    @property
    def comment_share(self) -> float:
        """Of the lines that are not blank."""
        return self.comment / max(self.code + self.comment, 1)


def total(counts: Iterable[Lines]) -> Lines:
    return sum(counts, Lines())


def count(files: Files) -> dict[str, Lines]:
    """A file in a language that cloc does not know, such as a linker script, has no entry."""
    with temporary_folder() as folder:
        write_files(folder, files)
        # By default cloc counts two equal files once, and gives up on a file when the host is busy.
        report = run_program(find_program("cloc"), "--by-file", "--json", "--quiet", "--skip-uniqueness",
                             "--timeout=0", "--config=/dev/null", ".", folder=folder)
    return {name.removeprefix("./"): Lines(row["code"], row["comment"], row["blank"])
            for name, row in sorted(json.loads(report.strip() or "{}").items()) if name.startswith("./")}
