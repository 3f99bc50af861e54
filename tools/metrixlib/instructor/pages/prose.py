"""Splits a student's written files into blocks. Markdown is not rendered: `*p` and `<stdio.h>` must show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...files.text import to_text
from .text import visible

MOST_BYTES = 100_000
BLOCK = re.compile(r"(?P<code>^```.*\n(?:.*\n)*?(?:```.*\n|\Z))|(?P<heading>^#+ .*\n)"
                   r"|(?P<table>^\|.*\n\|[-:| ]+\n(?:\|.*\n)*)", re.MULTILINE)


class Block(NamedTuple):
    kind: str  # "text", "heading", "code" or "table"
    content: str | list[list[str]]  # a table's rows, the headings first


@dataclass
class Document:
    name: str
    blocks: list[Block]
    size: int


def markdown_table(text: str) -> Block:
    """If a cell holds a | of its own, the columns are in doubt, and the table is shown as it was typed."""
    headings, _, *body = ([cell.strip() for cell in line.rstrip().removesuffix("|").split("|")[1:]]
                          for line in text.rstrip().split("\n"))
    is_even = all(len(row) == len(headings) for row in body)
    return Block("table", [headings, *body]) if is_even else Block("code", text)


def markdown_blocks(text: str) -> Iterator[Block]:
    end = 0
    for match in BLOCK.finditer(text):
        yield Block("text", text[end:match.start()].strip("\n"))
        yield markdown_table(match[0]) if match["table"] else Block(str(match.lastgroup), match[0].rstrip())
        end = match.end()
    yield Block("text", text[end:].strip("\n"))


def read_document(name: str, data: bytes) -> Document:
    # A cut in the middle of a character would hide the file's encoding.
    shown = data if len(data) <= MOST_BYTES else data[:MOST_BYTES].rsplit(b"\n", 1)[0]
    text = visible(re.sub(r"\r\n?", "\n", to_text(shown))).rstrip()
    blocks = list(markdown_blocks(text + "\n")) if name.endswith(".md") else [Block("code", text)]
    return Document(name, [block for block in blocks if block.content], len(data))
