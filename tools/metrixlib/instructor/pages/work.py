"""What the pages are told about one student or team."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...source.repository import Files

# The flags that have no colon between their kind and their details.
PHRASES = re.compile(r"(same files|left out|packed for lab \d+)(?: as\b)?(.*)", re.DOTALL)


@dataclass
class Similar:
    title: str  # of the other work
    share: float  # of this work that the other has too, from 0 to 1
    file: str  # the side-by-side page, from the top of the output folder
    their_share: float = 0  # of the other work that this one has

    @property
    def strength(self) -> float:
        """A copy that has been padded out has a low share of its own."""
        return max(self.share, self.their_share)


def split_flag(flag: str) -> tuple[list[str], str]:
    """Into its kinds and its details. One flag may list several accidents, as in `panic, hang`."""
    kinds, details = phrase.groups() if (phrase := PHRASES.match(flag)) else flag.partition(":")[::2]
    return kinds.split(", "), details.strip()


@dataclass
class Work:
    page: str  # a unique stem for file names
    title: str  # an alias in blind marking, so a page shows this and never `page`
    score: float | None  # automatic, out of 100; None if missing or not graded
    total: float | None  # with the marks for the prose and the late penalty; None until marked
    flags: list[str]  # as in the gradebook, less those that start with `similar`
    tests: dict[str, float]  # points, by test
    verdicts: dict[str, str]  # by test
    report: str
    prose: Files  # by bare name
    diff: str  # unified, against the starter
    leads: list[Similar]
    diff_notes: Sequence[str] = ()  # what the diff leaves out
    other_labs: Sequence[str] = ()  # the files of the diff that hold only work for other labs

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(kind for flag in self.flags for kind in split_flag(flag)[0]))

    @property
    def status(self) -> str:
        return "graded" if self.score is not None else "missing" if "missing" in self.kinds else "not graded"

    @property
    def has_build_error(self) -> bool:
        return "build error" in self.verdicts.values()

    @property
    def ranked_leads(self) -> list[Similar]:
        return sorted(self.leads, key=lambda lead: -lead.strength)
