"""Note that a lab begins here.

`make measure` compares with this commit, `make adopt` goes back to it, and `make test` starts to run the
lab's tests. Changes that are not committed yet are committed first.
"""

import argparse

from .. import labs
from ..host import MetrixError
from ..student.history import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lab", metavar="LAB")
    parser.add_argument("--at", metavar="COMMIT", help="it began at this commit")


def main(arguments: argparse.Namespace) -> int:
    lab, history = labs.find(arguments.lab), History()
    if not arguments.at and lab.number in history.begun():
        print(f"Lab {lab.number} began at {history.describe(history.start_of(lab))}; AT=commit moves that.")
        return 0
    revision = ("rev-parse", "--verify", "--end-of-options", f"{arguments.at or 'HEAD'}^{{commit}}")
    if not history.succeeds(*revision):
        raise MetrixError(f"there is no commit {arguments.at}; `git log --oneline` lists them")
    start = history.git(*revision)
    history.save_work("Save my work so far")
    if not arguments.at:
        start = history.before_first_work(lab) or history.git("rev-parse", "HEAD")
    history.record_start(lab, start)
    history.commit_all(f"Begin lab {lab.number}")
    print(f"Lab {lab.number} begins at {history.describe(start)}. Read {lab.folder}/README.md.")
    return 0
