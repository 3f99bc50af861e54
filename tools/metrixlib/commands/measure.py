"""Measure a lab under Bochs, before and after it is solved.

Builds stages LAB-1 and LAB, runs `measure LAB` in both, prints the results side by side, and saves them as
build/measure/lab-LAB.csv. The exit status is 1 if a test found that the kernel gave a wrong answer.
"""

import argparse
import os

from .. import disk, host, results, tables
from ..emulators import Computer
from ..measuring import MACHINE, Experiment
from .run import COMMAND_TIMEOUT, megabytes, seconds

CAVEAT = """An emulator counts instructions, not cycles: a cache miss or a division costs no more than an add.
The figures are exact, and repeat. Times and counts are for one operation; speed-up is before / after."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("lab", type=int, choices=host.STAGES[1:], metavar="LAB", help="1, 2, 3 or 4")
    add("--mem", type=megabytes, default=Computer.megabytes, metavar="MB", help="memory (default: 32)")
    add("--opt", action="append", default=[], metavar="NAME=VALUE", help="set a knob on both boot lines")
    add("--timeout", type=seconds, default=COMMAND_TIMEOUT, metavar="S",
        help=f"give up after S seconds of the host's time; 0 never (default: {COMMAND_TIMEOUT})")


def main(arguments: argparse.Namespace) -> int:
    lab = arguments.lab
    host.install("build", "bochs")
    systems = {}
    for stage in (lab - 1, lab):
        host.say(f"building stage {stage}")
        systems[f"stage {stage}"] = disk.read_system(host.build_image(stage))
    experiment = Experiment(f"measure -r {lab}", arguments.mem, arguments.opt, arguments.timeout)
    before, after = experiment.run(systems)

    path = host.BUILD / f"measure/lab-{lab}.csv"
    results.write_csv(path, before + after)
    print(f"Lab {lab}, before (stage {lab - 1}) and after (stage {lab})")
    print(", ".join([MACHINE, f"{arguments.mem} MB", *arguments.opt]))
    print(f"{CAVEAT}\n\n{tables.before_and_after(before, after)}", flush=True)
    host.say(f"saved in {os.path.relpath(path)}")
    failures = [result for result in before + after if result.failed]
    for result in failures:
        host.say(f"stage {result.run.stage}: {result.test} {result.remark}")
    return 1 if failures else 0
