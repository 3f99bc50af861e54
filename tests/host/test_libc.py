"""Our C library against the host's: each program in libc/ is built on both, and must print the same."""

import os
import re
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "libc"
TOP = FOLDER.parents[2]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


def gcc(*arguments):
    return subprocess.run(["gcc", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def our_flags():
    return ["-m32", "-march=i486", "-fcf-protection=none", "-ffreestanding", "-fno-pie",
            "-fno-stack-protector", "-nostdinc", "-I", TOP, "-I", TOP / "user/lib/include",
            "-isystem", gcc("-print-file-name=include"), *WARNINGS]


@pytest.fixture
def link(build, tmp_path):
    """Returns a function that builds a source file on our library."""
    def link(source):
        user, program = build("user") / "user", tmp_path / "ours"
        gcc(*our_flags(), "-O1", "-static", "-nostdlib", "-Wl,--gc-sections,-z,noexecstack", source,
            user / "objects/user/lib/start.asm.o", user / "libc.a", "-o", program)
        return program
    return link


def output_of(program):
    folder = program.with_suffix(".files")
    folder.mkdir()
    return subprocess.run([program], cwd=folder, env={"PATH": os.defpath, "TZ": "UTC"}, check=True,
                          stdout=subprocess.PIPE, timeout=60).stdout.splitlines()


@pytest.mark.parametrize("name", ["text", "memory", "streams", "system"])
def test_prints_what_the_hosts_library_prints(name, link, tmp_path):
    source, reference = FOLDER / f"{name}.c", tmp_path / "reference"
    gcc("-D_GNU_SOURCE", "-fno-builtin", "-w", source, "-o", reference)
    ours, theirs = output_of(link(source)), output_of(reference)
    for number, (our_line, their_line) in enumerate(zip(ours, theirs), 1):
        assert our_line == their_line, f"line {number}"
    assert len(ours) == len(theirs) > 1000


def test_every_header_stands_alone_and_all_that_it_declares_exists(build, tmp_path):
    include = TOP / "user/lib/include"
    headers = [path for path in include.rglob("*.h") if path.parent.name != "util"]
    sources = [tmp_path / f"{number}.c" for number in range(len(headers))]
    for source, header in zip(sources, headers):
        source.write_text(f"#include <{header.relative_to(include)}>\n")
    gcc(*our_flags(), "-fsyntax-only", *sources)
    symbols = subprocess.run(["nm", "--defined-only", build("user") / "user/libc.a"], check=True,
                             capture_output=True, text=True).stdout.split()
    prototype = re.compile(r"^(?!typedef|_Static_assert)\w[\w *]*?(\w+)\(", re.MULTILINE)
    declared = {name for path in headers for name in prototype.findall(path.read_text())}
    assert "printf" in declared and declared - set(symbols) == set()


@pytest.mark.parametrize("body, status, message", [
    ('char *p = malloc(1), *q = malloc(1); free(q); free(p); free(q);', -6, "already free"),
    ('assert(1 > 2);', -6, "assertion `1 > 2' failed"),
    ('errno = ENOENT; err(3, "file %d", 7);', 3, "ours: file 7: No such file or directory\n"),
    ('long n = strtol("2147483648", 0, 10); err(n == LONG_MAX, "long");', 1, "out of range"),
    ('const char *why; strtonum("11", 1, 10, &why); errx(1, "%s", why);', 1, "too large"),
])
def test_failures_are_explained(body, status, message, link, tmp_path):
    headers = "".join(f"#include <{name}.h>\n" for name in ["assert", "err", "errno", "limits", "stdlib"])
    source = tmp_path / "failure.c"
    source.write_text(f"{headers}int main(void) {{ {body} return 0; }}\n")
    result = subprocess.run([link(source)], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == status and message in result.stderr
