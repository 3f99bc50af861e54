"""Reads a submission, however it was packed. Nothing is extracted: the wanted files are read into memory."""

import contextlib
import io
import json
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from ..host import MEGABYTE, MetrixError
from ..labs import KERNEL_FOLDERS
from ..repository import Files, unix_lines
from ..student.submission import MANIFEST, PLAIN_NAME, is_collected

ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
LITTER = {"__MACOSX", ".DS_Store", ".git", ".metrix", "Thumbs.db", "desktop.ini"}
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError,
          RuntimeError)

MOST_ENTRIES = 50_000
MOST_UNPACKED = 2048 * MEGABYTE  # of a tar, all of which must be read to be listed
LARGEST_INNER_ARCHIVE = 128 * MEGABYTE
DEEPEST_NESTING = 2
MOST_FILES, LARGEST_FILE, LARGEST_TOTAL = 2000, 4 * MEGABYTE, 32 * MEGABYTE

# Each file's name, and how to open it; None for a link or a device.
Listing = dict[str, Callable[[], IO[bytes] | None] | None]


@dataclass
class Submission:
    files: Files = field(default_factory=dict)
    lab: int | None = None  # for which `make submit` packed it
    notes: list[str] = field(default_factory=list)


def is_litter(name: str) -> bool:
    return any(part in LITTER or part.startswith("._") for part in name.split("/"))


def list_folder(top: Path) -> Listing:
    listing: Listing = {}
    for parent, folders, names in os.walk(top):
        skipped = LITTER | ({"build"} if "kern" in folders else set())
        folders[:] = [name for name in folders if name not in skipped]
        for path in (Path(parent, name) for name in names):
            regular = stat.S_ISREG(path.lstat().st_mode)
            listing[str(path.relative_to(top))] = partial(io.FileIO, path) if regular else None
        if len(listing) > MOST_ENTRIES:
            break
    return listing


@contextlib.contextmanager
def list_archive(file: IO[bytes]) -> Iterator[Listing]:
    """Goes by the contents, since a name often lies. A tar is tried first: it may end with a zip."""
    if not tarfile.is_tarfile(file):
        if not zipfile.is_zipfile(file):
            raise MetrixError("it is not a folder, zip or tar, or its upload was cut short")
        with zipfile.ZipFile(file) as packed:
            yield {entry.filename: None if stat.S_ISLNK(entry.external_attr >> 16)
                   else partial(packed.open, entry) for entry in packed.infolist() if not entry.is_dir()}
        return
    file.seek(0)
    with tarfile.open(fileobj=file) as archive:
        listing: Listing = {}
        for count, member in enumerate(archive):
            if count > MOST_ENTRIES or member.offset_data + member.size > MOST_UNPACKED:
                raise MetrixError(f"it holds over {MOST_ENTRIES} files or {MOST_UNPACKED // MEGABYTE} MB")
            if not member.isdir():
                listing[member.name] = partial(archive.extractfile, member) if member.isfile() else None
        yield listing


def contents(listing: Listing, name: str, limit: int) -> bytes:
    opener = listing[name]
    if not opener or not (file := opener()):
        raise MetrixError(f"{name} is a link or a device, not a file")
    with file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise MetrixError(f"{name} is larger than {limit // MEGABYTE} MB")
    return data


def find_top(names: Sequence[str]) -> str | None:
    """What precedes kern/, or failing that another of the tree's folders, in the names."""
    for folders in ("kern", "|".join([*KERNEL_FOLDERS, "labs"])):
        tops = {match[1] for name in names if (match := re.match(rf"((?:[^/]+/)*?)(?:{folders})/", name))}
        if tops:
            depth = min(top.count("/") for top in tops)
            first, *others = sorted(top for top in tops if top.count("/") == depth)
            if others:
                raise MetrixError(f"it holds more than one tree: {first} and {others[0]}")
            return first
    return None


def collect(listing: Listing, top: str, collects: Sequence[str]) -> Submission:
    submission, total = Submission(), 0
    for name in (name.removeprefix(top) for name in listing if name.startswith(top)):
        if name == MANIFEST:
            with contextlib.suppress(ValueError, LookupError, TypeError):
                submission.lab = int(json.loads(contents(listing, top + name, LARGEST_FILE))["lab"])
        elif not is_collected(name, collects):
            continue
        elif not PLAIN_NAME.fullmatch(name):
            submission.notes.append(f"left out {name}, for its name")
        else:
            submission.files[name] = unix_lines(contents(listing, top + name, LARGEST_FILE))
            total += len(submission.files[name])
            if len(submission.files) > MOST_FILES or total > LARGEST_TOTAL:
                raise MetrixError(f"its sources exceed {MOST_FILES} files or {LARGEST_TOTAL // MEGABYTE} MB")
    return submission


def search(listing: Listing, collects: Sequence[str], depth: int = 0) -> Submission:
    if len(listing) > MOST_ENTRIES:
        raise MetrixError(f"it holds over {MOST_ENTRIES} files")
    # Some of Windows's programs write backslashes into a zip.
    renamed = {re.sub(r"^(\.?/)+", "", name.replace("\\", "/")): opener for name, opener in listing.items()}
    listing = {name: opener for name, opener in renamed.items() if not is_litter(name)}
    if (top := find_top(list(listing))) is not None:
        return collect(listing, top, collects)
    inner = sorted(filter(ARCHIVE.search, listing))
    if len(inner) > 1:
        raise MetrixError(f"it holds more than one archive: {inner[0]} and {inner[1]}")
    if not inner or depth == DEEPEST_NESTING:
        raise MetrixError("it holds no kern/ or labs/ folder; hand in the zip that `make submit` makes")
    with list_archive(io.BytesIO(contents(listing, inner[0], LARGEST_INNER_ARCHIVE))) as nested:
        return search(nested, collects, depth + 1)


def read_submission(path: Path, collects: Sequence[str]) -> Submission:
    """Raises MetrixError with a reason that the student can act on."""
    try:
        if path.is_dir():
            return search(list_folder(path), collects)
        if not path.is_file():
            raise MetrixError("it is not a folder or a file")
        with open(path, "rb") as file, list_archive(file) as listing:
            return search(listing, collects)
    except DAMAGE as error:
        raise MetrixError(f"it is damaged or cannot be read ({error})") from None
