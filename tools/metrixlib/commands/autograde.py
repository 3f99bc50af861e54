# INSTRUCTOR ONLY
"""Grade one submission in a hosted grader's container; the scripts of `make gradescope` call this.

Whatever goes wrong, the results file says why. Without a submission, this only builds the tests.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

from ..grading import grader
from ..host import BuildError, MetrixError, describe, temporary_folder
from ..instructor.kit import Kit, fingerprint
from ..instructor.sandbox import PATH, Sandbox
from ..instructor.unpack import read_submission


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lab", type=int, required=True)
    parser.add_argument("--submission", type=Path, metavar="DIR")
    parser.add_argument("--output", type=Path, default=Path("results.json"), metavar="FILE")


def give_nothing(output: Path, reason: str) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps({"score": 0, "output": reason, "output_format": "text", "tests": []}) + "\n")


def grade(kit: Kit, folder: Path, output: Path) -> None:
    submission, seed = read_submission(folder, kit.rubric.collects), grader.new_seed()
    print(f"Submission {fingerprint(submission.files)}, tests {kit.fingerprint}", *submission.notes, sep="\n")
    with temporary_folder() as tree:
        kit.lay_out(tree, submission.files)
        try:
            kit.build(tree)
        except BuildError as error:
            grader.build_failed(kit.rubric, seed, error.log).write(output)
            return
        # Straight into the results file, so that the service's time limit leaves the points earned so far.
        if subprocess.run(kit.command(tree, seed, output), env=os.environ | {"PATH": PATH}).returncode != 0:
            raise MetrixError("the grader failed; please tell the instructor")


def main(arguments: argparse.Namespace) -> int:
    if arguments.submission:
        give_nothing(arguments.output, "The grader was stopped before your kernel was built.")
    kit = Kit(arguments.lab, Sandbox(as_nobody=os.geteuid() == 0))
    kit.prepare()
    if arguments.submission:
        try:
            grade(kit, arguments.submission, arguments.output.resolve())
        except (MetrixError, OSError) as error:
            give_nothing(arguments.output, f"Your submission was not graded: {describe(error)}")
    return 0
