"""Keeps disk images that hold somebody's work from the build, from `git clean` and from a full host disk."""

import contextlib
import itertools
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from .. import disk
from ..files import sparse
from ..host import BUILD, MEGABYTE, TOP, MetrixError, make_folder, make_private, say, try_lock
from ..ufs import Volume, makefs
from . import stick
from .shipped import SHIPPED_PATH

FOLDER = TOP / ".metrix"
SECOND_NAMES = FOLDER / "built"
WRITABLE_IMAGES = ("disk.img", "metrix.img", "metrix-syslinux.img", "metrix.iso")
LOCK_POLL_SECONDS = 0.1


def is_blank(path: Path) -> bool:
    with open(path, "rb") as file:
        blocks = sparse.data_blocks(file.fileno(), path.stat().st_size)
        return not any(os.pread(file.fileno(), sparse.BLOCK_SIZE, at).strip(b"\0") for at in blocks)


def holds_work(path: Path) -> bool:
    """Whether it holds anything but zeros, or the very files that one of our commands put there."""
    if not path.exists() or is_blank(path):
        return False
    try:
        with open(path, "rb") as image:
            partitions = disk.read_partitions(image)
            if not partitions:
                return not makefs.is_as_made(Volume(image))
            volumes = [Volume(image, each.offset) for each in partitions if each.kind == disk.BSD_PARTITION]
            if not (volumes or stick.results_partition(image)) or not all(map(makefs.is_as_made, volumes)):
                return True
            # The kept disk is made anew from time to time, with the user's files in it.
            return any(SHIPPED_PATH in each.tree() for each in volumes) or bool(stick.find_result_lines(path))
    except MetrixError:
        return True


def unused_name(folder: Path, pattern: str) -> Path:
    """`pattern` has {} in place of a number."""
    names = (folder / pattern.format(number) for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def set_aside(image: Path, description: str) -> None:
    make_folder(FOLDER)
    spare = unused_name(FOLDER, "earlier-{}.img")
    make_private(image)
    shutil.move(image, spare)
    say(f"{description} has your files or results, and is now {spare}")


def second_name(image: Path) -> Path:
    return SECOND_NAMES / image.relative_to(BUILD)


def rescue(image: Path) -> None:
    """Sets a built image aside if it has been used, even after it was deleted from build/."""
    link = second_name(image)
    if link.exists() and not (image.exists() and link.samefile(image)) and holds_work(link):
        set_aside(link, f"the last {image.relative_to(TOP)}")
    if holds_work(image):
        set_aside(image, str(image.relative_to(TOP)))
    with contextlib.suppress(OSError):
        link.unlink()


def rescue_all() -> None:
    folders = [kernel.parent for depth in range(5) for kernel in BUILD.glob("*/" * depth + "kernel")]
    images = {image for folder in folders for pattern in WRITABLE_IMAGES for image in folder.glob(pattern)}
    links = {BUILD / link.relative_to(SECOND_NAMES) for link in SECOND_NAMES.rglob("*.i*")}
    for image in sorted(images | links):
        rescue(image)


@contextlib.contextmanager
def replacing(image: Path) -> Iterator[None]:
    """Goes around the writing of a new image, and refuses if work on the old one would be lost."""
    if image.exists() and not image.is_file():
        raise MetrixError(f"{image} is not a plain file")
    with claimed(image):
        if holds_work(image):
            raise MetrixError(f"{image} holds work that a new image would erase; remove it first, or "
                              "choose another name")
        yield


@contextlib.contextmanager
def rebuilding(image: Path) -> Iterator[None]:
    """The same for an image of the build's, which anyone may have booted: a used one is set aside.

    The new one gets a second name outside build/, so that it outlasts whatever deletes that folder.
    """
    image = image.parent.resolve() / image.name
    if not image.is_relative_to(BUILD.resolve()):
        with replacing(image):
            yield
        return
    image = BUILD / image.relative_to(BUILD.resolve())
    rescue(image)
    yield
    with contextlib.suppress(OSError):  # a shared folder has no hard links
        make_folder(FOLDER)
        second_name(image).parent.mkdir(parents=True, exist_ok=True)
        os.link(image, second_name(image))


@contextlib.contextmanager
def claimed(path: Path, complaint: str = "", seconds: float = 0) -> Iterator[None]:
    """Keeps our other commands from the file, if it exists. Waits this long for one that has it."""
    deadline = time.monotonic() + seconds
    if not path.is_file():
        yield
        return
    with open(path, "r+b") as file:
        while not try_lock(file):
            if time.monotonic() > deadline:
                raise MetrixError(complaint or f"{path} is in use by another run")
            time.sleep(LOCK_POLL_SECONDS)
        yield


def require_room(image: Path, size: int) -> None:
    if (free := shutil.disk_usage(image).free) < size:
        raise MetrixError(f"the host's disk has too little room for the image in {image.resolve().parent}; "
                          f"free {-(-(size - free) // MEGABYTE)} MB more")


def reserve(image: Path) -> None:
    """Gives the image's holes their space now, so that no write of the guest's can fail for lack of it."""
    status = image.stat()
    if (holes := status.st_size - status.st_blocks * 512) > 0:
        require_room(image, holes)
        with open(image, "r+b") as file:
            os.posix_fallocate(file.fileno(), 0, status.st_size)
