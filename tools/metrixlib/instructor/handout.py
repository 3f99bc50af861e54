"""A students' tree: the redacted files, and the record of what they are."""

from ..labs import HANDOUT_FILE, Handout, in_kernel
from ..source import checksums
from ..source.repository import Files
from ..student.given import HANDED_OUT
from ..student.origin import VERSION_FILE, Origin, origin_of_this_tree
from .redact import redacted_tree


def current_origin(names: list[str]) -> Origin:
    """That of whatever is made from these files. Renaming the release alone makes no new starter."""
    starter = redacted_tree([name for name in names if in_kernel(name) and name != VERSION_FILE], set())
    return Origin(origin_of_this_tree().release, checksums.digest(checksums.listing(starter))[:16])


def students_tree(names: list[str], handout: Handout) -> Files:
    record = handout.text() + current_origin(names).text()
    files = redacted_tree(names, handout.solved) | {HANDOUT_FILE: record.encode()}
    return files | {HANDED_OUT: checksums.listing(files)}
