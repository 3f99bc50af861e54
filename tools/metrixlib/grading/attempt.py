"""Runs one test once, and turns whatever happens into a verdict. grader.py decides whether it counts."""

import contextlib
import re
import textwrap
from dataclasses import dataclass, replace
from types import ModuleType

from ..host import MetrixError, temporary_folder
from . import ledger
from .limits import require_room
from .repeat import repeat_measurement
from .results import DOUBTFUL, Failure, NotGraded, Outcome, labelled
from .rubric import PORT_PRIVATE, Rubric, Test, describe_mistake
from .trial import Bench, Trial

FAILED_CASE = re.compile(r"^(\S+) FAILED\n  rule: +(.*)\n((?:  (?!repeat:).*\n)*)", re.MULTILINE)
RUNNERS_LEAK = "  at:       the check for leaks"  # as in tests/guest/support/runner.c
LONE_CASE_SECONDS = 30


@dataclass
class Attempt:
    outcome: Outcome
    leak: str = ""
    doubt: Failure | None = None  # the failure, if a faulty host could have caused it
    never_boots: bool = False  # it was the ordinary machine that did not boot


class LeakInSuite(Failure):
    """The suite's own runner has found that a case leaks."""

    def __init__(self, detail: str, suite: str) -> None:
        super().__init__(detail)
        self.suite = suite  # that runs this case alone


def check_cases(program: str, output: str) -> None:
    if failed := FAILED_CASE.search(output):
        name, rule, report = failed.groups()
        detail = labelled("case", f"{name}: {rule}") + "\n" + textwrap.dedent(report).rstrip()
        if report.startswith(RUNNERS_LEAK):
            raise LeakInSuite(detail, f"{program} {name.partition('.')[2]}")
        raise Failure(detail)


def run_suite(trial: Trial, program: str, *cases: str) -> None:
    guest = trial.guest
    try:
        run = trial.run(f"/grade/guest/{program}", *cases)
    except Failure as failure:
        # A case that fails may take long over it, and leave the later ones no time.
        if failure.kind == "hang":
            check_cases(program, guest.last_run.output)
        raise
    check_cases(program, run.output)
    if run.status or " ok\n" not in run.output:
        raise Failure.of("every case passes", f"exit status {run.status}\n{run.output[-800:]}", at=program)


def restore_knobs(trial: Trial) -> bool:
    """Puts them back for the next test, but for the leak detector's. Returns whether that is on."""
    knobs = trial.kstat("knob")
    for name, value in knobs.items():
        if trial.knobs.get(name, value) != value and name != ledger.KNOB:
            trial.set_knob(name, trial.knobs[name])
    return bool(knobs.get(ledger.KNOB))


def tidy_up(trial: Trial) -> str:
    """Returns what the test leaked, if anything."""
    is_watched = restore_knobs(trial)
    loss = trial.loss_since(trial.before, f"the test {trial.test.name}")
    report = ledger.close(trial) if is_watched else ledger.NO_LEDGER
    return f"{loss}\n{report}" if loss else ""


def carry_out(rubric: Rubric, trial: Trial) -> float | None:
    test = trial.test
    if test.check:
        return test.check(trial, **test.parameters)
    if test.suite:
        run_suite(trial, *test.suite.split())
    elif test.case:
        trial.case(*test.case.split())
    else:
        saved = f"labs/{rubric.folder.name}/measurement.csv"
        repeat_measurement(trial, rubric.lab, saved, test.parameters["tests"])
    return None


def locate_leak(rubric: Rubric, seed: int, bench: Bench, test: Test, leak: str) -> str:
    """Completes the report of a leak, by repeating the test on a spare checking build."""
    def repeat() -> None:
        trial = Trial(bench, test, seed)
        # The test may well fail here, and no answer that it gets may stop the grading.
        with contextlib.suppress(Exception):
            carry_out(rubric, trial)
        if not (bench.guest and bench.guest.running):
            raise Failure("the machine has stopped")
        restore_knobs(trial)

    try:
        repeat()  # what is allocated once, on first use, is no leak
    except Failure:
        return leak
    return leak.replace(ledger.NO_LEDGER, ledger.watch(Trial(bench, test, seed), repeat))


def locate_in_suite(rubric: Rubric, seed: int, bench: Bench, test: Test, leak: LeakInSuite) -> Failure:
    """The bench's own machine is left as the failure left it."""
    with temporary_folder() as folder:
        spare = Bench(bench.kernel, bench.system, bench.submitted, folder, bench.options, bench.recorder)
        alone = replace(test, suite=leak.suite, seconds=LONE_CASE_SECONDS)
        try:
            return Failure(locate_leak(rubric, seed, spare, alone, f"{leak}\n{ledger.NO_LEDGER}"))
        finally:
            spare.switch_off()


def uses_missing_name(error: Exception) -> bool:
    """Whether a check asked our tools for something that they lack. No kernel's answer can cause that."""
    if isinstance(error, AttributeError):
        module = error.obj.__name__ if isinstance(error.obj, ModuleType) else type(error.obj).__module__
        return module.startswith("metrixlib")
    return isinstance(error, ImportError)


def attempt_once(rubric: Rubric, seed: int, bench: Bench, test: Test, name_leaks: bool = False) -> Attempt:
    trial, leak, earlier_guest = Trial(bench, test, seed), "", bench.guest
    try:
        if name_leaks and ledger.KNOB in trial.kstat("knob"):
            trial.set_knob(ledger.KNOB, 1)
        share = carry_out(rubric, trial)
        if trial.before and bench.shared and bench.guest and bench.guest.running:
            leak = tidy_up(trial)
    except LeakInSuite as found:
        failure = locate_in_suite(rubric, seed, bench, test, found)
    except Failure as found:
        failure = found
    except (MetrixError, OSError):
        raise
    except Exception as error:
        if test.private and uses_missing_name(error):
            raise NotGraded(f"a private test uses a name that the tools lack; {PORT_PRIVATE}",
                            f"{test.name}: {describe_mistake(error)}") from None
        # If this ended the grading, a kernel could escape its score by giving an absurd answer.
        failure = Failure.of("answers that the check can read", f"{type(error).__name__}: {error}",
                             "check error")
    else:
        share = 1 if share is None else share
        outcome = Outcome(test, "ok" if share == 1 else "partly", share, "\n".join(trial.remarks))
        return Attempt(outcome, leak=leak)
    require_room(bench.folder)
    at_boot = bench.guest is not None and bench.guest is not earlier_guest and not bench.guest.booted
    # Its knobs and mounts are in an unknown state, so the machine is shared no longer.
    never_boots, bench.shared = at_boot and bench.shared, False
    verdict = "hang" if failure.kind == "backstop" else failure.kind
    return Attempt(Outcome(test, verdict, 0, "\n".join([str(failure), *trial.remarks])),
                   doubt=failure if at_boot or failure.kind in DOUBTFUL else None, never_boots=never_boots)
