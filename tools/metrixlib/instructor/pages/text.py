"""How the pages write figures, and text that may be too long or hold characters that cannot be seen."""

import re

LONGEST_LINE = 500
# Control characters, and those that reorder a line so that it shows other code than was compiled.
HIDDEN = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    return HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… [{len(text) - most:,} more characters]"


def code(line: str) -> str:
    return visible(clip(line, LONGEST_LINE))


def number(value: float | None) -> str:
    return "–" if value is None else f"{round(value, 2) + 0:,g}"


def percent(share: float) -> str:
    return f"{share:.0%}"
