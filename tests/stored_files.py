"""The files that release 0.1 made; see stored/0.1/README.md."""

import lzma
import subprocess
import zipfile
from pathlib import Path

STORED = Path(__file__).parent / "stored/0.1"


def decompressed(name, folder):
    (path := folder / name).write_bytes(lzma.decompress((STORED / f"{name}.xz").read_bytes()))
    return path


def untarred(name, folder):
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-xf", STORED / f"{name}.tar.xz", "-C", folder], check=True)
    return folder


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
