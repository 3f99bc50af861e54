"""Score a lab; the last line is `Score: N/100`.

Builds this tree's kernel and grades it, or grades the one that --kernel names. The exit status is 0 whenever
there is a score, however low.
"""

import argparse
import contextlib
import shlex
from pathlib import Path

from .. import labs
from ..grading import grader, rubric
from ..grading.results import Results
from ..host import BUILD, STAGES, TOP, BuildError, MetrixError, make, variant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lab", type=int, help="which lab")
    parser.add_argument("--seed", type=int, help="repeat the run that printed this seed")
    parser.add_argument("--test", default="", metavar="NAME[,NAME...]", help="run only these tests")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--stage", type=int, choices=STAGES, help="grade with this many labs solved")
    source.add_argument("--kernel", type=Path, metavar="ELF", help="grade a kernel that was built elsewhere")
    parser.add_argument("--checking-kernel", type=Path, metavar="ELF",
                        help="with --kernel, its checking build, for the tests that are not timed")
    parser.add_argument("--unsolved", type=int, choices=labs.ELECTIVES, action="append", default=[],
                        metavar="N", help="grade the kernel with elective N unsolved")
    parser.add_argument("--files", type=Path, default=TOP, metavar="DIR",
                        help="the other submitted files, laid out like this tree")
    parser.add_argument("--output", type=Path, metavar="FILE",
                        help="where to write Gradescope's results (build/grade/lab-N.json, unless --test)")
    parser.add_argument("--public", action="store_true", help="leave out the instructor's private tests")


def checking_kernel(arguments: argparse.Namespace, stage: int | None) -> Path | None:
    """A solution may change a function that drivers/check/ wraps. That must not cost it every point."""
    given: Path | None = arguments.checking_kernel
    if arguments.kernel and (not given or given.exists()):
        return given
    if not arguments.kernel:
        folder, variables = variant(stage, arguments.unsolved, check=True)
        with contextlib.suppress(BuildError):
            make(*variables, "kernel", capture=True)
            return folder / "metrix.elf"
    print("`make CHECK=1 kernel` fails, so every test runs on the ordinary kernel.")
    return None


def main(arguments: argparse.Namespace) -> int:
    if arguments.lab is None:
        raise MetrixError(f"which lab? Give LAB=n; the labs are {', '.join(map(str, rubric.labs()))}")
    lab = rubric.load(arguments.lab, private=not arguments.public)
    only = [name for name in arguments.test.split(",") if name]
    lab.select(only)
    seed = grader.new_seed() if arguments.seed is None else arguments.seed
    output = arguments.output or (None if only else BUILD / f"grade/lab-{lab.lab}.json")
    stage = arguments.stage
    repeat = shlex.join(["make", "grade", f"LAB={lab.lab}", *variant(stage, arguments.unsolved)[1]])
    # In a students' tree the stage only tells the tests which features to expect.
    if stage is None and (handout := labs.handout()) and lab.lab in labs.COURSE:
        stage = max(lab.lab, handout.stage)
    folder, variables = variant(stage, arguments.unsolved)
    kernel = arguments.kernel or folder / "metrix.elf"

    def show(results: Results) -> None:
        print(results.describe(results.outcomes[-1]) if results.outcomes else results.heading(), flush=True)
        if output:
            results.write(output)

    try:
        if not arguments.kernel:
            make(*variables, "kernel", *lab.products, capture=True)
    except BuildError as error:
        results = grader.build_failed(lab, seed, error.log)
        print(results.heading())
        if output:
            results.write(output)
    else:
        grader.build_tools(lab)
        checking = checking_kernel(arguments, stage) if lab.checking else None
        results = grader.grade(lab, kernel, arguments.files, seed, only, show, repeat, checking)
    print(results.ending())
    return 0
