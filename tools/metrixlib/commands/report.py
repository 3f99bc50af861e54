"""Make the HTML page for results that were saved or captured.

Each FILE is CSV, also as a spreadsheet saves it, a serial log of `measure` or `bench -r`, a stick or its
RESULTS.TXT. Further runs of one kernel on one machine are further samples, and a run that comes twice counts
once. A run that was interrupted or damaged is named and left out, and the status is then 1.
"""

import argparse
from pathlib import Path

from .. import host
from ..files import outputs
from ..measuring import results
from ..report.page import write_page
from ..report.reading import MARKS, count_once, read_sources


def add_decimal_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--decimal", choices=MARKS, help="the decimal mark, for CSV that does not show which")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE")
    add("--page", type=Path, default=host.BUILD / "report.html", metavar="FILE",
        help="the page's name (default: build/report.html)")
    add("--csv", type=Path, metavar="FILE", help="also save the results as CSV")
    add_decimal_option(parser)


def main(arguments: argparse.Namespace) -> int:
    outputs.check(arguments.page, outputs.PAGE, filter(None, [*arguments.files, arguments.csv]))
    if arguments.csv:
        outputs.check(arguments.csv, outputs.TABLE, arguments.files)
    host.install("results")
    found = count_once(read_sources(arguments.files, arguments.decimal))
    if arguments.csv:
        results.write_csv(arguments.csv, found.results)
    host.install("report")
    write_page(arguments.page, found.results)
    host.say(f"the page is {arguments.page}")
    return 1 if found.losses else 0
