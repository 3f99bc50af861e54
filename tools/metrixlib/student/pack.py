"""One lab's reference solution: a zip of the files that it changes, as they are before and after."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..host import MetrixError
from ..source.repository import Files, write_zip
from .origin import FIRST_RELEASE, PACK_MANIFEST, Origin, origin_in_fields

# Format 2 adds the origin. Release 0.1 refuses it, and so does not merge a later solution into its own tree.
FORMAT, READABLE_FORMATS = 2, (1, 2)


def side(archive: zipfile.ZipFile, folder: str) -> Files:
    files = {name.removeprefix(folder): archive.read(name) for name in archive.namelist()
             if name.startswith(folder) and not name.endswith("/")}
    for name in files:
        if name.startswith("/") or {"..", ".git"}.intersection(PurePosixPath(name.lower()).parts):
            raise ValueError(name)
    return files


@dataclass
class Pack:
    lab: int
    before: Files
    after: Files
    origin: Origin

    def write(self, path: Path, mode: int = 0o666) -> None:
        manifest = {"format": FORMAT, "lab": self.lab} | self.origin.fields()
        write_zip(path, {PACK_MANIFEST: json.dumps(manifest).encode(),
                         **{f"before/{name}": data for name, data in self.before.items()},
                         **{f"after/{name}": data for name, data in self.after.items()}}, mode)

    @staticmethod
    def read(path: Path) -> "Pack":
        try:
            with zipfile.ZipFile(path) as archive:
                manifest = json.loads(archive.read(PACK_MANIFEST))
                if manifest["format"] not in READABLE_FORMATS:
                    raise MetrixError(f"{path} is from a newer Metrix; ask your instructor for the solution "
                                      "from the release that your handout came from")
                origin = origin_in_fields(manifest) or Origin(FIRST_RELEASE)
                return Pack(int(manifest["lab"]), side(archive, "before/"), side(archive, "after/"), origin)
        except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError):
            raise MetrixError(f"{path} was not made by `make solution`, or is damaged") from None
