"""A filesystem's contents in memory, and copying between that and the host's files.

Owners, devices and hard links live here because a host folder cannot hold them without root.
"""

import contextlib
import functools
import os
import posixpath
import stat
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from .files import elf, sparse
from .files.sparse import Contents, Sparse
from .host import EPOCH, MEGABYTE, MetrixError, make_private, make_runnable, same_file

RUNNABLE = (elf.MAGIC, b"#!")  # how a program and a script begin
LARGEST_FILLED = 1024 * MEGABYTE  # a file with holes can claim terabytes


@dataclass(eq=False)
class Node:
    """An inode. The same object under two paths is a hard link."""

    mode: int
    contents: Contents = b""  # a file's, or a symbolic link's target
    uid: int = 0
    gid: int = 0
    mtime: int = EPOCH
    device: int = 0  # major << 8 | minor
    # atime, mtime and ctime, each in seconds and nanoseconds; None if all three are just `mtime`
    times: tuple[int, ...] | None = None

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def data(self) -> bytes:
        """The contents, with any holes filled."""
        if isinstance(self.contents, Sparse) and self.contents.size > LARGEST_FILLED:
            raise MetrixError(f"a file is larger than {LARGEST_FILLED // MEGABYTE} MB, too large to read")
        return sparse.filled(self.contents)


# Keyed by absolute path. The root is "/", and every path's parent is present.
Tree = dict[str, Node]


def directory(permissions: int = 0o755) -> Node:
    return Node(stat.S_IFDIR | permissions)


def regular(data: Contents, permissions: int = 0o644) -> Node:
    return Node(stat.S_IFREG | permissions, data)


def normalize(path: str) -> str:
    """A guest path in the form that a Tree uses. Commands start in /, so a relative path does too."""
    return posixpath.normpath("/" + path.lstrip("/"))


def add(tree: Tree, path: str, node: Node) -> None:
    """Adds or replaces a file, and makes the directories above it. An existing directory stays as it is."""
    old = tree.get(path)
    if old and stat.S_IFDIR in (old.kind, node.kind):
        if old.kind != node.kind:
            raise MetrixError(f"{path} is {'' if old.kind == stat.S_IFDIR else 'not '}a directory in Metrix")
        return
    if path != "/":
        add(tree, posixpath.dirname(path), directory())
    tree[path] = node


def set_aside(tree: Tree, path: str) -> str:
    """Renames a file or directory that is in the way of another, and returns its new name."""
    spare = path + ".old"
    while spare in tree:
        spare += ".old"
    below = [name for name in tree if name.startswith(path + "/")] if tree[path].kind == stat.S_IFDIR else []
    for name in [path, *below]:
        tree[spare + name[len(path):]] = tree.pop(name)
    return spare


def spare_edited(before: Tree, after: Tree) -> dict[str, str]:
    """Gives a new name in `after` to each file that the guest wrote and that has just been replaced."""
    renamed = {}
    for path, old in before.items():
        new = after[path]
        # Whatever comes from the host is dated EPOCH.
        if old.mtime != EPOCH and old.contents != new.contents:
            after[path] = old
            renamed[path] = set_aside(after, path)
            after[path] = new
    return renamed


def differences(one: Tree, other: Tree) -> Iterator[str]:
    """The paths that only one tree has, or that differ in any way, even in what they are a hard link to."""
    first_names: dict[tuple[int, Node], str] = {}
    for path in sorted(one.keys() | other.keys()):
        if path not in one or path not in other or vars(one[path]) != vars(other[path]):
            yield path
        elif first_names.setdefault((0, one[path]), path) != first_names.setdefault((1, other[path]), path):
            yield path


def is_private(mode: int) -> bool:
    """Whether other users are kept from reading it. A group means nothing on another system."""
    needed = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
    return mode & needed != needed


def put(tree: Tree, source: Path, target: str, built: bool = False) -> None:
    """Copies a host file or folder to the guest path `target`.

    A file goes inside a target that is a directory; a folder's contents are merged into it. With a
    final slash, either goes inside. So that runs repeat, all that we take from the host's permissions is
    whether a file is private and whether it can be run. A shared folder may have no run bits, so a program
    or a script always gets one. What we have `built` is never private or sparse, whatever the host made it.
    """
    path = normalize(target)
    if target.endswith("/") or (path in tree and tree[path].kind == stat.S_IFDIR and not source.is_dir()):
        path = normalize(posixpath.join(path, os.path.basename(os.path.abspath(source))))
    linked: dict[tuple[int, int], Node] = {}
    pending = [(source, source.stat(), path, False)]
    while pending:
        file, status, path, exposed = pending.pop()
        private = exposed or (is_private(status.st_mode) and not built)
        allowed = 0o700 if private else 0o755
        if stat.S_ISDIR(status.st_mode):
            add(tree, path, directory(allowed))
            # Merged into a public directory, the files of a private folder have to guard themselves.
            exposed = private and not is_private(tree[path].mode)
            pending += [(child, child.lstat(), posixpath.join(path, child.name), exposed)
                        for child in file.iterdir()]
        elif stat.S_ISLNK(status.st_mode):
            add(tree, path, Node(stat.S_IFLNK | 0o777, os.fsencode(os.readlink(file))))
        elif stat.S_ISREG(status.st_mode):
            if not (node := linked.get((status.st_dev, status.st_ino))):
                with open(file, "rb") as opened:
                    start = os.pread(opened.fileno(), len(RUNNABLE[0]), 0)
                    runs = status.st_mode & stat.S_IXUSR or start.startswith(RUNNABLE)
                    node = regular(opened.read() if built else sparse.read(opened), 0o755 if runs else 0o644)
            node.mode &= stat.S_IFREG | allowed
            if status.st_nlink > 1:
                linked[status.st_dev, status.st_ino] = node
            add(tree, path, node)
        else:
            raise MetrixError(f"{file} is not a file, a folder or a symbolic link")


def write_host_file(file: Path, node: Node, private: bool) -> None:
    if file.is_file() and file.stat().st_size:
        # A trial beside it, so that a disk that is too full fails before the old contents are gone.
        with contextlib.suppress(PermissionError), tempfile.TemporaryFile(dir=file.resolve().parent) as trial:
            sparse.write(trial, node.contents)
    with open(file, "wb", opener=functools.partial(os.open, mode=0o600 if private else 0o666)) as out:
        if file.is_file() and node.mode & ~file.stat().st_mode & stat.S_IXUSR:
            make_runnable(file)
        if file.is_file() and private and file.stat().st_mode & stat.S_IRWXO:
            make_private(file)
        sparse.write(out, node.contents)


def get(tree: Tree, source: str, target: str, spared: Collection[Path] = ()) -> None:
    """Copies the guest path `source`, the top of `tree`, to the host by the rules of put().

    It refuses to write to any file of `spared`.
    """
    top = Path(target)
    if target.endswith("/") or (top.is_dir() and tree[source].kind != stat.S_IFDIR):
        top /= posixpath.basename(source)
    top.parent.mkdir(parents=True, exist_ok=True)
    exposed: set[str] = set()  # private directories that are merged into public folders
    for path, node in sorted(tree.items()):
        file = top / posixpath.relpath(path, source)
        private = is_private(node.mode) or posixpath.dirname(path) in exposed
        # A link left by an earlier copy was the guest's choice, and must not steer this one.
        if file != Path(target) and file.is_symlink():
            file.unlink()
        if any(same_file(file, other) for other in spared):
            raise MetrixError(f"{file} is in use by this run, so {path} was not copied over it")
        if node.kind == stat.S_IFDIR:
            file.mkdir(0o700 if private else 0o777, exist_ok=True)
            if private and not is_private(file.stat().st_mode):
                exposed.add(path)
        elif node.kind == stat.S_IFREG:
            write_host_file(file, node, private)
        elif node.kind == stat.S_IFLNK:
            file.symlink_to(os.fsdecode(node.data))
        elif path == source:
            raise MetrixError(f"{source} is a device or a FIFO, and has no contents to copy")
