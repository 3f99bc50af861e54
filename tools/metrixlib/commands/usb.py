"""Write the image to a USB stick or a CompactFlash card, and verify it.

It shows the drive's model and size, and asks first. Any results on it are first copied to results/. It
refuses a drive that is mounted or not removable. A file or a loop device can stand in for a stick.

With --put, it adds programs to a stick that has Metrix already, and keeps its kernels, files and results.
"""

import argparse
import codecs
import os
import shlex
import sys
from pathlib import Path
from typing import IO

from .. import host, tree
from ..files import elf
from ..host import MEGABYTE, MetrixError
from ..images import device, kept, safekeeping, stick
from ..source.repository import unix_lines

MILLION = 1_000_000  # as drives are sold


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--image", type=Path, default=host.BUILD / "metrix.img",
                        help="what to write (default: build/metrix.img)")
    choice.add_argument("--put", action="append", default=[], metavar="PROGRAM",
                        help="a program of user/bin/, by its name, or a program's or script's file")
    parser.add_argument("device", type=Path, metavar="DEVICE", help="the whole drive, as /dev/sdX")


def is_static_for_i386(data: bytes, name: str) -> bool:
    with elf.reading(data, name) as program:
        return (program["e_type"], program["e_machine"]) == ("ET_EXEC", "EM_386")


def read_program(word: str) -> tuple[str, tree.Node]:
    """Its name in /bin, and the program."""
    file, sources = Path(word), host.TOP / "user/bin"
    built = file.resolve().parent == sources or not (file.exists() or "/" in word)
    if built:
        host.make("disk")
        file = host.BUILD / "root/bin" / file.stem
    if not file.is_file():
        raise MetrixError(f"{word} is neither a file nor a program of user/bin/")
    data = file.read_bytes()
    if file.suffix == ".c":
        raise MetrixError(f"{word} is source; move it to user/bin/, where it is compiled for Metrix")
    if not data.startswith(elf.MAGIC):
        data = unix_lines(data.removeprefix(codecs.BOM_UTF8))
    elif not is_static_for_i386(data, word):
        raise MetrixError(f"{word} is not a static program for i386; move its source to user/bin/")
    private = tree.is_private(file.stat().st_mode) and not built
    return file.name, tree.regular(data, 0o700 if private else 0o755)


def read_programs(words: list[str]) -> dict[str, tree.Node]:
    programs: dict[str, tree.Node] = {}
    for name, program in map(read_program, words):
        if programs.setdefault(name, program).data != program.data:
            raise MetrixError(f"two different programs would both be /bin/{name}")
    return programs


def confirm(path: Path, target: device.Target) -> None:
    print(f"{path}: {target.model}, {target.size / MILLION:,.0f} MB")
    if rescued := stick.rescue_results(path):
        print(f"Its results are now in {rescued}, which `tools/metrix results` reads.")
    print("Everything on it will be lost. Type yes to go on: ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MetrixError("nothing was written")


def write(descriptor: int, image: bytes, old: bytes = b"") -> None:
    """Leaves alone the megabytes that are as in `old`."""
    for start in range(0, len(image), MEGABYTE):
        piece = image[start:start + MEGABYTE]
        written = len(piece) if piece == old[start:start + MEGABYTE] else 0
        while written < len(piece):
            written += os.pwrite(descriptor, piece[written:], start + written)
    os.fsync(descriptor)


def verify(descriptor: int, image: bytes) -> None:
    # Otherwise the host would answer from its cache, and the drive would never be asked.
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    for start in range(0, len(image), MEGABYTE):
        expected = image[start:start + MEGABYTE]
        if os.pread(descriptor, len(expected), start) != expected:
            raise MetrixError(f"megabyte {start // MEGABYTE} does not read back; try another stick")


def write_and_verify(drive: IO[bytes], image: bytes, old: bytes = b"") -> None:
    print("Writing...", flush=True)
    write(drive.fileno(), image, old)
    print("Verifying...", flush=True)
    verify(drive.fileno(), image)


def open_drive(path: Path) -> IO[bytes]:
    """With O_EXCL, Linux refuses a drive that is in use, and lets nobody mount it while we ask and write."""
    return open(os.open(path, os.O_RDWR | (0 if path.is_file() else os.O_EXCL)), "r+b")


def overwrite(path: Path, source: Path) -> None:
    target, image = device.examine(path), source.read_bytes()
    if path.samefile(source):
        raise MetrixError("it is the image itself")
    if target.size < len(image) and not path.is_file():
        raise MetrixError(f"it holds {target.size / MILLION:,.0f} MB, and the image needs "
                          f"{len(image) / MILLION:,.0f}")
    with open_drive(path) as drive:
        if safekeeping.holds_work(source):
            print(f"{source} has been used, and its files and results will be copied too.")
        confirm(path, target)
        if path.is_file() and tree.is_private(source.stat().st_mode):
            host.make_private(path)
        write_and_verify(drive, image)


def put(path: Path, programs: dict[str, tree.Node]) -> None:
    """The filesystems are made anew, so the host keeps a copy of the old stick until they are verified."""
    device.examine(path)
    with open_drive(path) as drive:
        old = drive.read(stick.used_size(drive))
        new = stick.add_programs(old, programs)
        backup = safekeeping.unused_name(stick.RESCUE_FOLDER, "stick-{}.img")
        stick.write_durably(backup, old, private=True)
        if path.is_file() and any(tree.is_private(program.mode) for program in programs.values()):
            host.make_private(path)
        print(f"If this is cut short, `tools/metrix usb --image {shlex.quote(str(backup))}` restores it.")
        write_and_verify(drive, new, old)
        backup.unlink()
    print(f"It now has {', '.join(f'/bin/{name}' for name in programs)}.")


def main(arguments: argparse.Namespace) -> int:
    path, programs = arguments.device, read_programs(arguments.put)
    try:
        if host.same_file(path, kept.DISK):
            raise MetrixError("it is the disk that `make run` keeps your files on")
        with safekeeping.claimed(path, "it is in use by a run"):
            if programs:
                put(path, programs)
            else:
                overwrite(path, arguments.image)
    except MetrixError as error:
        raise MetrixError(f"{path}: {error}") from None
    except OSError as error:
        if error.filename and Path(error.filename) != path:
            raise
        if isinstance(error, PermissionError):
            again = shlex.join(["sudo", "python3", "tools/metrix", *sys.argv[1:]])
            raise MetrixError(f"{path}: you may not write to it; run: {again}") from None
        raise MetrixError(f"{path}: {error.strerror}") from None
    print(f"{path} is written and verified, and can be unplugged.")
    return 0
