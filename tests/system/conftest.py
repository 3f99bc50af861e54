"""Fixtures that boot the shipped media.

shipped(boot)            a copy of the image that `make` builds for "disk", "usb", "cd" or "floppy"
start(image, boot, ...)  boots it, as a context manager that gives a machines.Console. The machine has a
                         second disk that is somebody else's, which must not be written to. A machine
                         that is left at its prompt is halted first, as a write may still be in its cache
"""

import contextlib
import os

import pytest

from machines import Console
from media_support import IMAGES, copy_of
from metrixlib import disk
from metrixlib.emulators import Computer
from metrixlib.emulators.machine import Machine


@pytest.fixture
def shipped(build, new_image):
    return lambda boot: copy_of(build("all") / IMAGES[boot], new_image())


@pytest.fixture(scope="session")
def strangers_disk(system, new_image):
    """It has a partition table, a boot loader and a UFS volume that could serve as a root."""
    path = new_image()
    disk.write_disk(path, system(put={"/thesis": "the only copy"}), megabytes=4)
    return path


@pytest.fixture
def start(strangers_disk, new_image):
    @contextlib.contextmanager
    def start(image, boot, emu="qemu", pc="pentium", mem=8, usb="uhci", extra=(), keys="", other=None):
        other = other or strangers_disk
        second = copy_of(other, new_image())
        os.utime(second, (0, 0))  # so that even a write of the same bytes shows
        computer = Computer(emu, pc, mem, second, extra=tuple(extra), boot=boot, usb=usb)
        with Machine(computer, image) as machine:
            console = Console(machine)
            console.choose(keys)
            yield console
            if machine.process.poll() is None and console.transcript.endswith("# "):
                console.halt()
        assert second.stat().st_mtime == 0, "the second disk was written to"
    return start
