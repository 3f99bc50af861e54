"""A three-way merge that lets two labs stand side by side.

git gives up when two changes so much as touch. But labs touch all the time: each adds an #include under the
last one, or a field at the end of a structure. So what git calls a conflict gets a second look here, and is
one only if both sides changed the same line.
"""

import difflib
import re
import subprocess
from collections.abc import Mapping

from ..host import find_program, temporary_folder
from ..source.repository import Files, is_text

Edit = tuple[int, int, bytes]  # the lines from one index up to another, and what replaces them

CONFLICT = re.compile(rb"^<{7} yours\n(.*?)^\|{7} before\n(.*?)^={7}\n(.*?)^>{7} incoming\n",
                      re.DOTALL | re.MULTILINE)


def edits(base: list[bytes], text: bytes) -> list[Edit]:
    lines = text.splitlines(keepends=True)
    changes = difflib.SequenceMatcher(None, base, lines, autojunk=False).get_opcodes()
    return [(start, end, b"".join(lines[first:last])) for kind, start, end, first, last in changes
            if kind != "equal"]


def interleave(conflict: re.Match[bytes]) -> bytes:
    """Makes both sides' edits, the student's first where they meet; or leaves the conflict as it is."""
    base = conflict[2].splitlines(keepends=True)
    merged, reached = b"", 0
    both = dict.fromkeys(edits(base, conflict[1]) + edits(base, conflict[3]))
    for start, end, text in sorted(both, key=lambda edit: edit[:2]):
        if start < reached:
            return conflict[0]
        merged += b"".join(base[reached:start]) + text
        reached = end
    return merged + b"".join(base[reached:])


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """Also tells whether the merge is clean. If not, the text has git's conflict markers."""
    sides = {"yours": ours, "before": base, "incoming": theirs}
    with temporary_folder() as folder:
        for name, text in sides.items():
            (folder / name).write_bytes(text)
        done = subprocess.run([find_program("git"), "merge-file", "--stdout", "--diff3", *sides], cwd=folder,
                              capture_output=True)
    if done.stderr:
        return ours, False
    # With no common text to anchor them, two versions of a file are rivals, not neighbours.
    merged = CONFLICT.sub(interleave, done.stdout) if base else done.stdout
    return merged, not CONFLICT.search(merged)


def merge(base: Mapping[str, bytes], ours: Files, theirs: Mapping[str, bytes]) -> tuple[Files, set[str]]:
    """Makes to `ours` the changes that lead from `base` to `theirs`. Also names the files that conflict."""
    merged, conflicts = dict(ours), set()
    for name in base.keys() | theirs.keys():
        old, mine, new = base.get(name), ours.get(name), theirs.get(name)
        if new in (old, mine):
            continue
        if mine == old and new is None:
            del merged[name]
        elif mine == old and new is not None:
            merged[name] = new
        elif mine is None or new is None or not is_text(mine + new):
            merged[name] = mine or new or b""
            conflicts.add(name)
        else:
            merged[name], clean = merge_text(old or b"", mine, new)
            if not clean:
                conflicts.add(name)
    return merged, conflicts
