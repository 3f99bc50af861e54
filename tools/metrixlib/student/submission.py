"""What is handed in: the kernel's sources, and whatever else the lab's rubric collects."""

import re
from collections.abc import Sequence

from ..labs import in_kernel

FORMAT = 1
MANIFEST = "submission.json"
SOURCE_SUFFIXES = (".c", ".h", ".asm", ".inc", ".def")

# Any other character would mean something to make or the shell.
PLAIN_NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)


def matches(name: str, pattern: str) -> bool:
    """As Path.glob would, for a file that is in an archive."""
    meanings = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    expression = "".join(meanings.get(part, part if re.fullmatch(r"\[[\w-]+\]", part) else re.escape(part))
                         for part in re.split(r"(\*\*/|\*|\?|\[[\w-]+\])", pattern))
    return bool(re.fullmatch(expression, name))


def is_collected(name: str, collects: Sequence[str]) -> bool:
    return in_kernel(name) and name.endswith(SOURCE_SUFFIXES) or any(matches(name, each) for each in collects)
