"""Brings the build's changes into a tree that the user has changed too.

To tell the one from the other, the tree carries a list of what the build last gave it.
"""

import hashlib
import itertools
import json
import posixpath
import stat
from dataclasses import dataclass, field, replace

from ..files.sparse import Sparse
from ..tree import Node, Tree, add, regular, set_aside

SHIPPED_PATH = "/etc/.shipped"
SHIPPED_VERSION = 1
ACCOUNT_TABLES = ("/etc/passwd", "/etc/group")
MOST_MIXTURES = 4096


@dataclass
class Record:
    """Both are keyed by path."""

    files: dict[str, str] = field(default_factory=dict)  # fingerprints
    access: dict[str, list[int]] = field(default_factory=dict)


def fingerprint(node: Node) -> str:
    if isinstance(node.contents, Sparse):
        return "sparse"  # which no file of the build's is
    return hashlib.sha256(b"%d %d " % (node.kind, node.device) + node.contents).hexdigest()[:16]


def access_of(node: Node) -> list[int]:
    return [node.mode, node.uid, node.gid]


def last_shipped(files: Tree) -> Record:
    """Without the list, every file is the user's."""
    try:
        record = json.loads(files[SHIPPED_PATH].data)
        if record["version"] == SHIPPED_VERSION:
            return Record(dict(record["files"]), dict(record.get("access", {})))
    except (KeyError, TypeError, ValueError):
        pass
    return Record()


def merge_accounts(users: Node, built: Node, last: str) -> bytes:
    """The build's table, with the accounts that the user added or changed.

    Of the table that the build last gave we have only the fingerprint, `last`. But where just one side has
    changed a line the other still has it, so we look for the mixture that has that fingerprint.
    """
    yours, ours = ({line.partition(b":")[0]: line + b"\n" for line in node.data.splitlines()}
                   for node in (users, built))
    mixtures = itertools.product(*(sorted({line, yours.get(name, b"")}) for name, line in ours.items()))
    original = next((lines for lines in itertools.islice(mixtures, MOST_MIXTURES)
                     if fingerprint(regular(b"".join(lines))) == last), ())
    return b"".join((ours | {name: line for name, line in yours.items()
                             if name not in ours or ours[name] in original}).values())


def successor(path: str, old: Node, new: Node, before: Record) -> Node:
    """The build's new file, with any chmod or chown of the old one, and any changes to accounts."""
    if old.kind != new.kind or path not in before.files:
        return new
    if access_of(old) != before.access.get(path, access_of(new)):
        new = replace(new, mode=old.mode, uid=old.uid, gid=old.gid)
    if path in ACCOUNT_TABLES and fingerprint(old) != before.files[path]:
        new = replace(new, contents=merge_accounts(old, new, before.files[path]))
    return new


def update(files: Tree, built: Tree) -> dict[str, str]:
    """Applies what has changed in the build, and restores the build's files that are missing.

    Returns the old and the new name of each file of the user's that was in the way.
    """
    before, renamed = last_shipped(files), {}
    now = Record({path: fingerprint(node) for path, node in built.items()},
                 {path: access_of(node) for path, node in built.items()})
    for path in sorted(before.files.keys() - now.files.keys(), reverse=True):
        if path in files and fingerprint(files[path]) == before.files[path]:
            if files[path].kind != stat.S_IFDIR or all(posixpath.dirname(name) != path for name in files):
                del files[path]
    for path, node in sorted(built.items()):
        if old := files.get(path):
            present, last, new = fingerprint(old), before.files.get(path), now.files[path]
            # A directory that somebody else made cannot serve as a new user's home.
            anothers = last is None and node.uid not in (0, old.uid)
            if (present == new and not anothers) or (last == new and old.kind == node.kind):
                continue
            if present != last or old.kind == stat.S_IFDIR:
                renamed[path] = set_aside(files, path)
            node = successor(path, old, node, before)
        files[path] = node
    if now.files != before.files:
        record = {"version": SHIPPED_VERSION, **vars(now)}
        add(files, SHIPPED_PATH, regular(json.dumps(record, sort_keys=True).encode()))
    return renamed
