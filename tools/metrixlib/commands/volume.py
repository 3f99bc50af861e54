"""Make a disk image that holds a folder, for `run --disk`.

The image is one UFS volume with no partition table, so the guest mounts /dev/hdb itself.
"""

import argparse
from pathlib import Path

from metrixlib import host, makefs, tree

SPARE_MEGABYTES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("image", type=Path)


def main(arguments: argparse.Namespace) -> int:
    if not arguments.folder.is_dir():
        raise host.MetrixError(f"{arguments.folder} is not a folder")
    root = {"/": tree.directory(), "/lost+found": tree.directory(0o700)}
    for entry in sorted(arguments.folder.iterdir()):
        tree.put(root, entry, f"/{entry.name}")
    megabytes = makefs.megabytes_used(root) + SPARE_MEGABYTES
    with open(arguments.image, "w+b") as image:
        image.truncate(megabytes * host.MEGABYTE)
        makefs.write_volume(image, 0, root, megabytes)
    return 0
