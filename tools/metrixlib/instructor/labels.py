"""What the name of a submission says, as Moodle, Canvas, Blackboard or a student wrote it."""

import re
import unicodedata
from dataclasses import dataclass

from .archives import ARCHIVE

MOODLE, CANVAS, BLACKBOARD = "Moodle", "Canvas", "Blackboard"

# What follows each of these is the name that the student gave the file.
PATTERNS = {
    MOODLE: re.compile(r"(?P<who>.*?)_(?P<number>\d+)_assignsubmission(?:_[a-z]+_?(?P<rest>.*))?.*"),
    BLACKBOARD: re.compile(r"(?P<who>.+?)_attempt_(?P<order>\d{4}(?:-\d\d){5})(?:_(?P<rest>.*)|\.txt)?"),
    # The first number is the user's, and the second the file's. They are not a lab's number or a date.
    # A team's name may have digits, and then the numbers must be too long to be counters.
    CANVAS: re.compile(r"(?P<who>\w+?(?=(?:_late)?_\d{3,}_\d{3,}_)|[^\d\s]+?(?<!lab))(?P<late>_late)?"
                       r"_(?!(?:19|20)\d\d_\d\d_\d\d(?!\d))"
                       r"(?P<number>\d+)_(?:(?P<order>\d+)_(?P<rest>.*)|(?:text|link)\.html)", re.IGNORECASE),
}
# While Canvas grades anonymously, it gives this code in the place of a name and a number.
CANVAS_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<who>anon_\w{5})_(?P<order>\d+)_(?P<rest>.*)")
ENTITY = re.compile("(amp|lt|gt);")  # what is left of &, < or > when Moodle names a team's folder
LAB = r"(?<![a-z])lab[ _-]?\d\d?(?!\d)"
# The lab, and the "(1)" that a browser gives a second copy.
NOISE = re.compile(rf"{LAB}|\(\d+\)", re.IGNORECASE)


@dataclass(frozen=True)
class Label:
    who: str  # the part that may name a student
    service: str = ""
    number: str = ""  # the service's own for that student
    order: int = 0  # greater for a later upload, if the service tells
    rest: str = ""
    late: bool = False  # by Canvas's own due date


def read_label(file: str) -> Label:
    name = ARCHIVE.sub("", unicodedata.normalize("NFC", file))
    for service, pattern in [(CANVAS, CANVAS_ANONYMOUS), *PATTERNS.items()]:
        if match := pattern.fullmatch(name):
            parts = match.groupdict("")
            return Label(ENTITY.sub(" ", parts["who"]), service, parts.get("number", ""),
                         int(parts.get("order", "").replace("-", "") or 0), parts["rest"],
                         bool(parts.get("late")))
    return Label(name)


def stem(file: str) -> str:
    """What names the student when there is no roster."""
    label = read_label(file)
    name = label.who if label.service == MOODLE else ARCHIVE.sub("", file)
    return NOISE.sub("", name).strip(" _-.") or re.sub(r"[\W_]", "", name.casefold()) or file
