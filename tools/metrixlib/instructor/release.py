"""What the three archives of a release hold. Nothing here may depend on the time, the place or the user."""

import gzip
import io
import os
import platform
import re
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path

from .. import labs
from ..host import (EPOCH, TOP, MetrixError, environment_without_make, find_file, find_program, say,
                    temporary_folder)
from ..images import grub
from ..source import checksums
from ..source.repository import HANDOUT_SUBJECT, IDENTITY, Files, Repository, unix_lines, write_files
from ..student.origin import NO_RELEASE, VERSION_FILE, declared_release
from .handout import students_tree

TEMPLATES = Path(__file__).with_name("binary")
IMAGES = ("metrix.img", "metrix.iso", "metrix-floppy.img")
# What `git init` would write, less what it finds out about this host's filesystem.
GIT_SETTINGS = {".git/HEAD": b"ref: refs/heads/main\n",
                ".git/config": b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n"}


def version() -> str:
    if not (release := declared_release((TOP / VERSION_FILE).read_bytes())):
        raise MetrixError(NO_RELEASE)
    return release


def pack(folder: str, files: Mapping[str, bytes]) -> bytes:
    """A .tar.gz that unpacks into `folder`."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mtime = len(data), EPOCH
            entry.mode = 0o755 if data.startswith(b"#!") else 0o644
            archive.addfile(entry, io.BytesIO(data))
    # Before Python 3.13, gzip.compress() writes a header that depends on the host.
    compressed = io.BytesIO()
    with gzip.GzipFile(fileobj=compressed, mode="wb", mtime=0) as stream:
        stream.write(packed.getvalue())
    return compressed.getvalue()


def released_names() -> list[str]:
    """Only files that are known to be Metrix's, so that a gradebook left in the tree is not published."""
    repository = Repository(TOP)
    if repository.exists:
        for name in repository.names("--others", "--exclude-standard"):
            say(f"leaving out {name}, which is not in git; `git add` it if it is wanted")
        return [name for name in repository.names() if name != checksums.NAME]
    if unpacked := checksums.Unpacked.at(TOP):
        return unpacked.names()
    raise MetrixError(f"this copy has neither git's history nor a source archive's {checksums.NAME} to say "
                      "which files are Metrix's; `git init && git add .` takes them all")


def source_files(names: list[str], commit: str) -> Files:
    files = {name: unix_lines((TOP / name).read_bytes()) for name in names}
    return files | {checksums.NAME: checksums.listing(files, commit)}


def first_commit(files: Files) -> Files:
    """The contents of .git for a repository that has these files as its only commit."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= IDENTITY | {f"GIT_{role}_DATE": f"@{EPOCH} +0000" for role in ("AUTHOR", "COMMITTER")}
    with temporary_folder() as top:
        # The user's own settings, attributes and hooks are all found through these.
        environment |= {"HOME": str(top), "XDG_CONFIG_HOME": str(top), "GIT_CONFIG_NOSYSTEM": "1"}
        write_files(top, files)
        for command in (["init", "--template=", "--initial-branch=main"], ["add", "--all", "--force"],
                        ["commit", "-m", f"{HANDOUT_SUBJECT} at stage 0"],
                        # An index that is made from the commit holds no times and no inode numbers.
                        ["read-tree", "--empty"], ["read-tree", "HEAD"]):
            done = subprocess.run([find_program("git"), *command], cwd=top, env=environment,
                                  stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if done.returncode != 0:
                raise MetrixError(f"git {command[0]} failed: {done.stderr.strip()}")
        paths = [*top.glob(".git/objects/??/*"), top / ".git/index", top / ".git/refs/heads/main"]
        return GIT_SETTINGS | {str(path.relative_to(top)): path.read_bytes() for path in paths}


def students_files(names: list[str]) -> Files:
    """A handout with no lab solved. It has its history, because measuring compares with an earlier commit."""
    files = students_tree(names, labs.Handout(0, frozenset(labs.ELECTIVES)))
    return files | first_commit(files)


def grub_facts() -> dict[str, str]:
    """Of the modules that go into the images, which need not be from the package that has grub-mkimage."""
    description = grub.grub_folder() / "modinfo.sh"
    found = re.search(r'^grub_package_version="(.+)"', description.read_text(), re.MULTILINE)
    if not found:
        raise MetrixError(f"{description} does not say which GRUB this is, and its licence notice must")
    system = platform.freedesktop_os_release()
    has_apt = "debian" in [system["ID"], *system.get("ID_LIKE", "").split()]
    return {"GRUB_VERSION": found[1], "SYSTEM": system["PRETTY_NAME"],
            "GRUB_SOURCE": f"apt-get source grub2={found[1]}" if has_apt else "its source package of GRUB"}


def grub_licence() -> Files:
    licence = find_file("share/common-licenses/GPL-3", "share/licenses/grub2*/COPYING",
                        "share/licenses/spdx/GPL-3.0-or-later.txt")
    files = {"grub/COPYING": licence.read_bytes()}
    for path in (Path("/usr/share/doc/grub-pc-bin/copyright"), grub.grub_folder() / "copyright"):
        if path.is_file():
            files["grub/copyright"] = path.read_bytes()
    return files


def built_files(sources: Files) -> Files:
    """Builds the source archive's files, and nothing that happens to lie beside them in this tree."""
    # NASM writes its folder into the debugging information, and cannot be told another. So the build is in
    # one whose name is always equally long, and a spelling of "." takes that name's place.
    with temporary_folder("/tmp") as top:
        folder = bytes(top.resolve())
        write_files(top, sources)
        environment = environment_without_make() | {"WITHOUT": "", "ENTRY": ""}
        if subprocess.run(["make", "-s", "all"], cwd=top, env=environment, stdin=subprocess.DEVNULL,
                          stdout=2).returncode != 0:
            raise MetrixError("the files that would be released do not build")
        build = top / "build"
        paths = {name: build / name for name in IMAGES} | {"symbols/metrix.elf": build / "metrix.elf"}
        paths |= {f"symbols/{path.parent.name}.elf": path for path in build.glob("stage-*/metrix.elf")}
        paths |= {f"symbols/bin/{path.name}": path for path in build.glob("user/bin/*")}
        return {name: path.read_bytes().replace(folder, b".".ljust(len(folder), b"/"))
                for name, path in paths.items()}


def binary_files(sources: Files, commit: str) -> Files:
    facts = grub_facts() | {"VERSION": version(), "COMMIT": commit or "unknown"}
    files = grub_licence() | {"LICENSE": sources["LICENSE"],
                              "bochs-options.sh": sources["tools/bochs-options.sh"]}
    prefix = f"{TEMPLATES.relative_to(TOP)}/"
    for name, data in sources.items():
        if name.startswith(prefix):
            text = re.sub(r"@(\w+)@", lambda match: facts[match[1]], data.decode())
            files[name.removeprefix(prefix)] = text.encode()
    files |= built_files(sources)
    return files | {checksums.NAME: checksums.listing(files)}
