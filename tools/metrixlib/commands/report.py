"""Make the HTML page for results that were saved or captured.

Each FILE is CSV, also as a spreadsheet saves it, or a serial log of `measure` or `bench -r`. Figures that
come again, from the same kernel and machine, are further samples.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from .. import host, results
from ..report.page import write_page
from ..report.reading import MARKS, read_results


def add_decimal_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--decimal", choices=MARKS, help="the decimal mark, for CSV that does not show which")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE")
    add("--page", type=Path, default=host.BUILD / "report.html", metavar="FILE",
        help="the page's name (default: build/report.html)")
    add("--csv", type=Path, metavar="FILE", help="also save the results as CSV")
    add_decimal_option(parser)


def refuse_to_replace(output: Path, inputs: Sequence[Path]) -> None:
    if output.resolve() in [path.resolve() for path in inputs]:
        raise host.MetrixError(f"{output} holds results; choose another name to write to")


def main(arguments: argparse.Namespace) -> int:
    found = [result for path in arguments.files for result in read_results(path, arguments.decimal)]
    refuse_to_replace(arguments.page, list(filter(None, [*arguments.files, arguments.csv])))
    if arguments.csv:
        refuse_to_replace(arguments.csv, arguments.files)
        results.write_csv(arguments.csv, found)
    host.install("report")
    write_page(arguments.page, found)
    host.say(f"the page is {arguments.page}")
    return 0
