"""Splits a unified diff into files and numbered lines, and keeps as much of it as a page can show."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_LINES, MOST_LINES_OF_A_FILE, MOST_FILES = 6000, 2000, 200
HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
KINDS = {"+": "added", "-": "removed"}
NO_FILE = "/dev/null"


class Row(NamedTuple):
    kind: str  # "added", "removed", "same", or "hunk" for the line that starts one
    old: int | str  # the line's number in the starter, if it is there
    new: int | str
    text: str


@dataclass
class FileDiff:
    name: str
    remark: str
    rows: list[Row] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    left_out: int = 0  # rows past a limit


def start_file(old_heading: str, new_heading: str) -> FileDiff:
    old, new = (re.sub(r"^[ab]/|\t.*", "", heading[4:]) for heading in (old_heading, new_heading))
    if new == NO_FILE:
        return FileDiff(old, "deleted")
    return FileDiff(new, "" if old == new else "new" if old == NO_FILE else f"was {old}")


def read_diff(diff: str) -> list[FileDiff]:
    """A hunk is measured by its heading, since a line of it may look like the heading of a file."""
    files: list[FileDiff] = []
    previous, room = "", MOST_LINES
    old = new = old_end = new_end = 0
    for line in diff.replace("\r\n", "\n").split("\n"):
        if line.startswith("\\"):  # "No newline at end of file"
            continue
        if old < old_end or new < new_end:
            kind = KINDS.get(line[:1], "same")
            row = Row(kind, "" if kind == "added" else old, "" if kind == "removed" else new, line[1:])
            old, new = old + (kind != "added"), new + (kind != "removed")
        elif files and (hunk := HUNK.match(line)):
            old, old_count, new, new_count = map(int, hunk.groups("1"))
            old_end, new_end = old + old_count, new + new_count
            row = Row("hunk", "", "", line)
        else:
            if line.startswith("+++ ") and previous.startswith("--- "):
                files.append(start_file(previous, line))
            previous = line
            continue
        file = files[-1]
        file.added += row.kind == "added"
        file.removed += row.kind == "removed"
        if room and len(file.rows) < MOST_LINES_OF_A_FILE:
            file.rows.append(row)
            room -= 1
        else:
            file.left_out += 1
    return files
