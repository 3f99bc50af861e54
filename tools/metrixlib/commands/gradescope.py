# INSTRUCTOR ONLY
"""Build a lab's autograder for Gradescope, as build/gradescope/autograder-N.zip.

It holds the starter, the tests and the lab's private tests, and no solution.
"""

import argparse
import os

from .. import labs
from ..host import BUILD, TOP
from ..instructor.kit import Kit, folder_files
from ..instructor.sandbox import Sandbox
from ..source.repository import mode_for_copy, unix_lines, write_zip

SCRIPTS = TOP / "labs/instructor/gradescope"
COMMAND = "tools/metrixlib/commands/autograde.py"
# Gradescope's time limit: its default, the least in which a build and a few tests fit, and its maximum.
USUAL_MINUTES, FEWEST_MINUTES, MOST_MINUTES = 10, 2, 40


def minutes(text: str) -> int:
    if not text.isdecimal() or not FEWEST_MINUTES <= int(text) <= MOST_MINUTES:
        raise argparse.ArgumentTypeError(f"give a whole number from {FEWEST_MINUTES} to {MOST_MINUTES}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lab", metavar="LAB")
    parser.add_argument("--minutes", type=minutes, default=USUAL_MINUTES, metavar="N",
                        help=f"the time limit in the assignment's settings (default: {USUAL_MINUTES})")


def main(arguments: argparse.Namespace) -> int:
    kit = Kit(labs.find(arguments.lab).number, Sandbox())
    tree = kit.public | kit.private | folder_files(TOP / "tools/metrixlib/instructor")
    tree[COMMAND] = (TOP / COMMAND).read_bytes()
    path = BUILD / f"gradescope/autograder-{kit.lab.number}.zip"
    write_zip(path, {"setup.sh": unix_lines((SCRIPTS / "setup.sh").read_bytes()),
                     "run_autograder": unix_lines((SCRIPTS / "run_autograder.sh").read_bytes()),
                     "lab": f"{kit.lab.number}\n".encode(),
                     "time-limit": f"{arguments.minutes * 60}\n".encode(),
                     **{f"metrix/{name}": data for name, data in tree.items()}}, mode_for_copy(TOP, tree))
    print(f"Upload {os.path.relpath(path)} as the assignment's autograder. "
          f"Its time limit there must be at least {arguments.minutes} minutes.")
    return 0
