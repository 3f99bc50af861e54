"""Blind marking: the aliases that markers see, and the masking of names in what students wrote."""

import re
import secrets
import unicodedata
from collections.abc import Collection, Iterable

from ..files.text import to_text
from .names import ACCENT, canonical, spell
from .roster import Student

MASK = "[name]"
SHORTEST_ID, SHORTEST_NUMBER = 3, 5  # a shorter one is more likely a word of C, or a measurement
# Chinese, Japanese, Korean and Thai put no space after a name, so only these letters can continue one.
LETTERS = "A-Za-z\u00c0-\u052f"
# What a pasted session gives away, whoever it is: a home folder, an address or a prompt, and a Mac's name.
ANYONES = r"(?:(?<=/home/)|(?<=/Users/))[^/\s]+|(?<![\w.+-])(?:\w[\w.+-]*@\w[\w.-]*|\w+(?=-MacBook))"


def new_alias(taken: Collection[str]) -> str:
    """It tells nothing of a student's place in the roster."""
    while (alias := f"candidate-{secrets.randbelow(90_000) + 10_000}") in taken:
        pass
    return alias


def spellings(text: str) -> set[str]:
    apart = unicodedata.normalize("NFD", text)
    return {apart, *(unicodedata.normalize("NFC", each) for each in (text, re.sub(ACCENT, "", apart)))}


def patterns_for_id(id: str) -> set[str]:
    if id.isdigit():
        return {rf"(?<!\d)0*{id}(?!\d)"} if len(id) >= SHORTEST_NUMBER else set()
    return {f"(?i:{re.escape(form)})" for form in spellings(id) if len(id.encode()) >= SHORTEST_ID}


def patterns_for_name(name: str) -> set[str]:
    """The whole of it in any case and order, and its parts if they have a capital.

    Otherwise `page` and `long` would vanish from the code of those who are called so.
    """
    patterns, words = set(), spell(name)
    for turned in (words[index:] + words[:index] for index in range(len(words)) if len(words) > 1):
        patterns |= {"(?i:" + r"[\W_]{0,2}".join(map(re.escape, form.split())) + ")"
                     for form in spellings(" ".join(turned))}
    for word in (each for each in re.findall(r"[^\s,-]+", name) if len(each.rstrip(".").encode()) > 1):
        patterns |= {re.escape(form) for form in spellings(word) | spellings(word.capitalize())
                     if not form.islower()}
        patterns |= {f"(?<!_){re.escape(form)}(?!_)" for form in spellings(word.upper())}
    return {each.replace("'", "['’]") for each in patterns}


class Mask:
    """Hides these students' ids, addresses and names."""

    def __init__(self, students: Iterable[Student]) -> None:
        patterns = set[str]()
        for student in students:
            patterns.update(patterns_for_name(student.name),
                            *(patterns_for_id(canonical(each)) for each in student.usernames))
        names = "|".join(sorted(patterns, key=len, reverse=True)) or "(?!)"
        self.pattern = re.compile(rf"{ANYONES}|(?<![{LETTERS}])(?:{names})(?![{LETTERS}])")

    def __call__(self, text: str) -> str:
        return self.pattern.sub(MASK, text)

    def file(self, data: bytes) -> bytes:
        return self(to_text(data)).encode(errors="replace")
