"""What the pages are told about one student or team."""

import re
from dataclasses import dataclass

from ...source.repository import Files

# The flags that have no colon between their kind and their details.
PHRASES = re.compile(r"same files|left out|packed for lab \d+")


@dataclass
class Similar:
    title: str  # of the other work
    share: float  # from 0 to 1
    file: str  # the side-by-side page, from the top of the output folder


def kinds_of(flag: str) -> list[str]:
    """One flag may list several accidents, as in `panic, hang`."""
    phrase = PHRASES.match(flag)
    return [phrase[0]] if phrase else flag.partition(":")[0].split(", ")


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

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(kind for flag in self.flags for kind in kinds_of(flag)))

    @property
    def status(self) -> str:
        return "graded" if self.score is not None else "missing" if "missing" in self.kinds else "not graded"

    @property
    def has_build_error(self) -> bool:
        return "build error" in self.verdicts.values()

    @property
    def ranked_leads(self) -> list[Similar]:
        return sorted(self.leads, key=lambda lead: -lead.share)
