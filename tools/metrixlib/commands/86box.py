"""Write a machine folder for the emulator 86Box: a 486DX2/66 that boots our disk.

86Box counts a 486's cycles and turns a model of a disk, so its times are much like an old PC's. It is not
installed for you. If the folder has a disk that has been used, that is kept under another name.
"""

import argparse
import re
import shlex
import shutil
from pathlib import Path

from .. import disk, host, tree
from ..host import MetrixError, say
from ..images import safekeeping
from ..source import checksums

DISK_NAME = "metrix.img"
# This board's BIOS finds the disk by itself. 86Box may crash if the mouse is not mentioned.
SETTINGS = f"""\
[Machine]
machine = ninja
cpu_family = i486dx2
cpu_speed = 66666666
cpu_multi = 2
cpu_use_dynarec = 0
fpu_type = internal
mem_size = 32768
time_sync = utc

[Video]
gfxcard = vga

[Input devices]
mouse_type = none

[Storage controllers]
hdc_1 = internal

[Floppy and CD-ROM drives]
fdd_01_type = 35_2hd
fdd_02_type = none

[Hard disks]
hdd_01_fn = {DISK_NAME}
hdd_01_ide_channel = 0:0
hdd_01_speed = 1994_4500rpm
"""
GEOMETRY = re.compile(r"^hdd_01_parameters *=.*", re.MULTILINE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image", type=Path, default=host.BUILD / DISK_NAME,
                        help="the disk to copy (default: build/metrix.img)")
    parser.add_argument("folder", type=Path, nargs="?", default=host.TOP / "86box",
                        help="where to write (default: 86box/)")


def checksum(path: Path) -> str:
    return checksums.digest(path.read_bytes())


def install_disk(image: Path, target: Path) -> None:
    """Makes `target` a copy of the image. If the last one has been used, it is set aside."""
    if host.same_file(image, target):
        raise MetrixError(f"{image} is the machine's own disk already")
    as_written = target.with_suffix(".sha256")
    with open(image, "rb") as source, host.new_file(target, tree.is_private(image.stat().st_mode)) as fresh:
        shutil.copyfileobj(source, fresh)
        fresh.flush()
        if target.exists() and not (as_written.exists() and as_written.read_text() == checksum(target)):
            spare = target.rename(safekeeping.unused_name(target.parent, "earlier-{}.img"))
            say(f"the old disk, with your files and results, is now {spare}")
    as_written.write_text(checksum(target))


def main(arguments: argparse.Namespace) -> int:
    folder, settings = arguments.folder, arguments.folder / "86box.cfg"
    host.make_folder(folder)
    install_disk(arguments.image, folder / DISK_NAME)
    # 86Box keeps the user's own settings in this file, so only the disk's size is ever changed.
    cylinders = arguments.image.stat().st_size // disk.CYLINDER_SIZE
    geometry = f"hdd_01_parameters = {disk.SECTORS_PER_TRACK}, {disk.HEADS}, {cylinders}, 0, ide"
    text = settings.read_text() if settings.exists() else f"{SETTINGS}{geometry}\n"
    settings.write_text(GEOMETRY.sub(geometry, text))
    print(f"Start it with:  86Box -P {shlex.quote(str(folder))}\n"
          "The first time, press Esc when the BIOS complains. After `measure` and `halt`, run:\n"
          f"    tools/metrix results {shlex.quote(str(folder / DISK_NAME))}")
    return 0
