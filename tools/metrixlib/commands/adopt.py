"""Install a lab's reference solution in place of your attempt, or merge a corrected handout.

Your attempt stays on the branch attempt-lab-N, and your work on other labs stays in place.
"""

import argparse
from pathlib import Path

from ..host import MetrixError
from ..student.adoption import adopt_correction, adopt_solution
from ..student.history import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE",
                        help="a file from `make solution`; or a handout, as a folder, git bundle or address")
    parser.add_argument("--alone", action="store_true", help="set aside your code for the other labs too")


def is_bundle(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.readline(32).endswith(b" git bundle\n")


def main(arguments: argparse.Namespace) -> int:
    history, path = History(), Path(arguments.file).expanduser()
    if path.is_file() and not is_bundle(path):
        adopt_solution(history, path, arguments.alone)
    elif arguments.alone and (path.exists() or ":" in arguments.file):
        raise MetrixError(f"ALONE (--alone) is for a solution, and {arguments.file} is a corrected handout")
    elif path.exists():
        adopt_correction(history, str(path.resolve()))
    elif ":" in arguments.file:
        adopt_correction(history, arguments.file)
    else:
        raise MetrixError(f"{path} does not exist")
    return 0
