"""The commit that this tree is at, which labels results, boot menus and releases."""

import contextlib
import shutil

from ..host import TOP, MetrixError, run_program
from .checksums import Unpacked

COMMIT_DIGITS = 12


def current_commit() -> str:
    """With "-dirty" if the tree has been edited since; empty if neither git nor an archive tells."""
    if shutil.which("git") and (TOP / ".git").exists():
        with contextlib.suppress(MetrixError):
            describe = ("git", "describe", "--always", "--dirty", f"--abbrev={COMMIT_DIGITS}", "--exclude=*")
            return run_program(*describe, folder=TOP).decode().strip()
    unpacked = None if (TOP / ".git").exists() else Unpacked.at(TOP)
    return unpacked.commit() if unpacked else ""
