"""Debian's Linux for the i386, and a BusyBox to start it with.

The packages come from this host's apt sources, through an apt state of our own. So nothing is installed, no
root is needed, and the host's list of architectures stays as it is.
"""

import getpass
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..host import BUILD, MetrixError, find_program, run_program, say, temporary_folder

FOLDER = BUILD / "peer"
KERNEL = "linux-image-686"  # an empty package, which depends on the current kernel
BUSYBOX = "busybox-static"
# The disk's driver and the filesystem. They ask for the checksums by name, and not as dependencies.
MODULES = ("crc32c_generic", "crct10dif_generic", "crc64_rocksoft_generic", "ata_piix", "sd_mod", "ext4")
PATIENCE_SECONDS = 30


def download(target: Path, state: Path) -> None:
    settings = {"APT::Architecture": "i386", "APT::Architectures": "i386", "Dir::State": state,
                "Dir::State::status": os.devnull, "Dir::Cache": state, "Acquire::Languages": "none",
                "APT::Sandbox::User": getpass.getuser(), "Acquire::Retries": 1,
                "Acquire::http::Timeout": PATIENCE_SECONDS}

    def apt(program: str, *words: str) -> str:
        options = (f"-o{name}={value}" for name, value in settings.items())
        return run_program(program, "-qq", *options, *words, folder=target, settings={"LC_ALL": "C"}).decode()

    if not shutil.which("apt-get"):
        raise MetrixError("this host has no apt-get")
    (state / "lists/partial").mkdir(parents=True)
    target.mkdir()
    try:
        apt("apt-get", "update", "--error-on=any")
    except MetrixError as error:
        # One dead source does no harm, if another has the packages.
        if not apt("apt-cache", "pkgnames", BUSYBOX):
            raise MetrixError(f"apt's sources gave no list of i386 packages; is this host offline?\n{error}")
    if KERNEL not in apt("apt-cache", "pkgnames", KERNEL).split():
        raise MetrixError(f"this host's apt sources have no {KERNEL}; Debian 12 is the last release with one")
    apt("apt-get", "download", BUSYBOX, *re.findall(r"Depends: (linux-image-\S+)",
                                                    apt("apt-cache", "depends", KERNEL)))


def packages() -> list[Path]:
    """Those that lie in build/peer/packages/, where a user may put them too; or else new ones."""
    folder = FOLDER / "packages"
    if not any(folder.glob("*.deb")):
        say(f"fetching {KERNEL} and {BUSYBOX}, about 50 MB, from this host's apt sources")
        folder.mkdir(parents=True, exist_ok=True)
        with temporary_folder(str(FOLDER)) as work:
            try:
                download(work / "packages", work / "apt")
            except MetrixError as error:
                raise MetrixError(f"cannot fetch Linux: {error}\nYou can also put Debian's i386 packages of "
                                  f"the kernel and {BUSYBOX} in {os.path.relpath(folder)}/ yourself.")
            (work / "packages").replace(folder)
    return sorted(folder.glob("*.deb"))


def only_file(top: Path, pattern: str) -> Path:
    found = list(top.glob(pattern))
    if len(found) != 1:
        raise MetrixError(f"the packages in {os.path.relpath(FOLDER)}/packages/ hold {len(found)} of "
                          f"{pattern}, and not one; remove that folder to fetch them afresh")
    return found[0]


def with_dependencies(top: Path, name: str) -> Iterator[Path]:
    """A module, after those that must be loaded before it. In its name, - and _ are the same."""
    module = only_file(top, f"lib/modules/**/{re.sub('[-_]', '[-_]', name)}.ko")
    for names in re.findall(rb"\0depends=([^\0]+)", module.read_bytes()):
        for needed in names.decode().split(","):
            yield from with_dependencies(top, needed)
    yield module


def fetch() -> Path:
    """Returns a folder with `vmlinuz`, and `initramfs/` with `busybox` and the modules, named in order."""
    folder = FOLDER / "linux"
    if not folder.exists():
        archives = packages()
        say("unpacking Linux")
        with temporary_folder(str(FOLDER)) as work:
            top, kept = work / "all", work / "kept"
            for archive in archives:
                run_program(find_program("dpkg-deb"), "--extract", archive, top)
            (kept / "initramfs").mkdir(parents=True)
            only_file(top, "boot/vmlinuz-*").rename(kept / "vmlinuz")
            only_file(top, "**/bin/busybox").rename(kept / "initramfs/busybox")
            modules = dict.fromkeys(module for name in MODULES for module in with_dependencies(top, name))
            for place, module in enumerate(modules):
                module.rename(kept / f"initramfs/{place:02}-{module.name}")
            kept.rename(folder)
    return folder
