"""The deduction `measurement`: part of a saved measurement is made again, and must come out much the same."""

from collections.abc import Callable
from decimal import Decimal

from ..files.text import to_text
from ..host import MetrixError
from ..measuring.results import parse_log
from ..report.reading import parse_tables
from .results import Failure
from .submitted import Measured
from .trial import Trial

# Another compiler changes every time a little, and can change a small difference of two times a lot.
TOLERANCE = Decimal("0.3")
SLACK = Decimal("0.5")
MOST_OUTLIERS = 0.1

Key = tuple[str, str, Decimal | None, str]


def read_saved(data: bytes, path: str) -> dict[Key, Decimal | None]:
    """The figures from after the lab, which follow those from before it and so replace them."""
    try:
        if not (runs := parse_tables(to_text(data), path, None, [])):
            raise MetrixError("no table of results")
    except MetrixError as error:
        raise Failure.of("the file that `make measure` wrote", str(error), at=path)
    return {(row.test, row.series, row.x, row.metric): row.value for run in runs for row in run.results}


def repeat_measurement(trial: Trial, lab: int, path: str, tests: list[str]) -> None:
    test, submitted = trial.random.choice(tests), trial.bench.submitted
    words = f"{lab} {test}"

    def measure() -> str:
        trial.start()
        return trial.run("/bin/measure", "-r", lab, test).output

    if not submitted.is_reusable:
        compare_measurement(trial, path, words, measure)
        return
    saved = (submitted.top / path).read_bytes() if (submitted.top / path).exists() else None
    submitted.measured = None
    try:
        submitted.measured = Measured(path, words, output := measure())
    except Failure:
        if (submitted / path).exists():
            raise
    trial.remark(judge(saved, path, words, lambda: output))


def compare_measurement(trial: Trial, path: str, words: str, measure: Callable[[], str]) -> None:
    """`measure` returns what `measure -r WORDS` prints."""
    data = trial.submitted(path) if (trial.bench.submitted / path).exists() else None
    trial.remark(judge(data, path, words, measure))


def judge(data: bytes | None, path: str, words: str, measure: Callable[[], str]) -> str:
    """Returns a remark on the saved measurement, or raises a Failure."""
    if data is None:
        return f"{path} is missing, so there is nothing to repeat"
    saved, output = read_saved(data, path), measure()
    try:
        figures = {(each.test, each.series, each.x, each.metric): each.value
                   for each in parse_log(output, f"measure {words}") if each.value is not None}
    except MetrixError as error:
        raise Failure.of("the measurement can be repeated", f"{error}\n{output[-400:]}") from None

    outliers = [key for key, value in figures.items()
                if (claim := saved.get(key)) is None or abs(claim - value) > abs(value) * TOLERANCE + SLACK]
    if not figures:
        raise Failure.of("the measurement can be repeated", output[-400:])
    if len(outliers) > MOST_OUTLIERS * len(figures):
        key = outliers[0]
        raise Failure.of(f"within {TOLERANCE:.0%} of {figures[key]}, as measured now",
                         f"{saved.get(key, 'no such figure')}; {len(outliers)} of {len(figures)} figures are "
                         "off. Measure again, and save that",
                         at=f"{path}: {', '.join(str(part) for part in key if part is not None)}")
    return f"repeated `measure {words}`: {len(figures) - len(outliers)} of {len(figures)} agree"
