"""Turns the results of `grade --reusable` into those of another submission of the same code."""

from collections.abc import Mapping
from typing import Any

from .repeat import judge
from .results import Failure, Outcome, Results
from .rubric import MEASUREMENT, Rubric
from .submitted import Measured


def decisive_files(rubric: Rubric, graded: Mapping[str, Any]) -> list[str]:
    """The submitted files in which the other submission must not differ."""
    extra = graded["extra_data"]
    is_needed = any(MEASUREMENT in test.needs for test in rubric.tests)
    return list(extra["read"] if is_needed else extra["reusable"]["asked_for"])


def with_measurement(rubric: Rubric, graded: Mapping[str, Any], files: Mapping[str, bytes]) -> Results | None:
    """Judges the measurement among these files against the same figures. None if that takes a grader."""
    extra = graded["extra_data"]
    record = extra["reusable"]
    outcomes = [Outcome(test, **fields | {"after": tuple(fields["after"])})
                for test, fields in zip(rubric.tests, record["outcomes"], strict=True)]
    results = Results(rubric, extra["seed"], rubric.tests, record["command"], outcomes, record["build_error"])
    results.submitted.is_reusable, results.submitted.asked_for = True, set(record["asked_for"])
    if not record["measured"]:
        return results
    measured = results.submitted.measured = Measured(**record["measured"])
    index = [test.name for test in rubric.tests].index(MEASUREMENT)
    try:
        remark = judge(files.get(measured.path), measured.path, measured.words, lambda: measured.output)
        results.outcomes[index] = Outcome(rubric.tests[index], "ok", 1, remark)
    except Failure as failure:
        results.outcomes[index] = Outcome(rubric.tests[index], failure.kind, 0, str(failure))
    except Exception:  # a `check error`, which attempt.py and the starter must look into
        return None
    return results
