"""Lists the files in a folder, a zip or a tar, and reads them into memory. Nothing is extracted."""

import contextlib
import io
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from ..host import MEGABYTE, MetrixError

ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
LITTER = {"__MACOSX", ".DS_Store", ".git", ".metrix", "Thumbs.db", "desktop.ini"}
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError,
          RuntimeError)

MOST_ENTRIES = 50_000
MOST_UNPACKED = 2048 * MEGABYTE  # of a tar, all of which must be read to be listed

# Each file's name, and how to open it; None for a link or a device.
Listing = dict[str, Callable[[], IO[bytes] | None] | None]


def is_litter(name: str) -> bool:
    return any(part in LITTER or part.startswith("._") for part in name.split("/"))


def fail(error: OSError) -> None:
    raise error


def list_folder(top: Path) -> Listing:
    listing: Listing = {}
    builds = set()
    for parent, folders, names in os.walk(top, onerror=fail):
        if "kern" in folders:
            builds.add(Path(parent, "build"))
        # Of what was built, only the zips of `make submit` matter.
        folders[:] = [name for name in folders
                      if name not in LITTER and (Path(parent) not in builds or name == "submit")]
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
