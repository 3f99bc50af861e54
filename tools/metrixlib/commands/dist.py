# INSTRUCTOR ONLY
"""Make a release in build/dist/: the source, the students' tree, and the images.

The same files and the same tools give the same bytes, wherever, whenever and by whomever it is run.
"""

import argparse
import os

from ..host import BUILD, TOP, replace_file, say
from ..instructor import release
from ..source import checksums
from ..source.commit import current_commit
from ..source.repository import mode_for_copy

FOLDER = BUILD / "dist"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def main(arguments: argparse.Namespace) -> int:
    names, commit = release.released_names(), current_commit()
    if commit.endswith(checksums.DIRTY):
        say(f"this tree has been edited since its commit, so the release is labelled {commit}")
    sources = release.source_files(names, commit)
    contents = {"source": sources, "students": release.students_files(names),
                "binary": release.binary_files(sources, commit)}
    folders = {f"metrix-{release.version()}-{kind}": files for kind, files in contents.items()}
    archives = {f"{folder}.tar.gz": release.pack(folder, files) for folder, files in folders.items()}

    mode = mode_for_copy(TOP, names)
    for name, data in (archives | {checksums.NAME: checksums.listing(archives)}).items():
        replace_file(FOLDER / name, data, mode)
        print(os.path.relpath(FOLDER / name))
    return 0
