"""The files that came with a kernel, and which of them its score depends on."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Measured:
    """What the deduction `measurement` found. Any saved measurement can be judged against it."""

    path: str  # of the saved one
    words: str
    output: str  # of `measure -r WORDS`


@dataclass
class Submitted:
    top: Path
    is_reusable: bool = False  # the results are also to serve others who handed in the same code
    asked_for: set[str] = field(default_factory=set)  # by the checks, whether or not the files are there
    measured: Measured | None = None

    def __truediv__(self, name: str) -> Path:
        self.asked_for.add(os.path.normpath(name))
        return self.top / name

    @property
    def read(self) -> list[str]:
        return sorted(self.asked_for | ({self.measured.path} if self.measured else set()))
