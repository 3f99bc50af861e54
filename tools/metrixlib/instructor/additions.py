"""Finds the code that a student added, and which of it is for the lab that is being marked.

A kernel holds the student's work on earlier labs too. Where the instructor's solutions put their code says
whose a piece probably is. The names that it defines and uses say the rest, so code that has been moved to
another file stays with its lab, and code that nothing uses is left out.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from .diffs import differences
from .starters import Source
from .statements import Declaration, Statement, is_name

Place = tuple[str, str]  # a file of the starter's, and the name of a declaration in it or ""
Pair = tuple[Source, Source]  # a file as it was given, and as it was handed in


@dataclass(eq=False)
class Piece:
    """A new declaration, or one new statement in a declaration of the starter's."""

    file: str
    place: Place
    statements: list[Statement]
    name: str = ""  # of a new declaration
    is_body: bool = False  # a function, or a part of one
    defines: set[str] = field(default_factory=set)
    needs: set["Piece"] = field(default_factory=set)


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
                    yield Piece(new.name, place, [statement], is_body=after.is_function)
    for each, (old, new) in strays.items():
        yield Piece(new.name, (old.name, ""), each.statements, each.name, each.is_function)


def mentions(piece: Piece) -> Iterator[tuple[str, str, str]]:
    """Each name, between the tokens on either side of it."""
    for each in piece.statements:
        for before, word, after in zip(("", *each.words), each.words, (*each.words[1:], ";")):
            if is_name(word):
                yield before, word, after


def link(pieces: Sequence[Piece], given_names: Set[str]) -> None:
    """Fills in what each piece needs. A member's name has a dot before it, to tell it from a variable's."""
    definers = defaultdict[str, list[Piece]](list)
    for piece in pieces:
        piece.defines = {piece.name} - {""}
        head = piece.statements[0].words
        if not piece.is_body and head[1:2] == ("(",):
            piece.defines.update(head[2:3])  # as COUNTER(name, ...) does
        elif not piece.is_body and head[0] != "#":
            for before, word, after in mentions(piece):
                if word not in given_names and after in ";,[=:)" and before not in ("=", "&", "."):
                    piece.defines |= {word, "." + word}
        for name in piece.defines:
            definers[name].append(piece)
    for piece in pieces:
        for name in {"." + word if before in (".", "->") else word for before, word, _ in mentions(piece)}:
            found = definers.get(name, [])[:8]
            # A name that the starter has too may be any local variable, unless it is called.
            if name in given_names and not any(each.is_body or each.file == piece.file for each in found):
                continue
            piece.needs.update([each for each in found if each.file == piece.file] or found)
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
