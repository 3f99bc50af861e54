"""SHA256SUMS, as `sha256sum -c` reads it. In a source archive it also does what git does in a checkout."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

NAME = "SHA256SUMS"
DIRTY = "-dirty"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def listing(files: Mapping[str, bytes], commit: str = "") -> bytes:
    lines = [f"{digest(data)}  {name}\n" for name, data in sorted(files.items())]
    return "".join([f"# commit {commit}\n" if commit else "", *lines]).encode()


def rows(text: str) -> list[tuple[str, str]]:
    """Each digest of a listing, with its file's name."""
    return re.findall(r"^([0-9a-f]{64})  (.+?)\r?$", text, re.MULTILINE)


@dataclass(frozen=True)
class Unpacked:
    """A tree that came from a source archive."""

    top: Path
    digests: dict[str, str]
    packed_commit: str

    @staticmethod
    def at(top: Path) -> "Unpacked | None":
        if not (top / NAME).is_file():
            return None
        text = (top / NAME).read_text(encoding="utf-8", errors="replace")
        commit = re.match(rf"# commit ([0-9a-f]+({DIRTY})?)$", text, re.MULTILINE)
        return Unpacked(top, {name: each for each, name in rows(text)}, commit[1] if commit else "")

    def names(self) -> list[str]:
        """What the archive held, less any that have been deleted."""
        return [name for name in self.digests if (self.top / name).is_file()]

    def commit(self) -> str:
        """As `git describe --dirty` would say it."""
        edited = self.digests != {name: digest((self.top / name).read_bytes()) for name in self.names()}
        if edited and self.packed_commit:
            return self.packed_commit.removesuffix(DIRTY) + DIRTY
        return self.packed_commit
