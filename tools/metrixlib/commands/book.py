"""Measure again the tables of docs/book/, and rewrite their figures.

A table says what it needs. Its second column is a command line, which ends in `kstat` or `bench -k` and is
run in a fresh machine under Bochs. The heading of each later column names a counter.
"""

import argparse
import re
from collections.abc import Callable
from functools import cache, partial

from .. import disk, host
from ..emulators import Computer
from ..emulators.job import output_of
from ..host import MetrixError

BOOK = host.TOP / "docs/book"
TABLE = re.compile(r"(?<=<!-- costs: `make book` fills in the figures -->\n).*?(?=<!-- end -->)", re.DOTALL)
FIGURE = re.compile(r"^ *([a-z]\w*\.\w+) +([-+]?\d+(?:\.\d+)?)(?: |$)", re.MULTILINE)
GIVEN_COLUMNS = 2
TIMEOUT = 600

Runner = Callable[[str], str]  # from a command line to all that it printed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chapters", nargs="*", metavar="CHAPTER", help="their numbers (default: all)")


def run_in_guest(system: disk.System, command: str) -> str:
    host.say(command)
    return output_of(Computer("bochs"), system, command, TIMEOUT)


def figures(output: str) -> dict[str, float]:
    return {name: float(value) for name, value in FIGURE.findall(output)}


def cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def measured_table(table: str, run: Runner) -> str:
    """A counter that a command does not list has not moved, so a misspelt one must be caught beforehand."""
    heading, rule, *rows = table.splitlines()
    counters = [cell.strip("`") for cell in cells(heading)[GIVEN_COLUMNS:]]
    if unknown := [name for name in counters if name not in figures(run("kstat"))]:
        raise MetrixError(f"this kernel has no counter {unknown[0]}")
    lines = [heading, rule]
    for row in rows:
        label, command = cells(row)[:GIVEN_COLUMNS]
        if not (found := figures(run(command.strip("`")))):
            raise MetrixError(f"{command} showed no counters")
        values = [f"{found.get(name, 0):,.1f}".removesuffix(".0") for name in counters]
        lines.append(f"| {' | '.join([label, command, *values])} |")
    return "\n".join(lines) + "\n"


def main(arguments: argparse.Namespace) -> int:
    chapters = {path.name.partition("-")[0]: path for path in sorted(BOOK.glob("[0-9]*.md"))}
    if unknown := [number for number in arguments.chapters if number not in chapters]:
        raise MetrixError(f"there is no chapter {unknown[0]}; the chapters are {', '.join(chapters)}")
    host.install("build", "bochs")
    run = cache(partial(run_in_guest, disk.read_system(host.build_image())))
    for number in arguments.chapters or chapters:
        text = chapters[number].read_text(encoding="utf-8")
        text = TABLE.sub(lambda table: measured_table(table[0], run), text)
        host.replace_file(chapters[number], text.encode())
    host.say("rewrote the tables of docs/book/; check that the text still agrees with them")
    return 0
