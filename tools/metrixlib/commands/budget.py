# INSTRUCTOR ONLY
"""Count the lines of code that a student has to read, and compare them with the budget.

The exit status is 1 if any figure is over its budget. docs/budget.md gives the method.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

from ..budget import lines
from ..budget.cold_read import cold_read
from ..budget.lines import Function
from ..host import TOP, MetrixError, install
from ..measuring.tables import markdown
from ..source.lines import Lines, count, total

COURSE_KERNEL = "the course kernel, lines"
WHOLE_KERNEL = "the whole kernel, lines"
READ_LINES = "a cold open and read, lines"
READ_FUNCTIONS = "a cold open and read, functions"
# The last two are three quarters of what this command counts in release 0.1.
BUDGET = {COURSE_KERNEL: 16_000, WHOLE_KERNEL: 33_000, READ_LINES: 1_746, READ_FUNCTIONS: 191}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--list", action="store_true", help="also list each file and function")
    parser.add_argument("--tree", type=Path, default=TOP, metavar="FOLDER",
                        help="count another checkout of Metrix, and build its starter there")


def lines_table(heading: str, course: Mapping[str, Lines], whole: Mapping[str, Lines]) -> str:
    rows = [(name, course.get(name), counted) for name, counted in whole.items()]
    rows.append(("all", total(course.values()), total(whole.values())))
    return markdown([heading, "Course kernel", "Its comments", "Whole kernel"], "<>>>",
                    [[name, f"{part.code:,}" if part else "", f"{part.comment_share:.0%}" if part else "",
                      f"{counted.code:,}"] for name, part, counted in rows])


def functions_table(read: Mapping[Function, int]) -> str:
    return markdown(["Function, in order of first use", "Place", "Lines"], "<<>",
                    [[each.name, f"{each.file}:{each.first_line}", str(code)] for each, code in read.items()])


def verdict_table(figures: Mapping[str, int]) -> str:
    return markdown(["Figure", "Counted", "Budget", "Over by"], "<>>>",
                    [[name, f"{figures[name]:,}", f"{most:,}",
                      f"{figures[name] - most:,}" if figures[name] > most else ""]
                     for name, most in BUDGET.items()])


def main(arguments: argparse.Namespace) -> int:
    top = arguments.tree.resolve()
    if not (top / "mk/labs.txt").is_file():
        raise MetrixError(f"{arguments.tree} is not a checkout of Metrix: it has no mk/labs.txt")
    install("build", "bochs", "budget")
    kernel = lines.kernel_files(top)
    course, whole, read = count(lines.course_kernel(kernel)), count(kernel), cold_read(top)
    figures = {COURSE_KERNEL: total(course.values()).code,
               WHOLE_KERNEL: total(whole.values()).code,
               READ_LINES: sum(read.values()), READ_FUNCTIONS: len(read)}
    details = [lines_table("File", course, whole), functions_table(read)] if arguments.list else []
    print(*details, lines_table("Folder", lines.by_folder(course), lines.by_folder(whole)),
          verdict_table(figures), sep="\n\n")
    return int(any(figures[name] > most for name, most in BUDGET.items()))
