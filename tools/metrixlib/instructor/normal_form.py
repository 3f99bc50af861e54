"""Reduces added code to the tokens that a disguise does not change."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .additions import Piece
from .dead_code import without_dead_code
from .starters import Source
from .statements import QUALIFIERS, Statement

IGNORED = QUALIFIERS | {"{", "}", ";", "#"}
# At least so many statements in a row, and tokens, are the starter's if it has their like anywhere.
PASSAGE, PASSAGE_TOKENS = 4, 32
MOST_LINES = 12  # that are shown of one statement


class Token(NamedTuple):
    text: str
    file: str
    lines: range  # of its statement


class Normaliser:
    def __init__(self, given: Iterable[Source]) -> None:
        declarations = [each for source in given for each in source.declarations]
        self.routines = {each.name for each in declarations
                         if each.is_function or each.statements[0].words[0] == "#"}
        self.passages = {passage for each in declarations for _, passage in self.passages_of(each.statements)}

    def words(self, statement: Statement) -> list[str]:
        """A call of the starter's keeps its name, which the student did not choose."""
        words, found = statement.words, list[str]()
        for word, shape, following in zip(words, statement.shape.split(" "), (*words[1:], "")):
            if shape not in IGNORED:
                found.append(word if following == "(" and word in self.routines else shape)
        return found

    def passages_of(self, statements: Sequence[Statement]) -> Iterator[tuple[Sequence[int], Hashable]]:
        forms = [(at, words) for at, each in enumerate(statements) if (words := tuple(self.words(each)))]
        for order in (forms, forms[::-1]):  # so that one starts at the first, and one ends at the last
            for start in range(len(order)):
                size = 0
                for end, (_, words) in enumerate(order[start:start + PASSAGE_TOKENS], start + 1):
                    if (size := size + len(words)) >= PASSAGE_TOKENS and end - start >= PASSAGE:
                        places, passage = zip(*order[start:end])
                        yield places, passage
                        break

    def tokens(self, pieces: Sequence[Piece]) -> list[Token]:
        """Declarations are sorted by their tokens, so that their order and their files do not count."""
        groups = defaultdict[object, list[Statement]](list)
        files, bodies = {}, {}
        for piece in pieces:
            key = (piece.file, piece.place) if piece.place[1] else piece
            groups[key] += piece.statements
            files[key], bodies[key] = piece.file, piece.within.is_function
        found = []
        for key, group in groups.items():
            statements = without_dead_code(group) if bodies[key] else group
            given = {at for places, passage in self.passages_of(statements) if passage in self.passages
                     for at in places}
            found.append([Token(word, files[key], range(each.start, each.end)[:MOST_LINES])
                          for at, each in enumerate(statements) if at not in given
                          for word in self.words(each)])
        found.sort(key=lambda tokens: [token.text for token in tokens])
        return [token for tokens in found for token in tokens]
