"""When two spellings are of one name or id, and how to write one in a file's name or on a terminal."""

import itertools
import re
import unicodedata
from collections.abc import Container

from ..files import sheets

Words = tuple[str, ...]

# The accents of Latin, Greek and Cyrillic, which people often leave out. Other scripts' marks are letters.
ACCENT = "[\u0300-\u036f]"
LETTER = re.compile(f".({ACCENT}*)")
LONGEST_FILE_NAME = 60  # characters, of up to four bytes


def spell(text: str) -> Words:
    """The words, in lower case, with each accent as a character of its own."""
    folded = unicodedata.normalize("NFKD", text.casefold()).lower()
    return tuple("".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in folded).split())


def canonical(text: str) -> str:
    """Two ids are one if this is. A spreadsheet drops a number's leading zeros, and may give it a point."""
    return re.sub(r"^0*(\d+)(?:[.,]0+)?$", r"\1", unicodedata.normalize("NFC", text.casefold()))


def letters(*words: str) -> str:
    """What all spellings of a name have in common. Different names may have it in common too."""
    return canonical(re.sub(ACCENT, "", "".join(words)))


def breaks(words: Words) -> set[int]:
    return set(itertools.accumulate(len(re.sub(ACCENT, "", word)) for word in words[:-1]))


def fits(written: Words, listed: Words) -> bool:
    """`zoemuller` fits `Zoë Müller`. But `anna-lee` does not fit `Ann Alee`, nor `Hưng` `Hùng`."""
    if letters(*written) != letters(*listed):
        return False
    accents = zip(LETTER.findall("".join(written)), LETTER.findall("".join(listed)))
    if any(ours and theirs and ours != theirs for ours, theirs in accents):
        return False
    return breaks(written) <= breaks(listed) or len(listed) > 1 and breaks(listed) <= breaks(written)


def file_name(text: str, taken: Container[str]) -> str:
    """In the text's own script. Latin letters lose their accents, unless those tell it from another name."""
    plain, exact = ("-".join(sheets.words(text)), unicodedata.normalize("NFC", "-".join(spell(text))))
    exact = re.sub(r"σ(?=-|$)", "ς", exact)  # folding the case loses Greek's final form
    first, second = (each[:LONGEST_FILE_NAME] or "_" for each in (plain if plain.isascii() else exact, exact))
    names = itertools.chain([first, second], (f"{first}_{count}" for count in itertools.count(2)))
    return next(each for each in names if each not in taken)


def legible(text: str) -> str:
    """Any script is shown, but nothing that could steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
