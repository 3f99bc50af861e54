"""Running the lines of commands.txt, with our commands or with GNU's, in a small tree of files."""

import os
import stat
import subprocess
from pathlib import Path

LINES = [line for line in (Path(__file__).parent / "commands.txt").read_text().splitlines()
         if not line.startswith("#")]
LONG_AGO = 1_000_000_000
FILES = {
    "words": b"banana\napple\napple\nApple pie\n\n\n\n  cherry  tart\nBanana\nfig a.c\n*star x{\npineapple\n",
    "table": b"root:0:sh\nann:1000:ksh\nbob:99:sh\ncy::csh\nann:7:sh\n",
    "numbers": b"10\n9\n-3\n 2.50\n2.5\n-0\n0\nx\n007\n.5\n-.25\n1K\n3M\n123456789012345678901234567890\n",
    "unended": b"one\nno newline",
    "binary": b"a\0\1\t\x7f\x80\x89\x8a\xff\xe9 text\r\n\x1b[m and more\n",
    "empty": b"",
    "script": b"#!/bin/sh\n",
    "big": b"".join(b"%d\n" % (number * 7919 % 100003) for number in range(20000)),
    "dir/one": b"one\n",
    "dir/.hidden": b"secret\n",
    "dir/sub/two": b"three\n",
}
LINKS = {"link": "words", "dangling": "nowhere", "dirlink": "dir", "dir/back": "../words"}


def plant(top, user=None):
    """Makes the tree, in which every file has its own time, long ago."""
    for name, contents in FILES.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(contents)
        (top / name).chmod(0o755 if name == "script" else 0o644)
    for name, target in LINKS.items():
        (top / name).symlink_to(target)
    os.link(top / "words", top / "hard")
    for number, path in enumerate([top, *sorted(top.rglob("*"))]):
        if path.is_dir() and not path.is_symlink():
            path.chmod(0o755)
        if user is not None:
            os.lchown(path, user, user)
        os.utime(path, (LONG_AGO, LONG_AGO + number * 4000), follow_symlinks=False)
    return top


def snapshot(top):
    """Everything about a tree that two runs should agree on."""
    tree = {}
    for path in top.rglob("*"):
        status = path.lstat()
        if path.is_symlink():
            contents = os.readlink(path)
        else:
            contents = path.read_bytes() if stat.S_ISREG(status.st_mode) else status.st_rdev
        old_time = int(status.st_mtime) if status.st_mtime < 1.5 * LONG_AGO and not path.is_dir() else None
        tree[str(path.relative_to(top))] = (stat.filemode(status.st_mode), status.st_uid, status.st_gid,
                                            status.st_nlink, old_time, contents)
    return tree


def shell(line, folder, commands=None, user=None, **more):
    """Runs a line with `commands` as the whole PATH, or with the host's own."""
    identity = {} if user is None else {"user": user, "group": user, "extra_groups": []}
    return subprocess.run(["/bin/bash", "-c", f"enable -n echo printf test [ true false; {line}"],
                          cwd=folder, env={"PATH": str(commands or os.defpath), "LC_ALL": "C", "TZ": "UTC"},
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=60, umask=0o022,
                          **identity, **more)
