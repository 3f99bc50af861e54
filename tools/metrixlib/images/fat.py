"""FAT volumes, by way of mtools: the floppy, and the partition that carries results to Windows and macOS."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..host import EPOCH, FIXED_TIME, MEGABYTE, MetrixError, find_program, run_program, temporary_folder

LABEL, SERIAL_NUMBER = "METRIX", "4d545258"

# user/lib/util/results_file.c overwrites this file's blanks, and needs FAT16.
RESULTS_NAME = "RESULTS.TXT"
RESULTS_SIZE = MEGABYTE
RESULTS_HEADING = (b"Metrix adds its measurements below. `tools/metrix results` reads them.\r\n"
                   b"Copy this file, but do not edit it: the blanks are the room that is left.\r\n")
BLANK_LINE = b" " * 510 + b"\r\n"


def mtools(program: str, volume: Path, *arguments: str | Path) -> bytes:
    return run_program(find_program(program), "-i", volume, *arguments, settings=FIXED_TIME)


def make_volume(files: Mapping[str, bytes], *shape: str, serial: str = SERIAL_NUMBER) -> bytes:
    """A volume with these files in its top directory. `shape` is mformat's options for its size."""
    with temporary_folder() as folder:
        volume = folder / "volume"
        mtools("mformat", volume, "-C", "-N", serial, "-v", LABEL, *shape, "::")
        for name, data in files.items():
            (folder / name).write_bytes(data)
            os.utime(folder / name, (EPOCH, EPOCH))
        mtools("mcopy", volume, "-m", *(folder / name for name in files), "::")
        return volume.read_bytes()


def blank_results() -> bytes:
    blanks = BLANK_LINE * (RESULTS_SIZE // len(BLANK_LINE))
    return RESULTS_HEADING + blanks[len(RESULTS_HEADING):]


def read_file(volume: bytes, name: str) -> bytes:
    with temporary_folder() as folder:
        (folder / "volume").write_bytes(volume)
        try:
            return mtools("mtype", folder / "volume", f"::{name}")
        except MetrixError:
            raise MetrixError(f"its FAT partition has no readable {name}") from None
