"""A unified diff that shows no change of layout. Statements are compared, and their lines are shown."""

import difflib
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from .starters import Source

CONTEXT = 3
LONG = 1000  # statements or lines


class Change(NamedTuple):
    old: range
    new: range


def matcher(old: Sequence[Hashable], new: Sequence[Hashable]) -> "difflib.SequenceMatcher[Hashable]":
    """Passing over common items makes a worse diff, but without that a long file could take minutes."""
    return difflib.SequenceMatcher(None, old, new, autojunk=len(new) > LONG)


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    if old == new:
        return []
    opcodes = matcher(old, new).get_opcodes()
    return [Change(range(a, b), range(c, d)) for verb, a, b, c, d in opcodes if verb != "equal"]


def changed_lines(old: Source, new: Source) -> Iterator[Change]:
    keys = [[(each.words, each.remark) for each in source.statements] for source in (old, new)]
    same = matcher(keys[0], keys[1]).get_matching_blocks()
    # Between two stretches that are the same lies a change. It takes in any statement that shares its lines.
    sides, done, after = (old.statements, new.statements), (0, 0), (0, 0)

    def is_line_break(*places: int) -> bool:
        return all(not 0 < at < len(side) or side[at - 1].end <= side[at].start
                   for at, side in zip(places, sides))

    for a, b, size in same:
        breaks = [step for step in range(size + 1) if is_line_break(a + step, b + step)]
        if size and len(breaks) < 2:
            continue
        if (a + breaks[0], b + breaks[0]) != after:
            ends = ((sides[0][a + breaks[0]].start, sides[1][b + breaks[0]].start) if size
                    else (len(old.lines), len(new.lines)))
            removed, added = old.lines[done[0]:ends[0]], new.lines[done[1]:ends[1]]
            for each in differences([line.strip() for line in removed], [line.strip() for line in added]):
                yield Change(*(range(at + lines.start, at + lines.stop) for at, lines in zip(done, each)))
        if size:
            after = (a + breaks[-1], b + breaks[-1])
            done = (sides[0][after[0] - 1].end, sides[1][after[1] - 1].end)


def unified_diff(old: Source, new: Source) -> str:
    """The context is the new file's."""
    hunks: list[list[Change]] = []
    for change in changed_lines(old, new):
        if not hunks or change.new.start - hunks[-1][-1].new.stop > 2 * CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    lines = [f"--- a/{old.name}" if old.data else "--- /dev/null",
             f"+++ b/{new.name}" if new.data else "+++ /dev/null"]
    for hunk in hunks:
        start = at = max(hunk[0].new.start - CONTEXT, 0)
        body = []
        for change in hunk:
            body += [" " + line for line in new.lines[at:change.new.start]]
            body += ["-" + old.lines[number] for number in change.old]
            body += ["+" + new.lines[number] for number in change.new]
            at = change.new.stop
        body += [" " + line for line in new.lines[at:at + CONTEXT]]
        old_start = max(hunk[0].old.start - (hunk[0].new.start - start), 0)
        removed, added = (sum(line[0] != other for line in body) for other in "+-")
        lines += [f"@@ -{old_start + bool(removed)},{removed} +{start + bool(added)},{added} @@", *body]
    return "".join(line + "\n" for line in lines) if hunks else ""
