"""Verdicts and the score, as text and in the format of Gradescope's results.json."""

import contextlib
import json
import re
import textwrap
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..host import MetrixError, describe, replace_file
from . import VERSION
from .rubric import FULL_MARKS, Rubric, Test
from .submitted import Submitted

# What a faulty host could cause: the emulator ended; it did not answer in time; a check raised an exception.
DOUBTFUL = ("stopped", "backstop", "check error")
OUT_OF_TIME = "out of time"
NO_CHECKING_BUILD = "not graded"
LONGEST_DETAIL = 4000
PLAIN_QUOTES = str.maketrans("\u2018\u2019", "''")  # for those of gcc's messages
LABEL_WIDTH = len("expected: ")


def labelled(label: str, text: object) -> str:
    return f"{label}:".ljust(LABEL_WIDTH) + str(text).replace("\n", "\n" + " " * LABEL_WIDTH)


def printable(text: str) -> str:
    """What a student's kernel says must not be able to steer the instructor's terminal."""
    return re.sub(r"[^\n\t -~]", lambda match: ascii(match[0])[1:-1],
                  text[:LONGEST_DETAIL].translate(PLAIN_QUOTES))


def require_results_file(file: Path) -> None:
    """Results may replace earlier results, but not a kernel, a student's answers or anything else."""
    if not file.exists() or file.is_file() and not file.stat().st_size:
        return
    with contextlib.suppress(ValueError, AttributeError):
        if file.is_file() and json.loads(file.read_bytes()).keys() & {"score", "extra_data"}:
            return
    raise MetrixError(f"{file} holds something other than a grader's results; give another --output")


def write_results(file: Path, results: dict[str, Any]) -> None:
    """A reader never sees half a file, even if the grader is killed."""
    replace_file(file, (json.dumps(results, indent=2) + "\n").encode())


class NotGraded(MetrixError):
    """There is no score, and no points. The cause is one line, and `evidence` may quote a private test."""

    def __init__(self, cause: str, evidence: str = "") -> None:
        self.cause, self.evidence = printable(" ".join(cause.split())), printable(evidence)
        super().__init__(self.cause)

    @classmethod
    def of(cls, error: Exception) -> "NotGraded":
        return error if isinstance(error, cls) else cls(describe(error))

    def text(self) -> str:
        """A line of the evidence that the cause quotes is not shown twice."""
        lines = [line for line in self.evidence.rstrip().splitlines()
                 if not self.cause.endswith(": " + " ".join(line.split()))]
        return "\n".join([*lines, f"Not graded: {self.cause}"])

    def gradescope(self) -> dict[str, Any]:
        """The format has no word for this. The nearest is a test that has a status and no score."""
        return {"output": f"Not graded: {self.cause}", "output_format": "text",
                "tests": [{"name": "not graded", "status": "failed", "output": self.cause}],
                "extra_data": {"grader": VERSION, "complete": False, "not_graded": self.cause}}


class Failure(Exception):
    """Ends a test. `kind` is "wrong", "panic", "triple fault", "hang", or one of DOUBTFUL."""

    def __init__(self, detail: str, kind: str = "wrong") -> None:
        super().__init__(detail)
        self.kind = kind

    @property
    def actual(self) -> str:
        return str(self).split("actual:", 1)[-1].strip()

    @classmethod
    def of(cls, expected: object, actual: object, kind: str = "wrong", at: str = "") -> "Failure":
        lines = [labelled("at", at)] if at else []
        return cls("\n".join([*lines, labelled("expected", expected), labelled("actual", actual)]), kind)


@dataclass
class Outcome:
    test: Test
    verdict: str  # "ok", "partly", "not run", "build error", one of the two above, or a Failure's kind
    share: float = 0  # of the test's points
    detail: str = ""
    quotes_private_test: bool = False
    after: tuple[str, ...] = ()  # it fails only on a machine that these tests have used
    leaked_in: str = ""  # for the deduction `leaks`, the test that showed it

    @property
    def is_private(self) -> bool:
        return self.test.private or self.quotes_private_test

    @property
    def score(self) -> float:
        return round(self.test.points * (self.share - self.test.deducts), 2)

    @property
    def most(self) -> float:
        return 0 if self.test.deducts else self.test.points


@dataclass
class Results:
    rubric: Rubric
    seed: int
    tests: list[Test]  # all that are to be run
    command: str  # that repeats the run, less SEED and TEST; none inside the debugger
    outcomes: list[Outcome] = field(default_factory=list)
    build_error: str = ""
    submitted: Submitted = field(default_factory=lambda: Submitted(Path()))

    @property
    def possible(self) -> float:
        return sum(test.points for test in self.tests if not test.deducts)

    @property
    def out_of(self) -> float:
        return FULL_MARKS if self.tests == self.rubric.tests else self.possible

    @property
    def score(self) -> float:
        """Private tests add points, so the sum is scaled."""
        earned = max(sum(outcome.score for outcome in self.outcomes), 0)
        return round(earned * self.out_of / self.possible, 1) if self.possible else 0

    @property
    def flawless(self) -> bool:
        return len(self.outcomes) == len(self.tests) and all(each.verdict == "ok" for each in self.outcomes)

    def heading(self) -> str:
        return f"Lab {self.rubric.lab}: {self.rubric.title} (rubric {self.rubric.version}), SEED={self.seed}"

    def explanation(self, outcome: Outcome) -> str:
        if outcome.verdict in ("ok", "not run", "build error", OUT_OF_TIME, NO_CHECKING_BUILD):
            return printable(outcome.detail)
        if not self.command:
            return "\n".join([labelled("rule", outcome.test.rule), self.cause(outcome)])
        repeat = f"{self.command} SEED={self.seed} TEST="
        names = ",".join([*outcome.after, outcome.test.name])
        debug = repeat.replace("make grade", "make debug", 1) + (outcome.leaked_in or names)
        if outcome.test.timed:
            debug = debug.replace(" OPT=0", "")  # it ran on the ordinary kernel
        return "\n".join([labelled("rule", outcome.test.rule), self.cause(outcome),
                          labelled("repeat", repeat + names), labelled("debug", debug)])

    def cause(self, outcome: Outcome) -> str:
        """Several tests may fail by one error, which is then spelt out once."""
        first = next(each for each in [*self.outcomes, outcome]
                     if each is outcome or each.detail == outcome.detail and not each.is_private)
        if first is outcome or outcome.verdict == "partly":
            return printable(outcome.detail)
        return labelled("cause", f"the same as in {first.test.name}, above")

    def describe(self, outcome: Outcome) -> str:
        verdict = outcome.verdict if outcome.verdict in ("ok", "partly", "not run") else \
            "FAILED" if outcome.verdict == "wrong" else outcome.verdict.upper()
        points = f"{outcome.score + 0:g}" + ("" if outcome.test.deducts else f"/{outcome.most:g}")
        line = f"{verdict:12} {points:>6}  {outcome.test.name}"
        return f"{line}\n{textwrap.indent(self.explanation(outcome), ' ' * 4)}".rstrip()

    def remarks(self) -> list[str]:
        lines = [f"Build error:\n{printable(self.build_error)}"] if self.build_error else []
        if names := [outcome.test.name for outcome in self.outcomes
                     if outcome.verdict == NO_CHECKING_BUILD and not outcome.is_private]:
            lines.append(f"Without the checking build, these were not graded: {', '.join(names)}")
        if any(outcome.verdict == OUT_OF_TIME for outcome in self.outcomes):
            lines.append("The time for grading ran out, most of it in tests that did not pass.")
        if self.rubric.questions and self.tests == self.rubric.tests:
            marks = ", ".join(f"{each.name} ({each.points:g})" for each in self.rubric.questions)
            lines.append(f"Marked by a person, apart from this score: {marks}")
        return lines

    def ending(self) -> str:
        return "\n".join([*self.remarks(), f"Score: {self.score:g}/{self.out_of:g}"])

    def public_ending(self) -> str:
        """Gradescope hides the total while any test is hidden, and we must not give it away."""
        if not any(test.private for test in self.tests):
            return self.ending()
        earned = max(sum(outcome.score for outcome in self.outcomes if not outcome.is_private), 0)
        possible = sum(test.points for test in self.tests if not test.deducts and not test.private)
        return "\n".join([*self.remarks(), f"Public tests: {earned:g}/{possible:g}. The others, and your "
                          "score, are shown when the grades are published."])

    def text(self) -> str:
        return "\n".join([self.heading(), *map(self.describe, self.outcomes), self.ending()]) + "\n"

    def record(self) -> dict[str, Any]:
        """What reuse.py needs, to make these results again."""
        measured = self.submitted.measured
        outcomes = [{name: value for name, value in vars(each).items() if name != "test"}
                    | {"after": list(each.after)} for each in self.outcomes]
        return {"command": self.command, "build_error": self.build_error, "outcomes": outcomes,
                "asked_for": sorted(self.submitted.asked_for), "measured": measured and asdict(measured)}

    def gradescope(self) -> dict[str, Any]:
        waiting = [Outcome(test, "not run", test.deducts, "The grader was stopped before it got here.")
                   for test in self.tests[len(self.outcomes):]]
        tests = [{"name": each.test.name, "score": each.score, "max_score": each.most,
                  "status": "passed" if each.verdict == "ok" else "failed",
                  "output": f"{each.verdict}\n{self.explanation(each)}".strip(), "output_format": "text",
                  "visibility": "after_published" if each.is_private else "visible",
                  "extra_data": {"verdict": each.verdict}} for each in self.outcomes + waiting]
        return {"score": self.score, "output": f"{self.heading()}\n{self.public_ending()}",
                "output_format": "text", "stdout_visibility": "hidden", "tests": tests,
                "extra_data": {"lab": self.rubric.lab, "seed": self.seed, "grader": VERSION,
                               "rubric": self.rubric.version, "complete": not waiting,
                               "read": self.submitted.read,
                               **({"reusable": self.record()} if self.submitted.is_reusable else {})}}

    def write(self, file: Path) -> None:
        write_results(file, self.gradescope())
