"""Measure a lab under Bochs, before and after it is solved.

Builds stages LAB-1 and LAB, runs `measure LAB` in both, prints the results side by side, and saves them as
build/measure/lab-LAB.csv and, with plots, lab-LAB.html. The exit status is 1 if a test found that the kernel
gave a wrong answer.

An elective is compared with its flag off. In a students' tree, the kernel as it is now is compared with the
kernel as it was when the lab began. Lab 6 runs under QEMU, since Bochs has no Pro/100. Lab 7 boots both with
driver.user_ide=1, which a kernel without the lab ignores.
"""

import argparse
from dataclasses import replace

from .. import disk, host, labs
from ..emulators import Computer
from ..grading import rubric
from ..measuring import isolation, tables
from ..measuring.experiment import COUNTING_QEMU, MACHINE, NETWORK_LAB, Experiment, save
from ..measuring.results import Result
from ..source.commit import COMMIT_DIGITS
from ..student.history import History
from ..student.submission import code_name, kernel_sources
from .run import COMMAND_TIMEOUT, megabytes, seconds

CAVEAT = """An emulator counts instructions, not cycles: a cache miss or a division costs no more than an add.
The figures are exact, and repeat. Times and counts are for one operation; speed-up is before / after."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    offered = [lab.number for lab in labs.on_offer() if lab.flag]
    add("lab", type=int, choices=offered, metavar="LAB", help=f"one of {labs.listed(offered)}")
    add("--mem", type=megabytes, default=Computer.megabytes, metavar="MB", help="memory (default: 32)")
    add("--opt", action="append", default=[], metavar="NAME=VALUE", help="set a knob on both boot lines")
    add("--timeout", type=seconds, default=COMMAND_TIMEOUT, metavar="S",
        help=f"give up after S seconds of the host's time; 0 never (default: {COMMAND_TIMEOUT})")


def instructors_systems(lab: labs.Lab) -> dict[str, disk.System]:
    builds: dict[str, tuple[int | None, list[int]]] = {"unsolved": (None, [lab.number]), "solved": (None, [])}
    if not lab.elective:
        builds = {f"stage {stage}": (stage, []) for stage in (lab.stage - 1, lab.stage)}
    systems = {}
    for name, build in builds.items():
        host.say(f"building {name}")
        systems[name] = disk.read_system(host.build_image(*build))
    return systems


def students_systems(lab: labs.Lab) -> dict[str, disk.System]:
    history = History()
    if lab.number in history.handout.solved:
        host.say(f"lab {lab.number} came solved in this handout, so both kernels have it")
    start = history.start_of(lab)
    host.say(f"building your kernel, and that of {history.describe(start)}")
    now = disk.read_system(host.build_image(lab.stage))
    then = replace(now, kernel=history.build_kernel(start, max(lab.stage - 1, 0)))
    return {f"commit {start[:7]}": then, "now": now}


def labelled_as_before(results: list[Result], lab: labs.Lab) -> list[Result]:
    """What the guest cannot know. Without it, an elective's two kernels would pass for two runs of one."""
    run = results[0].run
    if labs.handout():
        run = replace(run, commit=History().start_of(lab)[:COMMIT_DIGITS])
    elif lab.elective:
        run = replace(run, stage=f"{run.stage} without lab {lab.number}")
    return [replace(result, run=run) for result in results]


def main(arguments: argparse.Namespace) -> int:
    lab = arguments.lab
    host.install("build", "qemu" if lab == NETWORK_LAB else "bochs", "report",
                 *(["count"] if lab == isolation.LAB else []))
    code = code_name(kernel_sources())
    systems = (students_systems if labs.handout() else instructors_systems)(labs.find(lab))
    options = [*rubric.load(lab, private=False).options, *arguments.opt]
    experiment = Experiment(f"measure -r {lab}", arguments.mem, options, arguments.timeout,
                            has_cards=lab == NETWORK_LAB)
    before, after = experiment.run(systems)

    print("Lab {}, before ({}) and after ({})".format(lab, *systems))
    machine = COUNTING_QEMU if experiment.has_cards else MACHINE
    print(", ".join([machine, f"{arguments.mem} MB", *options]))
    print(f"{CAVEAT}\n\n{tables.before_and_after(before, after)}", flush=True)
    if lab == isolation.LAB:
        print(f"\n{isolation.summary(before, after)}", flush=True)
    save(host.BUILD / f"measure/lab-{lab}.csv", labelled_as_before(before, labs.find(lab)) + after, code)
    if failed := tables.distinct(result.test for result in before + after if result.failed):
        host.say(f"the tables above say what went wrong in: {', '.join(failed)}")
    return 1 if failed else 0
