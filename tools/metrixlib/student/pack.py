"""One lab's reference solution: a zip of the files that it changes, as they are before and after."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..host import MetrixError
from ..source.repository import Files, write_zip

FORMAT = 1
MANIFEST = "solution.json"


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

    def write(self, path: Path, mode: int = 0o666) -> None:
        write_zip(path, {MANIFEST: json.dumps({"format": FORMAT, "lab": self.lab}).encode(),
                         **{f"before/{name}": data for name, data in self.before.items()},
                         **{f"after/{name}": data for name, data in self.after.items()}}, mode)

    @staticmethod
    def read(path: Path) -> "Pack":
        try:
            with zipfile.ZipFile(path) as archive:
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["format"] != FORMAT:
                    raise MetrixError(f"{path} is from a newer Metrix; merge the corrected handout first")
                return Pack(int(manifest["lab"]), side(archive, "before/"), side(archive, "after/"))
        except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError):
            raise MetrixError(f"{path} was not made by `make solution`, or is damaged") from None
