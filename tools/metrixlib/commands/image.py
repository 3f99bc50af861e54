"""Assemble a bootable disk; the Makefile calls this."""

import argparse
from pathlib import Path

from ..disk import System, make_loader, make_root, write_disk
from ..images.safekeeping import rebuilding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", type=Path, required=True, help="a Multiboot kernel")
    parser.add_argument("--root", type=Path, required=True, help="the folder that holds bin/ and etc/")
    parser.add_argument("--small-loader", action="store_true", help="in place of GRUB, for a PC with 2 MB")
    parser.add_argument("image", type=Path)


def main(arguments: argparse.Namespace) -> int:
    system = System(make_loader(), arguments.kernel.read_bytes(), make_root(arguments.root),
                    by_grub=not arguments.small_loader)
    with rebuilding(arguments.image):
        write_disk(arguments.image, system)
    return 0
