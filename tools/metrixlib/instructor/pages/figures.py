"""The figures that sum up a class."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ...grading.results import NO_CHECKING_BUILD, OUT_OF_TIME
from ...grading.rubric import FULL_MARKS, Rubric, Test
from .work import Work, split_flag

BIN_WIDTH = 10
NOT_RUN = ("not run", OUT_OF_TIME, NO_CHECKING_BUILD)


def spread(values: Sequence[float]) -> dict[str, float]:
    """The quartiles are those of a spreadsheet's QUARTILE."""
    if not values:
        return {}
    lower, median, upper = statistics.quantiles(values, method="inclusive") if values[1:] else [values[0]] * 3
    return {"Count": len(values), "Lowest": min(values), "Lower quartile": lower, "Median": median,
            "Upper quartile": upper, "Highest": max(values), "Mean": round(statistics.mean(values), 1)}


def histogram(scores: Sequence[float]) -> dict[int, int]:
    """By the lowest score of each bin. Full marks have a bin to themselves.

    A score that was typed into the gradebook may be out of range, and then counts in the nearest bin.
    """
    counts = Counter(int(min(max(score, 0), FULL_MARKS) // BIN_WIDTH) * BIN_WIDTH for score in scores)
    return {start: counts[start] for start in range(0, FULL_MARKS + 1, BIN_WIDTH)}


@dataclass
class Tally:
    """What became of one test, among the submissions that were built."""

    test: Test
    passed: int
    not_run: int
    failures: Counter[str]  # by verdict, `partly` too


def tallies(rubric: Rubric, works: Sequence[Work]) -> list[Tally]:
    """Of the tests that not everyone passed, the most often failed first."""
    built = [work for work in works if not work.has_build_error]
    found = []
    for test in rubric.tests:
        verdicts = Counter(work.verdicts[test.name] for work in built if test.name in work.verdicts)
        passed, not_run = verdicts.pop("ok", 0), sum(verdicts.pop(each, 0) for each in NOT_RUN)
        if verdicts or not_run:
            found.append(Tally(test, passed, not_run, verdicts))
    return sorted(found, key=lambda tally: (-tally.failures.total(), -tally.not_run))


def flags_by_kind(works: Sequence[Work]) -> dict[str, list[tuple[Work, str]]]:
    """Who has each kind of flag, and what more their flags say. The rarest kind comes first."""
    groups = defaultdict[str, list[tuple[Work, str]]](list)
    for work in works:
        details = defaultdict[str, list[str]](list)
        for kinds, text in map(split_flag, work.flags):
            for kind in kinds:
                details[kind].append(text)
        for kind, texts in details.items():
            groups[kind].append((work, "; ".join(filter(None, texts))))
    return dict(sorted(groups.items(), key=lambda group: (len(group[1]), group[0])))
