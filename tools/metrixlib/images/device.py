"""A drive of this host's that is about to be overwritten: what it is, and why it must not be."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from ..disk import SECTOR_SIZE
from ..host import MetrixError

BLOCK_DEVICES = Path("/sys/dev/block")
MOUNTS, SWAPS = Path("/proc/self/mountinfo"), Path("/proc/swaps")


@dataclass(frozen=True)
class Target:
    model: str
    size: int


def attribute(folder: Path, name: str) -> str:
    try:
        return " ".join((folder / name).read_text(errors="replace").split())
    except OSError:
        return ""


def device_number(path: str) -> str:
    """MAJOR:MINOR, or nothing if `path` is no block device."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}" if stat.S_ISBLK(status.st_mode) else ""


def uses(drive: Path) -> list[str]:
    """How the host is using the drive and its partitions."""
    parts = [drive, *(file.parent for file in drive.glob("*/partition"))]
    names = {attribute(part, "dev"): part.name for part in parts}
    found = [f"{part.name} is part of {holder.name}" for part in parts for holder in part.glob("holders/*")]
    for fields in map(str.split, MOUNTS.read_text(errors="replace").splitlines()):
        # Btrfs and FUSE give a number of their own, so the source counts as well.
        source = fields[fields.index("-") + 2]
        if name := names.get(fields[2]) or names.get(device_number(source) if source[0] == "/" else ""):
            found.append(f"{name} is mounted on {fields[4]}")
    for line in SWAPS.read_text().splitlines()[1:] if SWAPS.exists() else []:
        if name := names.get(device_number(line.split()[0])):
            found.append(f"{name} is in use as swap")
    return found


def examine_drive(drive: Path) -> Target:
    """`drive` is its folder under /sys."""
    if (drive / "partition").exists():
        raise MetrixError(f"it is a partition; name the whole drive, /dev/{drive.parent.name}")
    if found := uses(drive):
        raise MetrixError(f"{', and '.join(found)}; unmount it first")
    model = " ".join(attribute(drive, f"device/{name}") for name in ("vendor", "model", "name")).strip()
    if backing := attribute(drive, "loop/backing_file"):
        model = f"a loop device on {backing}"
    elif attribute(drive, "removable") != "1":
        raise MetrixError(f"it is not removable, so it may be one of this computer's own disks ({model})")
    if attribute(drive, "ro") == "1":
        raise MetrixError("it is write-protected")
    return Target(model or "an unknown model", int(attribute(drive, "size") or 0) * SECTOR_SIZE)


def examine(path: Path) -> Target:
    """Raises the reason why `path` must not be written, if there is one."""
    status = path.stat()
    if stat.S_ISREG(status.st_mode):
        for backing in BLOCK_DEVICES.glob("*/loop/backing_file"):
            if attribute(backing.parent, backing.name) == str(path.resolve()):
                examine_drive(backing.parents[1].resolve())
        return Target("a plain file", status.st_size)
    if not stat.S_ISBLK(status.st_mode):
        raise MetrixError("it is neither a drive nor a file")
    return examine_drive((BLOCK_DEVICES / device_number(str(path))).resolve())
