"""Null experiments: a change that does nothing must move no figure of a measurement."""

import itertools
from dataclasses import replace
from decimal import Decimal

import pytest

from metrixlib import labs
from metrixlib.grading import rubric
from metrixlib.grading.kernel import Kernel
from metrixlib.instructor import workshop
from metrixlib.measuring import baseline
from metrixlib.measuring.experiment import NETWORK_LAB, Experiment

MOST_CHANGE = Decimal("0.003")
ALLOWED_MORE = {
    # These fill the cache, and unused data really does leave less of it.
    **dict.fromkeys(["read64m", "write64m", "ddread", "ddwrite"], Decimal("0.15")),
    # Its processes compete for the disk, where one instruction more can change the order of the requests.
    "mix": Decimal("0.03"),
    # The call's work depends on where the clock's ticks have found its caller since it began.
    "getrusage": Decimal("0.01"),
    # This is no count, but lab 4's sample of 70 ticks. One of them may fall on the other side of a trap.
    "reported user": Decimal("0.015")}
TIMEOUT = 1500
ENVIRONMENT = "PADDING=" + "x" * 9000
LABEL = "commit=" + "0123456789" * 3


def unused_source(counters, knobs, words):
    """Counters and knobs that nothing touches, a function that nothing calls, and data that nothing reads."""
    return "\n".join([
        '#include "kern/core/kstat.h"',
        *(f'COUNTER(unused{n}, "unused.counter{n}", "{"nothing " * (n % 12)}");' for n in range(counters)),
        *(f'KNOB(setting{n}, "unused.knob{n}", 1, 0, 1, "changes nothing");' for n in range(knobs)),
        f"volatile uint32_t unused_data[{words}] = {{ 1 }}, unused_zeros[{words}];",
        "__attribute__((used)) static void unused_code(void) {",
        *(f"unused_zeros[{n}] = unused_data[{n}];" for n in range(0, words, 8)), "}", ""])


def with_unused(system, variables, top, amounts):
    workshop.copy_tree(top, variables)
    # The first goes before most of the kernel's code and data, and so moves it.
    (top / "kern/core/a_null.c").write_text(unused_source(*amounts))
    return replace(system, kernel=Kernel(workshop.make_kernel(top, variables)).loadable)


def moved(before, after):
    """The figures that differ by more than MOST_CHANGE, and by more than their last digit's rounding."""
    assert [(r.test, r.series, r.x, r.metric, r.remark) for r in before] == [
        (r.test, r.series, r.x, r.metric, r.remark) for r in after]
    assert not any(result.failed for result in before) and any(result.value for result in before)
    found = []
    for _, row in itertools.groupby(zip(before, after),
                                    lambda pair: (pair[0].test, pair[0].series, pair[0].x)):
        pairs = [(old, new) for old, new in row if old.value is not None]
        for old, new in pairs:
            # A share is a part of 100, and a difference of two times is a part of the row's whole time.
            whole = 100 if old.unit == "%" else max(
                abs(other.value) for other, _ in pairs if other is old or other.unit == old.unit == "us")
            most = ALLOWED_MORE.get(old.series) or ALLOWED_MORE.get(old.metric, MOST_CHANGE)
            if abs(new.value - old.value) > whole * most + Decimal(1).scaleb(old.value.as_tuple().exponent):
                found.append(f"{old.test}, {old.series}, {old.x}, {old.metric}: {old.value} to {new.value}")
    return "\n".join(found)


def both(experiment, plain, padded):
    """The command is a file on the disk. It is as long both times, or later files would lie elsewhere."""
    changed = replace(experiment, command=f"{ENVIRONMENT} {experiment.command}",
                      options=[*experiment.options, LABEL])
    same = replace(experiment, command=f"{experiment.command} #".ljust(len(changed.command), "x"))
    (before,), (after,) = same.run({"plain": plain}), changed.run({"padded": padded})
    return before, after


LITTLE, MUCH = (2, 1, 300), (90, 20, 9000)


def cases(quick):
    return [pytest.param(lab, amounts, id=f"lab{lab}-{size}", marks=()
                         if (lab, size) in quick else pytest.mark.full)
            for lab in labs.LABS if lab for size, amounts in (("little", LITTLE), ("much", MUCH))]


@pytest.mark.parametrize("lab, amounts", cases(quick=[(1, "much")]))
def test_a_labs_figures_stand_still(lab, amounts, system, tmp_path):
    loaded, plain = rubric.load(lab), system(labs.LABS[lab].stage or None)
    experiment = Experiment(f"measure -r {lab}", options=loaded.options, timeout=TIMEOUT,
                            has_cards=lab == NETWORK_LAB)
    figures = moved(*both(experiment, plain, with_unused(plain, loaded.reference, tmp_path, amounts)))
    assert not figures, figures


@pytest.mark.parametrize("rows", [
    pytest.param(["forks0", "vforks0", "execs0null"], id="processes"),
    pytest.param([], id="all", marks=pytest.mark.full)])
def test_benchs_figures_stand_still(rows, system, tmp_path):
    experiment = Experiment(" ".join(["bench -r", *rows]), timeout=TIMEOUT)
    figures = moved(*both(experiment, system(), with_unused(system(), [], tmp_path, MUCH)))
    assert not figures, figures


def test_a_real_change_is_seen(system):
    experiment = Experiment("bench -r namei6", options=[baseline.BY_PIO], timeout=TIMEOUT)
    (before,), (after,) = (each.run({"bochs": system()}) for each in (
        experiment, replace(experiment, options=["namecache.enabled=0"])))
    assert "instructions" in moved(before, after)
