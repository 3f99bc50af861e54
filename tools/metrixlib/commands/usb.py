"""Write the image to a USB stick or a CompactFlash card, and verify it.

It shows the drive's model and size, and asks first. It refuses a drive that is mounted or not removable.
A file or a loop device can stand in for a stick.
"""

import argparse
import contextlib
import os
import shlex
import sys
from pathlib import Path

from .. import device, host, media
from ..host import MEGABYTE, MetrixError

MILLION = 1_000_000  # as drives are sold


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image", type=Path, default=host.BUILD / "metrix.img",
                        help="what to write (default: build/metrix.img)")
    parser.add_argument("device", type=Path, metavar="DEVICE", help="the whole drive, as /dev/sdX")


def confirm(path: Path, target: device.Target) -> None:
    print(f"{path}: {target.model}, {target.size / MILLION:,.0f} MB")
    with contextlib.suppress(MetrixError):
        if b"@metrix" in (media.read_results(path) or b""):
            print(f"It holds measurements. `tools/metrix results {shlex.quote(str(path))}` saves them.")
    print("Everything on it will be lost. Type yes to go on: ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MetrixError("nothing was written")


def write(descriptor: int, image: bytes) -> None:
    written = 0
    while written < len(image):
        written += os.pwrite(descriptor, image[written:written + MEGABYTE], written)
    os.fsync(descriptor)


def verify(descriptor: int, image: bytes) -> None:
    # Otherwise the host would answer from its cache, and the drive would never be asked.
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    for start in range(0, len(image), MEGABYTE):
        expected = image[start:start + MEGABYTE]
        if os.pread(descriptor, len(expected), start) != expected:
            raise MetrixError(f"megabyte {start // MEGABYTE} does not read back; try another stick")


def write_and_verify(path: Path, source: Path, image: bytes) -> None:
    target = device.examine(path)
    if path.samefile(source):
        raise MetrixError("it is the image itself")
    if target.size < len(image) and not path.is_file():
        raise MetrixError(f"it holds {target.size / MILLION:,.0f} MB, and the image needs "
                          f"{len(image) / MILLION:,.0f}")
    # With O_EXCL, Linux refuses a drive that is in use, and lets nobody mount it while we ask and write.
    with open(os.open(path, os.O_RDWR | (0 if path.is_file() else os.O_EXCL)), "r+b", buffering=0) as drive:
        confirm(path, target)
        print("Writing...", flush=True)
        write(drive.fileno(), image)
        print("Verifying...", flush=True)
        verify(drive.fileno(), image)


def main(arguments: argparse.Namespace) -> int:
    path, image = arguments.device, arguments.image.read_bytes()
    try:
        write_and_verify(path, arguments.image, image)
    except PermissionError:
        again = "sudo python3 tools/metrix usb --image " + shlex.join([str(arguments.image), str(path)])
        raise MetrixError(f"{path}: you may not write to it; run: {again}") from None
    except OSError as error:
        raise MetrixError(f"{path}: {error.strerror}") from None
    except MetrixError as error:
        raise MetrixError(f"{path}: {error}") from None
    print(f"{path} is written and verified, and can be unplugged.")
    return 0
