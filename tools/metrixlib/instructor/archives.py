"""Lists the files in a folder, a zip or a tar, and reads them into memory. Nothing is extracted."""

import contextlib
import io
import lzma
import os
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from ..files.text import to_text
from ..host import MEGABYTE, MetrixError

ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
LITTER = {"__MACOSX", ".DS_Store", ".git", ".metrix", "Thumbs.db", "desktop.ini"}
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError,
          RuntimeError, OverflowError, struct.error)

MOST_ENTRIES = 50_000
MOST_UNPACKED = 2048 * MEGABYTE  # of a tar, all of which must be read to be listed
LARGEST_PACKED = 128 * MEGABYTE  # a file in a zip, which may itself be an archive
ENCRYPTED, UTF_8_NAME = 0x1, 0x800  # among the flags of a zip's entry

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
            listing[plain_path(str(path.relative_to(top)))] = partial(io.FileIO, path) if regular else None
        if len(listing) > MOST_ENTRIES:
            break
    return listing


def name_in_zip(entry: zipfile.ZipInfo) -> str:
    """Many programs write UTF-8 without saying so, and zipfile then takes it for an old PC's code page."""
    return entry.filename if entry.flag_bits & UTF_8_NAME else to_text(entry.filename.encode("cp437"))


def plain_path(name: str) -> str:
    """Some of Windows's programs write backslashes into a zip."""
    return re.sub(r"^(\.?/)+", "", name.replace("\\", "/"))


def open_entry(packed: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.file_size > LARGEST_PACKED:
        raise MetrixError(f"{name_in_zip(entry)} is larger than {LARGEST_PACKED // MEGABYTE} MB")
    if entry.flag_bits & ENCRYPTED:
        raise MetrixError(f"{name_in_zip(entry)} is locked with a password")
    return packed.open(entry)


def list_zip(packed: zipfile.ZipFile, entries: Iterable[zipfile.ZipInfo]) -> Listing:
    return {plain_path(name_in_zip(entry)): None if stat.S_ISLNK(entry.external_attr >> 16)
            else partial(open_entry, packed, entry) for entry in entries if not entry.is_dir()}


@contextlib.contextmanager
def list_archive(file: IO[bytes]) -> Iterator[Listing]:
    """Goes by the contents, since a name often lies. A tar is tried first: it may end with a zip."""
    if not tarfile.is_tarfile(file):
        if not zipfile.is_zipfile(file):
            raise MetrixError("it is not a folder, zip or tar, or its upload was cut short")
        with zipfile.ZipFile(file) as packed:
            yield list_zip(packed, packed.infolist())
        return
    file.seek(0)
    with tarfile.open(fileobj=file) as archive:
        listing: Listing = {}
        for count, member in enumerate(archive):
            if count > MOST_ENTRIES or member.offset_data + member.size > MOST_UNPACKED:
                raise MetrixError(f"it holds over {MOST_ENTRIES} files or {MOST_UNPACKED // MEGABYTE} MB")
            if not member.isdir():
                opener = partial(archive.extractfile, member) if member.isfile() else None
                listing[plain_path(member.name)] = opener
        yield listing


@contextlib.contextmanager
def list_path(path: Path) -> Iterator[Listing]:
    """Of a folder, or of an archive."""
    if path.is_dir():
        yield list_folder(path)
    elif not path.is_file():
        raise MetrixError("it is not a folder or a file")
    else:
        with open(path, "rb") as file, list_archive(file) as listing:
            yield listing


def list_inner(listing: Listing, name: str) -> contextlib.AbstractContextManager[Listing]:
    """Of an archive that lies in another."""
    return list_archive(io.BytesIO(contents(listing, name, LARGEST_PACKED)))


def contents(listing: Listing, name: str, limit: int) -> bytes:
    opener = listing[name]
    if not opener or not (file := opener()):
        raise MetrixError(f"{name} is a link or a device, not a file")
    with file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise MetrixError(f"{name} is larger than {limit // MEGABYTE} MB")
    return data
