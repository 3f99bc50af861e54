"""What `make submit` warns of: work that is missing, out of date, or about to be left behind."""

import re
from collections.abc import Iterator

from .. import labs
from ..files.text import to_text
from ..grading import rubric
from ..grading.rubric import Rubric
from ..host import BUILD, TOP, MetrixError
from ..report.reading import parse_tables
from ..source.repository import Files
from .given import Given
from .history import BEGUN_FILE
from .submission import CODE_NAME, PLAIN_NAME, code_name, is_collected, kernel_sources

ANSWERS, MEASUREMENT = "answers.md", "measurement.csv"
MOST_NAMED = 10
SAME_MOMENT_SECONDS = 2  # copying a tree dates its files in any order

# "## 2. Design", "# Question 2" or "**2) Design**"
HEADING = re.compile(r"^ *(#+ *|\*\*)(?:q(?:uestion)? *)?(\d+)\b(?!\.\d).*", re.IGNORECASE | re.MULTILINE)
FENCED = re.compile(r"^ *(```|~~~).*?^ *\1", re.DOTALL | re.MULTILINE)
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
PLACEHOLDER = re.compile(r"\W*(todo|tbd|fixme|x+)?\W*", re.IGNORECASE)


def sections(text: str) -> dict[int, str]:
    """What stands under each question's heading. A numbered heading of a lower level belongs to an answer."""
    text = FENCED.sub("code", COMMENT.sub("", "\n".join(text.splitlines())))
    headings: dict[int, re.Match[str]] = {}
    for heading in sorted(HEADING.finditer(text), key=lambda each: each[1].count("#") or 9):
        headings.setdefault(int(heading[2]), heading)
    ends = [*(heading.start() for heading in headings.values()), len(text)]
    return {number: text[heading.end():min(end for end in ends if end >= heading.end())]
            for number, heading in headings.items()}


def is_answered(section: str) -> bool:
    """By some words of its own, or by a table with no empty cell. Some tables are handed out half filled."""
    lines = [line.strip() for line in section.splitlines()]
    if any(not line.startswith("|") and not PLACEHOLDER.fullmatch(line) for line in lines):
        return True
    rows = [line for line in lines if line.startswith("|")][2:]
    return bool(rows) and all(cell.strip() for row in rows for cell in row[1:].removesuffix("|").split("|"))


def unanswered(lab: Rubric, name: str, data: bytes) -> Iterator[str]:
    found = sections(to_text(data))
    for number, question in enumerate(lab.questions, 1):
        if number not in found:
            yield f"{name} has no heading `## {number}.`, for question {number} ({question.name})"
        elif not is_answered(found[number]):
            yield f"question {number} ({question.name}) is not answered in {name}"


def how_to_measure(lab: Rubric, name: str) -> str:
    made = BUILD / f"measure/lab-{lab.lab}.csv"
    copy = f"`cp {made.relative_to(TOP)} {name}`"
    is_fresh = made.is_file() and code_name(kernel_sources()).encode() in made.read_bytes()
    return f"run {copy}" if is_fresh else f"run `make measure LAB={lab.lab}`, and then {copy}"


def fault_of_measurement(lab: Rubric, name: str, data: bytes) -> str:
    text, sources = to_text(data), kernel_sources()
    try:
        suites = {row.run.suite for run in parse_tables(text, name, None, []) for row in run.results}
    except MetrixError as error:
        return f"cannot be read ({error})"
    if f"lab{lab.lab}" not in suites:
        return f"holds no results of lab {lab.lab}"
    if measured := CODE_NAME.findall(text):
        is_stale = code_name(sources) not in measured
    else:
        last_change = max((TOP / source).stat().st_mtime for source in sources)
        is_stale = (TOP / name).stat().st_mtime + SAME_MOMENT_SECONDS < last_change
    return "was measured before your last change to the kernel" if is_stale else ""


def left_behind(lab: Rubric, files: Files, given: Given) -> Iterator[str]:
    """What another lab collects is handed in with that lab."""
    others = [each for number in rubric.labs() if number != lab.lab
              for each in rubric.load(number, private=False).collects if not labs.in_kernel(each)]
    names = [name for name in given.changes() if name not in (*files, BEGUN_FILE)
             and not is_collected(name, [*lab.collects, *others])]
    for name in names[:MOST_NAMED]:
        yield f"{name} is {'changed' if name in given.names else 'new'}, but will not be collected"
    if len(names) > MOST_NAMED:
        yield f"{len(names) - MOST_NAMED} more changed or new files will not be collected"


def warnings(lab: Rubric, files: Files) -> Iterator[str]:
    """`files` is what is handed in."""
    given = Given()
    for name in filter(PLAIN_NAME.fullmatch, lab.collects):
        if name.endswith(MEASUREMENT):
            if fault := fault_of_measurement(lab, name, files[name]) if name in files else "is missing":
                yield f"{name} {fault}; {how_to_measure(lab, name)}"
        elif name not in files:
            yield f"{name} is part of this lab, and you have none"
        elif name.endswith(ANSWERS):
            yield from unanswered(lab, name, files[name])
        elif given.is_unchanged(name):
            yield f"{name} is part of this lab, and is still as it was handed out"
    yield from left_behind(lab, files, given)
