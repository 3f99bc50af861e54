"""Finds the submissions in a folder, or in the zip that a learning management system gives.

The zip is read where it is, so a damaged or huge file in it troubles only the submission that it belongs to.
"""

import contextlib
import io
import re
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..host import MetrixError
from .archives import (ARCHIVE, DAMAGE, Listing, is_litter, list_inner, list_path, list_zip, name_in_zip,
                       plain_path)
from .labels import BLACKBOARD, CANVAS, Label, read_label
from .unpack import Submission, read_parts

Part = Callable[[], AbstractContextManager[Listing]]

# Canvas numbers a file whose name the student has used before, as in answers-1.md.
CANVAS_COUNTER = re.compile(r"(?<!lab)-\d+(?=\.\w+$)")


@dataclass(eq=False)
class Upload:
    """One submission, not yet opened: a folder or an archive, and what was handed in beside it."""

    name: str
    modified: float
    parts: list[Part] = field(default_factory=list)
    is_extra: bool = False  # it can only go with another file of the same student's

    @property
    def label(self) -> Label:
        return read_label(self.name)

    def read(self, collects: Sequence[str], starter: Mapping[str, bytes] | None = None,
             lab: int | None = None) -> Submission:
        return read_parts((part() for part in self.parts), collects, starter, lab)


def upload_of(name: str, modified: float, is_folder: bool, whole: Part, itself: Listing) -> Upload:
    """`whole` lists a folder or an archive. `itself` has it as a plain file, such as answers.md."""
    name = name.encode(errors="replace").decode()
    label = read_label(name)
    is_extra = bool(label.service) and ("_assignsubmission_onlinetext" in name if is_folder
                                        else not ARCHIVE.search(name))
    if is_extra and not is_folder:
        given = CANVAS_COUNTER.sub("", label.rest) if label.service == CANVAS else label.rest
        renamed = {given or name: opener for opener in itself.values()}
        return Upload(name, modified, [lambda: nullcontext(renamed)], is_extra)
    return Upload(name, modified, [whole], is_extra)


def join_extras(uploads: list[Upload]) -> list[Upload]:
    """A service gives each file that a student uploaded a name of its own. Two archives stay rivals."""
    theirs = defaultdict[object, list[Upload]](list)
    for upload in uploads:
        label = upload.label
        attempt = label.order if label.service == BLACKBOARD else 0
        theirs[(label.service, label.who, label.number, attempt) if label.service else upload].append(upload)
    joined = []
    for files in theirs.values():
        main = [each for each in files if not each.is_extra] or files[:1]
        extras = [part for each in files if each not in main for part in each.parts]
        joined += [Upload(each.name, each.modified, each.parts + extras) for each in main]
    return sorted(joined, key=lambda upload: upload.name)


def is_hidden(name: str) -> bool:
    return is_litter(name) or name.startswith(".")


def is_wrapper(name: str, inside: Collection[str]) -> bool:
    """Whether the only folder holds the class, as `gh classroom clone` makes it, or a student's work."""
    return not read_label(name).service and "kern" not in inside \
        and (name.endswith("submissions") or sum("." not in each or bool(ARCHIVE.search(each))
                                                 for each in inside) > 1)


def in_folder(folder: Path, is_ours: Callable[[Path], bool]) -> list[Upload]:
    paths = [path for path in folder.iterdir() if not is_hidden(path.name) and not is_ours(path)]
    if len(paths) == 1 and paths[0].is_dir() and paths[0].name.endswith("-submissions"):
        return in_folder(paths[0], is_ours)
    return [upload_of(path.name, path.lstat().st_mtime, path.is_dir(), partial(list_path, path),
                      {path.name: partial(io.FileIO, path) if path.is_file() else None}) for path in paths]


def in_zip(packed: zipfile.ZipFile, entries: Sequence[zipfile.ZipInfo], top: str = "") -> list[Upload]:
    """`top` is the folder that all these entries are in."""
    groups = defaultdict[str, list[zipfile.ZipInfo]](list)
    for entry in entries:
        name = plain_path(name_in_zip(entry)).removeprefix(top).partition("/")[0]
        if name and not is_hidden(name):
            groups[name].append(entry)

    @contextlib.contextmanager
    def folder(name: str) -> Iterator[Listing]:
        yield {path.removeprefix(f"{top}{name}/"): opener
               for path, opener in list_zip(packed, groups[name]).items()}

    if len(groups) == 1:
        with folder(only := next(iter(groups))) as listing:
            if top + only not in listing and is_wrapper(only, {path.partition("/")[0] for path in listing}):
                return in_zip(packed, groups[only], f"{top}{only}/")
    uploads = []
    for name, group in groups.items():
        first = list_zip(packed, group[:1])
        itself = {name: first[top + name]} if top + name in first else {}
        whole = partial(list_inner, itself, name) if itself else partial(folder, name)
        modified = time.mktime((*max(entry.date_time for entry in group), 0, 0, -1))
        uploads.append(upload_of(name, modified, not itself, whole, itself))
    return uploads


@contextlib.contextmanager
def open_download(path: Path, is_ours: Callable[[Path], bool] = lambda _: False) -> Iterator[list[Upload]]:
    """`is_ours` tells which of a folder's entries are no submissions."""
    with contextlib.ExitStack() as stack:
        if path.is_dir():
            uploads = in_folder(path, is_ours)
        else:
            file = stack.enter_context(open(path, "rb"))
            try:
                packed = zipfile.ZipFile(file)
            except DAMAGE:
                raise MetrixError(f"{path} is not a folder or a zip, or its download was cut short") from None
            uploads = in_zip(packed, packed.infolist())
        if not uploads or any(upload.name == "kern" for upload in uploads):
            raise MetrixError(f"{path} should hold one zip, tar or folder for each student")
        yield join_extras(uploads)
