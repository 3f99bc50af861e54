# INSTRUCTOR ONLY
"""Grade one submission in a hosted grader's container; the scripts of `make gradescope` call this.

Whatever goes wrong, the results file says why. Without a submission, this builds the tests and grades the
starter, so that a container in which grading cannot work is refused before any student meets it.
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any

from ..grading import grader
from ..grading.results import NotGraded, require_results_file, write_results
from ..host import MetrixError
from ..instructor.kit import Kit, fingerprint
from ..instructor.sandbox import Sandbox
from ..instructor.unpack import Submission
from .run import seconds

# The service gives 0 to a run that it has to stop, so we end within this share of its limit.
OUR_SHARE = 0.9
LONGEST_SHOWN = 256 * 1024  # bytes of a written answer or a measurement


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lab", type=int, required=True)
    parser.add_argument("--submission", type=Path, metavar="DIR")
    parser.add_argument("--output", type=Path, default=Path("results.json"), metavar="FILE")
    parser.add_argument("--time-limit", type=seconds, default=600, metavar="S",
                        help="after which the service stops a run (default: 600)")


def prepared_kit(lab: int) -> Kit:
    kit = Kit(lab, Sandbox(as_nobody=os.geteuid() == 0))
    kit.prepare()
    return kit


def from_another_release(submission: Submission, cause: str) -> dict[str, Any]:
    """No score, but the answers and the measurement, which can be marked all the same."""
    print((verdict := NotGraded(cause)).text())
    results = verdict.gradescope()
    results["tests"] += [{"name": name, "output": data[:LONGEST_SHOWN].decode(errors="replace"),
                          "output_format": "text"}
                         for name, data in submission.prose.items()]
    return results


def grade(lab: int, folder: Path, deadline: float) -> dict[str, Any]:
    kit = prepared_kit(lab)
    submission = kit.read(folder)
    print(f"Submission {fingerprint(submission.files)}, tests {kit.fingerprint}", *submission.notes, sep="\n")
    if cause := kit.misfit(submission):
        return from_another_release(submission, cause)
    kit.require_code(submission)
    results, text = kit.grade(submission.files, grader.new_seed(), deadline - time.monotonic())
    print(text)
    return results | {"output": "\n".join([*kit.remarks(submission, results), results["output"]])}


def main(arguments: argparse.Namespace) -> int:
    if not arguments.submission:
        print(prepared_kit(arguments.lab).grade({}, grader.new_seed())[1])
        return 0
    start = time.monotonic()
    require_results_file(arguments.output)
    write_results(arguments.output, NotGraded("the grader was stopped before it had finished").gradescope())
    try:
        results = grade(arguments.lab, arguments.submission, start + arguments.time_limit * OUR_SHARE)
    except (MetrixError, OSError) as error:
        verdict = NotGraded.of(error)
        print(verdict.text())  # which only the instructor sees
        results = verdict.gradescope()
    write_results(arguments.output, results | {"execution_time": round(time.monotonic() - start)})
    return 0
