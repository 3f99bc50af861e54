"""Runs a rubric's tests against a kernel.

A boot costs more than most tests, so they share a machine. But a verdict must not depend on what an earlier
test did to it: a test that fails on a used machine is tried again on a new one, and that attempt counts.
"""

import re
import secrets
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from ..disk import System, make_loader, make_root
from ..host import BUILD, make, temporary_folder
from ..tree import put
from .guest import PROCTOR
from .kernel import Kernel
from .repeat import repeat_measurement
from .results import Failure, Outcome, Results, labelled
from .rubric import LEAKS, Rubric, Test
from .trial import Bench, Trial

FAILED_CASE = re.compile(r"^(\S+) FAILED\n  rule: +(.*)\n((?:  (?!repeat:).*\n)*)", re.MULTILINE)

LEDGER = "check.leaks"
LEDGER_LINE = re.compile(r"^check: (leaked .*)", re.MULTILINE)

Progress = Callable[[Results], object]


def new_seed() -> int:
    return secrets.randbelow(1_000_000)


def build_tools(rubric: Rubric) -> None:
    """Builds all that grading needs from this tree. The kernel is not part of that."""
    make("grading-tools", *(f"build/{program}" for program in rubric.programs()))


def make_system(rubric: Rubric, kernel: Kernel) -> System:
    root = make_root(BUILD / "root")
    put(root, BUILD / "labs/support/proctor", PROCTOR)
    for program in rubric.programs():
        put(root, BUILD / program, f"/grade/{'guest/' if program.parts[0] == 'tests' else ''}{program.name}")
    return System(make_loader(), kernel.loadable, root)


def run_suite(trial: Trial, program: str, *cases: str) -> None:
    run = trial.run(f"/grade/guest/{program}", *cases)
    if failed := FAILED_CASE.search(run.output):
        name, rule, report = failed.groups()
        raise Failure(labelled("case", f"{name}: {rule}") + "\n" + textwrap.dedent(report).rstrip())
    if run.status or " ok\n" not in run.output:
        raise Failure.of("every case passes", f"exit status {run.status}\n{run.output[-800:]}", at=program)


class Grader:
    def __init__(self, rubric: Rubric, benches: Sequence[Bench], seed: int) -> None:
        """The first bench has the ordinary kernel; the last has the checking build, if there is one."""
        self.rubric, self.benches, self.bench, self.seed = rubric, benches, benches[0], seed
        self.leaks: list[str] = []
        self.boot_failure: Failure | None = None

    def attempt(self, test: Test, name_leaks: bool = False) -> tuple[Outcome, str]:
        """Runs the test once. Also returns what it leaked, if anything."""
        trial, share, leak = Trial(self.bench, test, self.seed), None, ""
        try:
            if name_leaks and LEDGER in trial.kstat("knob"):
                trial.set_knob(LEDGER, 1)
            if test.check:
                share = test.check(trial, **test.parameters)
            elif test.suite:
                run_suite(trial, *test.suite.split())
            elif test.case:
                trial.case(*test.case.split())
            else:
                saved = f"labs/{self.rubric.folder.name}/measurement.csv"
                repeat_measurement(trial, self.rubric.lab, saved, test.parameters["tests"])
            if trial.before and self.bench.shared and self.bench.guest and self.bench.guest.running:
                leak = self.tidy_up(trial)
        except Failure as failure:
            if failure.at_boot and self.bench.shared:
                self.boot_failure = failure
            # Its knobs and mounts are in an unknown state.
            self.bench.shared = False
            return Outcome(test, failure.kind, 0, "\n".join([str(failure), *trial.remarks])), ""
        share = 1 if share is None else share
        return Outcome(test, "ok" if share == 1 else "partly", share, "\n".join(trial.remarks)), leak

    def tidy_up(self, trial: Trial) -> str:
        knobs = trial.kstat("knob")
        for name, value in knobs.items():
            if trial.knobs.get(name, value) != value and name != LEDGER:
                trial.set_knob(name, trial.knobs[name])
        after, culprits = trial.settled_gauges(), []
        if knobs.get(LEDGER):
            trial.set_knob(LEDGER, 0)
            log = trial.guest.order(["read", "/dev/klog"], trial.test.seconds).output
            culprits = LEDGER_LINE.findall(log)
        for name, before in trial.before.items():
            if after[name] < before if name.startswith("memory") else after[name] > before:
                failure = Failure.of(f"{name} back at {before}", after[name],
                                     at=f"the test {trial.test.name}, once the caches are dropped")
                return "\n".join([str(failure), *culprits])
        return ""

    def run(self, test: Test) -> Outcome:
        if test.name == LEAKS:
            return Outcome(test, "wrong", 0, self.leaks[0]) if self.leaks else Outcome(test, "ok", 1)
        self.bench = self.benches[0 if test.timed else -1]
        used = self.bench.guest if self.bench.shared else None
        outcome, leak = self.attempt(test)
        if outcome.share == 0 and used and self.bench.guest is used:
            outcome, leak = self.attempt(test)
        # What is allocated once, on first use, is no leak.
        if leak and not self.leaks:
            self.leaks += filter(None, [self.attempt(test, name_leaks=True)[1]])
        return outcome


def grade(rubric: Rubric, kernel: Path, submitted: Path, seed: int, only: Sequence[str] = (),
          progress: Progress = lambda _: None, command: str = "", checking: Path | None = None) -> Results:
    """Grades a kernel, wherever it was built, and the files that came with it. build_tools() comes first.

    `submitted` is laid out like the top of the tree. Nothing in it is run on the host unconfined, and this
    tree is only read. `progress` is called before the first test and after each. With `only`, just those
    tests run, whatever they need. `checking` is its checking build, for the tests that are not timed.
    """
    results = Results(rubric, seed, rubric.select(list(only)), command or f"make grade LAB={rubric.lab}")
    progress(results)
    kernels = [Kernel(path) for path in (kernel, checking) if path]
    with temporary_folder() as first, temporary_folder() as second:
        grader = Grader(rubric, [Bench(loaded, make_system(rubric, loaded), submitted, folder, rubric.options)
                                 for loaded, folder in zip(kernels, (first, second))], seed)
        try:
            for test in results.tests:
                unmet = [each.test.name for each in results.outcomes
                         if each.test.name in test.needs and each.verdict != "ok"]
                if unmet or grader.boot_failure:
                    reason = f"needs {', '.join(unmet)}" if unmet else "the kernel does not boot"
                    results.outcomes.append(Outcome(test, "not run", test.deducts, reason))
                else:
                    results.outcomes.append(grader.run(test))
                progress(results)
        finally:
            for bench in grader.benches:
                bench.switch_off()
    return results


def build_failed(rubric: Rubric, seed: int, log: str) -> Results:
    """The results of a submission that did not compile, given what make printed."""
    lines = log.strip().splitlines()
    first = next((index for index, line in enumerate(lines) if re.search("error|undefined", line)), 0)
    return Results(rubric, seed, rubric.tests, f"make grade LAB={rubric.lab}",
                   [Outcome(test, "build error", test.deducts) for test in rubric.tests],
                   "\n".join(lines[max(first - 2, 0):][:30]) or "make failed, and printed nothing")
