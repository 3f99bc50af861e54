"""Reads a volume with The Sleuth Kit, as a witness that shares no code with Metrix."""

import re

from ufs_editor import tool


def listing(image):
    """Maps each path on the volume to its kind ("r", "d", "l"...) and its inode number."""
    lines = tool("fls", "-f", "ufs1", "-r", "-p", "-u", image).decode().splitlines()
    entries = (re.fullmatch(r"(.)/. (\d+):\t(.*)", line).groups() for line in lines)
    return {path: (kind, int(number)) for kind, number, path in entries if not path.startswith("$Orphan")}


def contents(image, number):
    return tool("icat", "-f", "ufs1", image, number)
