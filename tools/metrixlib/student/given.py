"""Which files a student has changed or added. It goes by checksums, since a copy may lack git."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from ..files.text import to_text
from ..host import BUILD, TOP, WORK_FOLDERS
from ..source import checksums
from ..source.repository import Files

# `make handout` writes the first, and `make adopt` adds to the second, so a correction meets no conflict.
HANDED_OUT, ADOPTED = RECORDS = "labs/handout.sha256", "labs/adopted.sha256"
# What editors, tools and file managers leave behind.
LITTER = (".*", "*~", "#*#", "*.bak", "*.orig", "*.rej", "*:Zone.Identifier", "Thumbs.db", "desktop.ini",
          "__pycache__", "__MACOSX", "tags", "TAGS", "cscope.*", "compile_commands.json", "*.zip")


def is_litter(path: Path) -> bool:
    return path in (BUILD, TOP / "core", *WORK_FOLDERS) or any(fnmatch(path.name, each) for each in LITTER)


def own_files() -> Iterator[str]:
    """All that this tree holds, but for litter and what was built."""
    for folder, folders, files in os.walk(TOP):
        folders[:] = [name for name in folders if not is_litter(Path(folder, name))]
        paths = (Path(folder, name) for name in files)
        yield from (str(path.relative_to(TOP)) for path in paths if path.is_file() and not is_litter(path))


class Given:
    """The files as the instructor gave them. It knows of none in the instructor's own tree."""

    def __init__(self) -> None:
        records = (to_text((TOP / name).read_bytes()) for name in RECORDS if (TOP / name).is_file())
        self.rows = {row for text in records for row in checksums.rows(text)}
        self.names = {name for _, name in self.rows}

    def is_unchanged(self, name: str) -> bool:
        """Another encoding, or other spaces at the ends of lines, are an editor's doing and no change."""
        data = (TOP / name).read_bytes()
        if (checksums.digest(data), name) in self.rows:
            return True
        tidied = "\n".join(line.rstrip() for line in to_text(data).splitlines()).rstrip() + "\n"
        return (checksums.digest(tidied.encode(errors="replace")), name) in self.rows

    def changes(self) -> list[str]:
        names = (name for name in own_files() if name not in RECORDS) if self.names else ()
        return sorted(name for name in names if name not in self.names or not self.is_unchanged(name))


def record_adoption(files: Files) -> None:
    """Comes before these files are written. One that holds a change of the student's stays a changed one."""
    changed = Given().changes()
    with open(TOP / ADOPTED, "ab") as record:
        record.write(checksums.listing({name: data for name, data in files.items() if name not in changed}))
