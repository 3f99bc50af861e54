"""Finds the code that a student added, and which of it is for the lab that is being marked.

A kernel holds the student's work on earlier labs too. Where the instructor's solutions put their code says
whose a piece probably is. The names that it defines and uses say the rest, so code that has been moved to
another file stays with its lab, and code that nothing uses is left out.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from .diffs import differences
from .starters import Source
from .statements import Declaration, Statement, is_name

Place = tuple[str, str]  # a file of the starter's, and the name of a declaration in it or ""
Pair = tuple[Source, Source]  # a file as it was given, and as it was handed in

DECLARATOR = re.compile(r"(?:[\w*(]+ )*?(\w+)(?: [;,\[=:)]|$)")
MOST_NAMESAKES = 8


@dataclass(eq=False)
class Piece:
    """A new declaration, or one new statement in a declaration of the starter's."""

    file: str
    place: Place
    within: Declaration
    statements: list[Statement]
    name: str = ""  # of a new declaration
    needs: set["Piece"] = field(default_factory=set)

    def defines(self, given_names: Set[str]) -> Iterator[str]:
        """A member's name has a dot before it, to tell it from a variable's."""
        head = self.within.statements[0].words
        if self.name:
            yield self.name
        if self.within.is_function or head[0] == "#" or "=" in head:
            return
        if head[1:2] == ("(",):
            yield from head[2:3]  # as COUNTER(name, ...) does
            return
        ends = (self.within.statements[0], self.within.statements[-1])
        for each in self.statements:
            is_member = "enum" not in head and each not in ends
            if (found := DECLARATOR.match(" ".join(each.words))) and found[1] not in given_names:
                yield "." * is_member + found[1]

    def uses(self) -> set[str]:
        return {"." * (before in (".", "->")) + word for each in self.statements
                for before, word in zip(("", *each.words), each.words) if is_name(word)}

    def is_visible_elsewhere(self, name: str) -> bool:
        head = self.within.statements[0].words
        return not self.file.endswith(".c") or name == self.name and not {"static", "#"}.intersection(head)


def shapes(declaration: Declaration) -> list[str]:
    return [each.shape for each in declaration.statements]


def new_statements(old: Declaration, new: Declaration) -> Iterator[Statement]:
    """One that differs from the starter's only in its names is not new."""
    before, after = shapes(old), shapes(new)
    if before == after:
        return
    for gone, come in differences(*([each.skeleton for each in side.statements] for side in (old, new))):
        for change in differences(before[gone.start:gone.stop], after[come.start:come.stop]):
            yield from (new.statements[come.start + index] for index in change.new)


def identity(declaration: Declaration) -> Hashable:
    return declaration.name or tuple(each.words for each in declaration.statements[:3])


def outline(declaration: Declaration) -> Hashable:
    """Its head, and its first statement that names a function or a member."""
    head, *rest = declaration.statements
    return head.shape, next((each.skeleton for each in rest if len(each.skeleton) > 1), None)


# The ways to recognise a declaration of the starter's, given the file that it was in, the surest first.
SIGNS: tuple[Callable[[str, Declaration], Hashable], ...] = (
    lambda file, each: (file, identity(each)),
    lambda file, each: identity(each),
    lambda file, each: (file if len(each.statements) < 4 else "", *shapes(each)),
    lambda file, each: (file, outline(each)))


def find_pieces(pairs: Sequence[Pair]) -> Iterator[Piece]:
    """The starter's declarations may have been renamed, reordered, or moved to other files."""
    missing = {each: old.name for old, _ in pairs for each in old.declarations}
    strays = {each: pair for pair in pairs for each in pair[1].declarations}
    for sign in SIGNS:
        given = defaultdict[Hashable, list[Declaration]](list)
        for before, home in reversed(missing.items()):
            given[sign(home, before)].append(before)
        for after, (old, new) in list(strays.items()):
            if found := given.get(sign(old.name, after)):
                before = found.pop()
                place = (missing.pop(before), before.name)
                del strays[after]
                for statement in new_statements(before, after):
                    yield Piece(new.name, place, after, [statement])
    for each, (old, new) in strays.items():
        yield Piece(new.name, (old.name, ""), each, each.statements, each.name)


def link(pieces: Sequence[Piece], given_names: Set[str]) -> None:
    """Fills in what each piece needs: the definitions of its names in its own file, or else in others."""
    definers = defaultdict[tuple[str, str], list[Piece]](list)
    for piece in pieces:
        for name in set(piece.defines(given_names)):
            definers[piece.file, name].append(piece)
            if piece.is_visible_elsewhere(name) and (name not in given_names or piece.within.is_function):
                definers["", name].append(piece)
    for piece in pieces:
        for name in piece.uses():
            found = definers.get((piece.file, name), definers.get(("", name), []))
            piece.needs.update(found[:MOST_NAMESAKES])
        piece.needs.discard(piece)


def with_needs(pieces: Iterable[Piece], barred: Set[Piece] = frozenset()) -> set[Piece]:
    found, pending = set[Piece](), list(pieces)
    while pending:
        if (piece := pending.pop()) not in found and piece not in barred:
            found.add(piece)
            pending += piece.needs
    return found


def of_lab(pieces: Sequence[Piece], lab: int, homes: Mapping[Place, Set[int]]) -> set[Piece]:
    """`homes` gives the labs whose solutions change each place. What no other lab can claim is this one's."""
    home = {each: homes.get(each.place, homes.get((each.place[0], ""), frozenset())) for each in pieces}
    ours = with_needs(each for each in pieces if home[each] == {lab})
    ours = with_needs([*ours, *(each for each in pieces if each.needs & ours)])
    others = with_needs((each for each in pieces if home[each] and lab not in home[each]), barred=ours)
    return ours | with_needs((each for each in pieces if not each.needs & others), barred=others)


def in_use(pieces: Sequence[Piece], given_names: Set[str]) -> set[Piece]:
    """The starter's code may use a name that it does not define, and a macro spells the system calls'."""
    return with_needs(each for each in pieces
                      if not each.name or each.name in given_names or each.name.startswith("sys_"))
