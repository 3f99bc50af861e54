"""Splits C into statements and top-level declarations, so that code can be compared whatever its layout.

It is no parser. It must take code that does not compile, in time that is linear in its length.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

TOKEN = re.compile(r"""\w+|\\?\n|/\*.*?(?:\*/|\Z)|//[^\n]*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|->|\S""",
                   re.DOTALL)
KEYWORDS = frozenset("break case continue default do else enum for goto if return sizeof struct switch "
                     "typedef union while".split())
QUALIFIERS = frozenset("const extern inline register static volatile".split())
CONDITIONS = ("if", "for", "while", "switch")
CODE, DIRECTIVE, INCLUDES, COMMENT = range(4)


def is_name(word: str) -> bool:
    return word.isidentifier() and word not in KEYWORDS and word not in QUALIFIERS


class Shapes(dict[str, str]):
    """What is left of a token when names, numbers and the contents of strings do not count."""

    def __missing__(self, word: str) -> str:
        self[word] = shape = ('""' if word[0] in "\"'" else "x" if is_name(word) or word[0].isdigit()
                              else word if word.isascii() else "x")
        return shape


class Statement(NamedTuple):
    """A simple statement, the head of a compound one, a brace, a list item, a directive or a comment."""

    kind: int
    start: int  # its first line, counted from 0
    end: int  # the line after its last
    words: tuple[str, ...]
    shape: str
    remark: str = ""  # the comments within it

    @property
    def skeleton(self) -> tuple[str, ...]:
        """Its shape, and the functions and members that it names. Renaming a variable leaves this alone."""
        words = self.words
        return self.shape, *(word for before, word, after in zip(("", *words), words, (*words[1:], ""))
                             if after == "(" or before in (".", "->"))

    def renamed(self, names: Mapping[str, str]) -> "Statement":
        if names.keys().isdisjoint(self.words):
            return self
        return self._replace(words=tuple(names.get(word, word) for word in self.words))


def split(text: str) -> Iterator[Statement]:
    shapes, words, remark = Shapes(), list[str](), ""
    line = start = last = parentheses = 0

    def finish() -> Statement:
        nonlocal remark, parentheses
        kind = CODE if words[0] != "#" else INCLUDES if words[1:2] == ["include"] else DIRECTIVE
        shape = " ".join(map(shapes.__getitem__, words))
        done = Statement(kind, start, last + 1, tuple(words), shape, remark)
        words.clear()
        remark, parentheses = "", 0
        return done

    for word in TOKEN.findall(text):
        if word in ("\n", "\\\n"):
            if word == "\n" and words and words[0] == "#":
                yield finish()
            line += 1
        elif word.startswith(("/*", "//")):
            said, lines = re.sub(r"[\s*/\\]+", "", word), word.count("\n")
            if words:
                remark, last = remark + said, line + lines
            else:
                yield Statement(COMMENT, line, line + lines + 1, (), "", said)
            line += lines
        else:
            if words and words[0] != "#" and (word == "#" or word in "{}" and not parentheses):
                yield finish()
            if not words:
                start = line
            if word[0] == '"' and words and words[-1][0] == '"' and len(words[-1]) < 1000:
                words[-1] = words[-1][:-1] + word[1:]  # a formatter may have broken the string in two
            else:
                words.append(word)
            last = line = line + word.count("\n")
            if word in "()":
                parentheses = max(parentheses + (1 if word == "(" else -1), 0)
            if not parentheses and words[0] != "#" and (word in (";", ",", "{", "}", "else", "do")
                                                        or word == ")" and words[0] in CONDITIONS):
                yield finish()
    if words:
        yield finish()


def statements_of(text: str) -> Iterator[Statement]:
    """Adjacent comments are one, as are adjacent #include lines, since a formatter reflows and sorts them."""
    group: list[Statement] = []
    for each in (*split(text), None):
        if group and not (each and each.kind == group[0].kind):
            words = sorted("".join(member.words) for member in group if member.words)
            yield Statement(group[0].kind, group[0].start, group[-1].end, tuple(words), "",
                            "".join(member.remark for member in group))
            group = []
        if each and each.kind in (INCLUDES, COMMENT):
            group.append(each)
        elif each:
            yield each


def lines_of(text: str) -> Iterator[Statement]:
    """For a file that is not C, each line stands for a statement."""
    for number, line in enumerate(text.split("\n")):
        if words := tuple(re.findall(r"\w+|\S", line)):
            yield Statement(CODE, number, number + 1, words, " ".join(map(Shapes().__getitem__, words)))


@dataclass(eq=False)
class Declaration:
    """A function, type, variable or macro, at the top level of a file."""

    statements: list[Statement]

    @property
    def is_function(self) -> bool:
        return self.statements[0].words[-1] == ")" and len(self.statements) > 1

    @property
    def is_prototype(self) -> bool:
        words = self.statements[0].words
        return "extern" in words or words[-1] == ";" and "(" in words[2:] and words[1] != "(" and not (
            {"=", "typedef", "#", "["}.intersection(words[:words.index("(")]))

    @property
    def name(self) -> str:
        """Empty if it has none, as with an anonymous enum or the use of a macro."""
        words = self.statements[0].words
        if words[0] == "#":
            return words[2] if words[1:2] == ("define",) and len(words) > 2 else ""
        for word, following in zip(words[1:], (*words[2:], ";")):
            if words[1] != "(" and is_name(word) and following in "([=;," and word != "__attribute__":
                return word
        return ""


def declarations_of(statements: Sequence[Statement]) -> Iterator[Declaration]:
    """Without comments, #include lines, and whatever lies under `#if 0`."""
    gathered, depth, skipping = list[Statement](), 0, 0
    for each in statements:
        directive = each.words[1:3] if each.kind == DIRECTIVE else ()
        if skipping or directive == ("if", "0"):
            verb = "".join(directive[:1])
            skipping += verb.startswith("if") - (verb == "endif" or skipping == 1 and verb.startswith("el"))
        elif directive[:1] == ("define",):
            yield Declaration([each])
        elif each.kind == CODE:
            gathered.append(each)
            depth = max(depth + (each.shape == "{") - (each.shape == "}"), 0)
            if not depth and (each.words[-1] == ";" or each.shape == "}" and gathered[0].words[-1] == ")"):
                yield Declaration(gathered)
                gathered = []
    if gathered:
        yield Declaration(gathered)
