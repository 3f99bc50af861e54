"""Asks the checking build's leak detector what was lost, and where; kern/observe/check/ is the other half."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from .results import Failure

if TYPE_CHECKING:
    from .trial import Trial

KNOB = "check.leaks"
READING_SECONDS = 30
HEADING = "check: the report of leaks:"
REPORT_LINE = re.compile(r"^(?:check: (.*)|(    at c.*))", re.MULTILINE)
CALLERS_NAMES = re.compile(r" < .*(?=\n    at \S+:\d)")  # where the lines that follow say more
NOTHING_SEEN = "It is not known where: the checking build saw nothing that was taken and not given back."
NO_LEDGER = "It is not known where: only the checking build can tell, and this test did not run on it."


def close(trial: "Trial") -> str:
    """Returns the report, with files and lines. The caches must have been dropped."""
    trial.set_knob(KNOB, 0)
    log = trial.guest.order(["read", "/dev/klog"], READING_SECONDS).output.rpartition(HEADING)[2]
    report = "\n".join(text or addresses for text, addresses in REPORT_LINE.findall(log))
    return CALLERS_NAMES.sub("", trial.bench.kernel.annotate(report)) or NOTHING_SEEN


def watch(trial: "Trial", work: Callable[[], object]) -> str:
    """Repeats work that is known to leak, and returns the report. Nothing that happens now is judged."""
    try:
        if KNOB not in trial.kstat("knob"):
            return NO_LEDGER
        trial.set_knob(KNOB, 1)
        work()
        trial.settled_gauges()
        return close(trial)
    except Failure:
        return "It is not known where: the test failed when it was repeated to find out."
