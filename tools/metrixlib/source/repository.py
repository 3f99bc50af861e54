"""A git repository, and its files as a dictionary from path to contents."""

import io
import os
import stat
import subprocess
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..host import MetrixError, find_program, make_runnable, replace_file

Files = dict[str, bytes]

HANDOUT_SUBJECT = "Hand out Metrix"
IDENTITY = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER")
            for field, value in (("NAME", "Metrix"), ("EMAIL", "metrix@localhost"))}


def is_text(data: bytes) -> bool:
    return b"\0" not in data


def unix_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n") if is_text(data) else data


def write_files(top: Path, files: Mapping[str, bytes], replacing: Mapping[str, bytes] | None = None) -> None:
    """Turns a tree that holds `replacing` into one that holds `files`. Scripts are made executable."""
    old = replacing or {}
    for name in old.keys() - files.keys():
        (top / name).unlink(missing_ok=True)
    for name, data in files.items():
        if old.get(name) != data:
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(data)
            if data.startswith(b"#!"):
                make_runnable(top / name)


def refuse_to_lose(top: Path, files: Mapping[str, bytes], committed: Mapping[str, bytes]) -> None:
    """Before write_files() in a repository: stops if that would destroy something that no commit holds.

    `git status` does not show a file that is ignored, or marked as unchanged.
    """
    for name in sorted(files.keys() | committed.keys()):
        path, known = top / name, (files.get(name), committed.get(name))
        if known[0] == known[1] or not os.path.lexists(path):
            continue
        if path.is_symlink() or not path.is_file() or unix_lines(path.read_bytes()) not in known:
            raise MetrixError(f"{path} would be replaced, and no commit holds it as it is; "
                              "move it elsewhere, and run this again")


def mode_for_copy(top: Path, names: Iterable[str]) -> int:
    """A mode that lets the group or others read a copy of these files only if they can read every one."""
    mode = 0o666
    for path in {part for name in names for part in (top / name, *(top / name).parents)}:
        if top in path.parents and path.exists():
            allowed = path.stat().st_mode << (2 if path.is_dir() else 0)  # a folder's x stands for r
            mode &= 0o666 if allowed & stat.S_IRGRP else 0o606
            mode &= 0o666 if allowed & stat.S_IROTH else 0o660
    return mode


def zip_bytes(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if data.startswith(b"#!") else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def write_zip(path: Path, files: Mapping[str, bytes], mode: int = 0o666) -> None:
    replace_file(path, zip_bytes(files), mode)


@dataclass
class Repository:
    top: Path

    @property
    def exists(self) -> bool:
        return (self.top / ".git").exists()

    def run(self, *arguments: str, identity: bool = False) -> "subprocess.CompletedProcess[bytes]":
        # A git hook that runs us sets these to name its own repository.
        inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        environment = {name: value for name, value in os.environ.items() if name not in inherited}
        return subprocess.run([find_program("git"), *arguments], cwd=self.top, stdin=subprocess.DEVNULL,
                              capture_output=True, env=environment | (IDENTITY if identity else {}))

    def succeeds(self, *arguments: str) -> bool:
        return self.run(*arguments).returncode == 0

    def output(self, *arguments: str, identity: bool = False) -> bytes:
        done = self.run(*arguments, identity=identity)
        if done.returncode != 0:
            raise MetrixError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def git(self, *arguments: str) -> str:
        return self.output(*arguments).decode(errors="replace").strip()

    def names(self, *options: str) -> list[str]:
        """What `git ls-files` lists, less any that have been deleted."""
        names = map(os.fsdecode, self.output("ls-files", "-z", *options).split(b"\0"))
        return [name for name in names if (self.top / name).is_file()]

    def files_at(self, commit: str) -> Files:
        with tarfile.open(fileobj=io.BytesIO(self.output("archive", "--format=tar", commit))) as archive:
            return {member.name: unix_lines(file.read()) for member in archive
                    if member.isfile() and (file := archive.extractfile(member))}

    def is_dirty(self) -> bool:
        return bool(self.git("status", "--porcelain", "--untracked-files=normal"))

    def commit_all(self, message: str, anonymous: bool = False) -> None:
        """Commits in the user's name, if git knows it."""
        self.git("add", "--all")
        self.output("commit", "--quiet", "--no-verify", "--no-gpg-sign", "--allow-empty", "-m", message,
                    identity=anonymous or not self.succeeds("var", "GIT_COMMITTER_IDENT"))
