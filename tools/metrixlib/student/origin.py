"""Which release of Metrix, and which starter, a handout, a submission or a solution pack came from.

Each of them is source code for one starter. Within a release the starter changes only by the instructor's
corrections, so work from an earlier handout still fits. Between releases anything may move, and work that
was graded or merged across that gap would fail through no fault of the student's.
"""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..host import TOP, MetrixError
from ..labs import HANDOUT_FILE
from ..source import checksums
from ..source.repository import Files, unix_lines
from .submission import MANIFEST

VERSION_FILE = "kern/core/version.h"
PACK_MANIFEST = "solution.json"
RECORDS = (MANIFEST, PACK_MANIFEST, HANDOUT_FILE, VERSION_FILE)  # the files that can tell an origin
NO_RELEASE = f"{VERSION_FILE} has no METRIX_RELEASE of letters, digits and dots"
NAME = re.compile(r"[\w.+-]{1,64}", re.ASCII)

# Release 0.1 recorded no origin, and the trees that follow it go on calling themselves 0.1 until the next
# release. So it is known by the digest of its VERSION_FILE, and they get a name of their own.
FIRST_RELEASE, FIRST_VERSION_DIGEST, AFTER_FIRST_RELEASE = "0.1", "d16ae3fab08192ac", "0.1+dev"


@dataclass(frozen=True)
class Origin:
    release: str
    starter: str = ""  # a fingerprint of the kernel with no lab solved, if that is known

    def __str__(self) -> str:
        return f"Metrix {self.release}"

    def fits(self, other: "Origin") -> bool:
        return self.release == other.release or self.starter == other.starter != ""

    def fields(self) -> dict[str, object]:
        """For a manifest."""
        return {"release": self.release, "starter": self.starter}

    def text(self) -> str:
        """For the end of HANDOUT_FILE."""
        return ("# `make adopt` merges only what comes from this release. To move to another, see "
                f"docs/student.md.\nrelease {self.release}\nstarter {self.starter}\n")


def declared_release(version_file: bytes) -> str | None:
    found = re.search(rb'METRIX_RELEASE "([\w.-]{1,64})"', version_file)
    return found[1].decode() if found else None


def origin_of_kernel(version_file: bytes) -> Origin | None:
    release, digest = declared_release(version_file), checksums.digest(unix_lines(version_file))
    if release == FIRST_RELEASE and not digest.startswith(FIRST_VERSION_DIGEST):
        release = AFTER_FIRST_RELEASE
    return Origin(release) if release else None


def origin_in_fields(fields: Mapping[str, object]) -> Origin | None:
    """A student may have written these, and they are printed, so only plain names count."""
    release, starter = (text if isinstance(text, str) and NAME.fullmatch(text) else ""
                        for text in (fields.get("release"), fields.get("starter")))
    return Origin(release, starter) if release else None


def origin_in_manifest(manifest: bytes) -> Origin | None:
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        return origin_in_fields(json.loads(manifest))
    return None


def origin_of_handout(files: Mapping[str, bytes]) -> Origin:
    lines = re.findall(r"^(\w+) +(\S+)", files[HANDOUT_FILE].decode(errors="replace"), re.MULTILINE)
    return origin_in_fields(dict(lines)) or Origin(FIRST_RELEASE)


def origin_of(files: Mapping[str, bytes]) -> Origin | None:
    """What the RECORDS among these files say. None if there are none, as in a few loose source files."""
    if PACK_MANIFEST in files:
        return origin_in_manifest(files[PACK_MANIFEST]) or Origin(FIRST_RELEASE)
    # A submission may have been unpacked over another handout, so that one's record does not count then.
    if MANIFEST in files:
        return origin_in_manifest(files[MANIFEST]) or origin_of_kernel(files.get(VERSION_FILE, b""))
    if HANDOUT_FILE in files:
        return origin_of_handout(files)
    return origin_of_kernel(files.get(VERSION_FILE, b""))


def records_in(top: Path) -> Files:
    return {name: (top / name).read_bytes() for name in RECORDS if (top / name).is_file()}


def origin_of_this_tree() -> Origin:
    """The instructor's tree was made from no starter, so there it has only a release."""
    records = {name: data for name, data in records_in(TOP).items() if name in (HANDOUT_FILE, VERSION_FILE)}
    if not (origin := origin_of(records)):
        raise MetrixError(NO_RELEASE)
    return origin


def grade_elsewhere(theirs: Origin, ours: Origin) -> str:
    """Why work that does not fit has no score here, and what to do."""
    return f"it was made from {theirs}, and this is {ours}; grade it with release {theirs.release}"
