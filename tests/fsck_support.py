"""What the tests of fsck and newfs share: a sample tree, a sanitized build, and a way to run either."""

import functools
import os
import random
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent


def write_sample_tree(root):
    """With 4K blocks it has tails, indirect blocks, both kinds of link and a directory of several blocks."""
    generator = random.Random(1)
    for folder in ("a/b/c", "empty", "many", "other"):
        (root / folder).mkdir(parents=True)
    sizes = {"small": 700, "block": 4096, "medium": 30000, "large": 200000, "second": 100000, "nothing": 0,
             "a/one": 1500, "a/b/two": 5000, "a/b/c/three": 9000, "other/x": 10, "other/y": 20}
    sizes.update({f"many/{number:03}{'n' * 60}": 20 + number for number in range(100)})
    for name, size in sizes.items():
        (root / name).write_bytes(generator.randbytes(size))
    os.link(root / "small", root / "a/hard")
    os.symlink("small", root / "short")
    os.symlink("long/" * 30, root / "long")
    os.mkfifo(root / "fifo")
    return root


@functools.cache
def sanitized_fsck(folder):
    """Builds fsck on the host's own C library, whose types stand in for those of abi/."""
    for header in ("abi/types.h", "abi/errno.h", "kern/lib/string.h"):
        (folder / header).parent.mkdir(parents=True, exist_ok=True)
        (folder / header).write_text("#include <string.h>\n")
    sources = [*TOP.glob("user/bin/fsck/*.c"), TOP / "user/lib/device.c", TOP / "user/lib/survey.c",
               TOP / "kern/ufs/format.c", TOP / "tests/host/write_log.c"]
    subprocess.run(["gcc", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
                    "-I", folder, "-I", TOP, "-Wl,--wrap=write,--wrap=fsync", *sources,
                    "-o", folder / "fsck"], check=True)
    return folder / "fsck"


def execute(program, *arguments, answers="", **environment):
    environment.update(ASAN_OPTIONS="exitcode=99:detect_leaks=0", UBSAN_OPTIONS="exitcode=99")
    return subprocess.run([program, *map(str, arguments)], input=answers, text=True, env=environment,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)


def expect(status, program, *arguments, **options):
    """Returns the output."""
    result = execute(program, *arguments, **options)
    assert result.returncode == status, result.stdout
    return result.stdout
