"""Removes the statements of a function that plainly do nothing, which would cut a copy into short runs."""

import re
from collections.abc import Sequence

from .statements import CONDITIONS, Statement

NEVER = {(verb, "(", value, ")") for verb in ("if", "while") for value in ("0", "false")}
# These match a statement's shape. The name of the variable is the last x of the group.
DECLARATION = re.compile(r"((?:(?:x|\*|struct|enum|const|static|volatile) )+x) [=;\[]")
CHANGE = re.compile(r"((?:\+ \+ |- - )?x) (?:;|\+ \+ ;|- - ;|(?:[-+*/%^|&] |< < |> > )?= )")
CALL = re.compile(r"x \(")
SIDE_EFFECT = re.compile(r"x \(|\+ \+|- -|[^=!<>] = [^=]")
NOTHING = ("{", "}", ";", "do", "( x ) x ;")
MOST_PASSES = 20


def subject(pattern: re.Pattern[str], statement: Statement) -> str:
    found = pattern.match(statement.shape)
    return statement.words[found[1].count(" ")] if found and not CALL.search(statement.shape) else ""


def is_head(statement: Statement) -> bool:
    return statement.words[0] in CONDITIONS and statement.words[-1] == ")"


def ends_of(statements: Sequence[Statement]) -> list[int]:
    """For each statement, the index after all that it governs."""
    ends, closers = list(range(1, len(statements) + 1)), list[int]()
    for at in reversed(range(len(statements))):
        if statements[at].shape == "}":
            closers.append(at + 1)
        elif statements[at].shape == "{" and closers:
            ends[at] = closers.pop()
        elif is_head(statements[at]) and at + 1 < len(statements):
            ends[at] = ends[at + 1]
    return ends


def without_dead_code(statements: Sequence[Statement]) -> list[Statement]:
    """What never runs goes, and so does what only changes local variables that nothing else reads."""
    ends, reached, skipped = ends_of(statements), [], 0
    for at, each in enumerate(statements):
        if each.words in NEVER:
            skipped = max(skipped, ends[at])
        if at >= skipped:
            reached.append(each)
    ends = ends_of(reached)
    declared = [subject(DECLARATION, each) for each in reached]
    subjects = [name or subject(CHANGE, each) for name, each in zip(declared, reached)]
    unread = set(declared) - {""}
    for _ in range(MOST_PASSES):
        live, next_live = list[Statement](), len(reached)
        for at, each in reversed(list(enumerate(reached))):
            if is_head(each) and next_live >= ends[at] > at + 1:
                effect = CALL if each.shape.startswith("for ( x x =") else SIDE_EFFECT
                is_idle = not effect.search(each.shape)
            else:
                is_idle = subjects[at] in unread or each.shape in NOTHING
            if not is_idle:
                live.append(each)
                next_live = at
        if not (read := unread.intersection(word for each in live for word in each.words)):
            return live[::-1]
        unread -= read
    return reached
