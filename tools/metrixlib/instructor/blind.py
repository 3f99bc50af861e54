"""Blind marking: the aliases that markers see, and the masking of names in what students wrote."""

import re
import secrets
import unicodedata
from collections.abc import Collection, Iterable

from ..files.text import to_text
from .names import ACCENT, letters, spell
from .roster import Student

MASK = "[name]"
SHORTEST_ID, SHORTEST_NUMBER = 3, 5  # a shorter one is more likely a word of C, or a measurement
# Chinese, Japanese, Korean and Thai put no space after a name, so only these letters can continue one.
WORD_PART = "0-9A-Za-z\u00c0-\u052f"


def new_alias(taken: Collection[str]) -> str:
    """It tells nothing of a student's place in the roster."""
    while (alias := f"candidate-{secrets.randbelow(90_000) + 10_000}") in taken:
        pass
    return alias


def spellings(text: str) -> set[str]:
    apart = unicodedata.normalize("NFD", text)
    return {apart, *(unicodedata.normalize("NFC", each) for each in (text, re.sub(ACCENT, "", apart)))}


class Mask:
    """Hides these students' ids, addresses and names.

    A part of a name by itself is hidden only if it has a capital, or `page` and `long` would vanish from the
    code of those who are called so.
    """

    def __init__(self, students: Iterable[Student]) -> None:
        any_case, capitalised = set(), set()
        for student in students:
            any_case |= {re.escape(form) for each in student.usernames for form in spellings(each)
                         if len(each.encode()) >= (SHORTEST_NUMBER if each.isdigit() else SHORTEST_ID)}
            name = [unicodedata.normalize("NFC", word) for word in spell(student.name)]
            for turned in (name[index:] + name[:index] for index in range(len(name) * (len(name) > 1))):
                any_case |= {r"[\W_]{0,2}".join(map(re.escape, words))
                             for words in (turned, list(map(letters, turned)))}
            capitalised |= {re.escape(form) for word in re.findall(r"[^\s,-]+", student.name)
                            for form in spellings(word.capitalize()) | spellings(word)
                            if len(word.rstrip(".").encode()) > 1 and not form.islower()}
        choices = [*(f"(?i:{each})" for each in sorted(any_case, key=len, reverse=True)),
                   *sorted(capitalised, key=len, reverse=True)]
        self.pattern = re.compile(rf"(?<![{WORD_PART}])(?:{'|'.join(choices) or '(?!)'})(?![{WORD_PART}])")

    def __call__(self, text: str) -> str:
        return self.pattern.sub(MASK, text)

    def file(self, data: bytes) -> bytes:
        return self(to_text(data)).encode(errors="replace")
