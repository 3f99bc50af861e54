"""Turns the bytes of a file that a user brings into text."""

import encodings
import json

from ..host import find_module


def to_text(data: bytes) -> str:
    """It never fails, since a serial log may hold noise.

    chardet is asked only about what is not Unicode, because it takes UTF-8 that has just one or two accents
    for Latin-1. The json module tells UTF-8 from UTF-16, with or without a byte-order mark, for any text.
    """
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        guess = (find_module("chardet").detect(data)["encoding"] or "").lower()
    # For noise it names no encoding, or one that Python lacks. It takes some Windows-1252 for MacRoman.
    trusted = encodings.search_function(guess) and guess != "macroman"
    return data.decode(guess if trusted else "cp1252", errors="replace")
