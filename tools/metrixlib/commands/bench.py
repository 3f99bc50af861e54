"""Run the benchmarks in an emulator.

Runs `bench` in the guest, prints a table, and saves the results as build/bench/bench.csv and bench.html.
Under Bochs the figures are exact, and repeat. Under QEMU they are noisy, so everything runs
several times. The exit status is 1 if a benchmark found that the kernel gave a wrong answer.

With --peer linux, the same binary runs on Metrix and on Debian's Linux, in a QEMU that counts
instructions, and the table has their ratios. Linux is fetched the first time, into build/peer/.
"""

import argparse
import os
import shlex
import statistics
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from .. import disk, host
from ..emulators import Computer
from ..files import outputs
from ..measuring.experiment import Experiment, page_beside, save
from ..measuring.results import Result, write_csv
from ..measuring.tables import MISSING, distinct, figures, lay_out
from ..peer import comparison
from .run import megabytes, seconds

ROOT_MEGABYTES = 128  # room for the 86 MB dd
NOISY_RUNS = 5
MOST_RUNS = 100
TIMEOUT = 1800
COLUMNS = {"time": "time (us)", "instructions": "instructions", "rate": "MB/s"}
EXACT = """The figures are exact, and repeat. But an emulator counts instructions, not cycles:
a cache miss or a division costs no more than an add, and the disk is not a real one."""
COUNTED = "These are instructions, not cycles; docs/speed.md says what they leave out."
NOISY = "QEMU's times depend on this host and on what else it is doing."


def run_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST_RUNS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {MOST_RUNS}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("tests", nargs="*", metavar="TEST", help="rows or groups, as `bench -l` lists them (default: all)")
    add("--peer", choices=comparison.PEERS, help="compare with this kernel, on a machine of its own")
    add("--emu", choices=["bochs", "qemu"], help="the emulator (default: bochs, or qemu for --pc 486)")
    add("--pc", choices=["486", "pentium"], help="486 is an ISA PC without PCI")
    add("--mem", type=megabytes, metavar="MB", help="memory (default: 32)")
    add("--stage", type=int, choices=host.STAGES, metavar="N", help="with labs 1 to N solved")
    add("--opt", action="append", default=[], metavar="NAME=VALUE", help="set a knob on the boot line")
    add("--runs", type=run_count, metavar="N", help=f"repetitions (default: 1, or {NOISY_RUNS} under QEMU)")
    add("--counters", action="store_true", help="also record the kernel's counters that moved")
    add("--output", type=Path, metavar="FILE", help="the CSV's name")
    add("--timeout", type=seconds, default=TIMEOUT, metavar="S",
        help=f"give up after S seconds of the host's time; 0 never (default: {TIMEOUT})")


def median(row: Sequence[Result], metric: str) -> Decimal | None:
    values = [result.value for result in row if result.metric == metric and result.value is not None]
    return statistics.median_low(values) if values else None


def counter_lines(row: Sequence[Result]) -> list[str]:
    names = distinct(result.metric for result in row if "." in result.metric)
    return [f"    {name:28} {median(row, name):>16,}" for name in names]


def group_table(name: str, group: Sequence[Result]) -> str:
    names = distinct(result.series for result in group if result.series)
    rows = [[result for result in group if result.series == series] for series in names]
    columns = [["", *names]]
    for metric, heading in COLUMNS.items():
        cells = figures([median(row, metric) for row in rows])
        if set(cells) != {MISSING}:
            columns.append([heading, *cells])
    columns.append(["", *("; ".join(distinct(r.remark for r in row if r.remark)) for row in rows)])

    heading, *lines = lay_out(zip(*columns), "<" + ">" * (len(columns) - 2) + "<")
    title = ": ".join([name, *distinct(result.remark for result in group if not result.series)])
    body = [text for line, row in zip(lines, rows) for text in [line, *counter_lines(row)]]
    return "\n".join(filter(None, [title, heading, *body]))


def table(measured: Sequence[Result]) -> str:
    return "\n\n".join(group_table(name, [result for result in measured if result.test == name])
                       for name in distinct(result.test for result in measured))


def beside_peer(arguments: argparse.Namespace) -> list[Result]:
    fixed = [name for name in ("pc", "mem", "runs") if getattr(arguments, name)]
    if fixed or arguments.emu == "bochs":
        option = f"--{fixed[0]}" if fixed else "Bochs"
        raise host.MetrixError(f"{option} does not go with a peer: each kernel runs once, in the same QEMU")
    host.install("build", "qemu", "peer")
    system = disk.read_system(host.build_image(arguments.stage))
    ours, theirs = comparison.measure(system, arguments.tests, arguments.opt, arguments.timeout)

    print(f"{comparison.report(ours, theirs)}\n{COUNTED}", flush=True)
    output = arguments.output or host.BUILD / f"bench/{arguments.peer}.csv"
    write_csv(output, [*ours, *theirs])
    host.say(f"saved in {os.path.relpath(output)}")
    return [*ours, *theirs]


def alone(arguments: argparse.Namespace) -> list[Result]:
    pc, memory = arguments.pc or Computer.pc, arguments.mem or Computer.megabytes
    emulator = arguments.emu or ("qemu" if pc == "486" else "bochs")
    runs = arguments.runs or (1 if emulator == "bochs" else NOISY_RUNS)
    words = ["bench", "-rk" if arguments.counters else "-r", "-n", str(runs), "--", *arguments.tests]
    host.install("build", "report", emulator)
    system = disk.read_system(host.build_image(arguments.stage))
    measured, = Experiment(shlex.join(words), memory, arguments.opt, arguments.timeout, emulator, pc,
                           ROOT_MEGABYTES, needs_every_knob=True).run({emulator: system})

    run = measured[0].run
    print(", ".join([run.machine, f"{memory} MB", f"stage {run.stage}"]))
    print(EXACT if emulator == "bochs" else NOISY)
    print("Each figure is for one operation" + (f", and is the median of {runs} runs." if runs > 1 else "."))
    print(f"\n{table(measured)}", flush=True)
    save(arguments.output or host.BUILD / "bench/bench.csv", measured)
    return measured


def main(arguments: argparse.Namespace) -> int:
    if arguments.output:
        outputs.check(arguments.output, outputs.TABLE)
        if not arguments.peer:
            outputs.check(page_beside(arguments.output), outputs.PAGE, [arguments.output])
    measured = beside_peer(arguments) if arguments.peer else alone(arguments)
    if failed := distinct(result.series for result in measured if result.failed):
        host.say(f"the tables above say what went wrong in: {', '.join(failed)}")
    return 1 if failed else 0
