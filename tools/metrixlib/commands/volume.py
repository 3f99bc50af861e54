"""Make a disk image that holds a folder, for `run --disk`.

The image is one UFS volume with no partition table, so the guest mounts /dev/hdb itself. An IMAGE that
exists is replaced only if it is blank, or still as this command made it.
"""

import argparse
from pathlib import Path

from .. import host, tree
from ..images import safekeeping
from ..ufs import Volume, makefs

SPARE_MEGABYTES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("image", type=Path)


def main(arguments: argparse.Namespace) -> int:
    if not arguments.folder.is_dir():
        raise host.MetrixError(f"{arguments.folder} is not a folder")
    private = tree.is_private(arguments.folder.stat().st_mode)
    root = {"/": tree.directory(0o700 if private else 0o755)}
    with safekeeping.replacing(arguments.image):
        for entry in sorted(arguments.folder.iterdir()):
            tree.put(root, entry, f"/{entry.name}")
        # An image that lies in the folder is not to hold its own predecessor.
        if (inside := arguments.image.resolve()).is_relative_to(arguments.folder.resolve()):
            root.pop(f"/{inside.relative_to(arguments.folder.resolve())}", None)
        private = any(tree.is_private(node.mode) for node in root.values())
        tree.add(root, "/lost+found", tree.directory(0o700))
        with host.new_file(arguments.image, private) as image:
            makefs.write_volume(image, 0, root, makefs.megabytes_used(root) + SPARE_MEGABYTES)
            makefs.verify(Volume(image), root)
    return 0
