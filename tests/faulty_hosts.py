"""This host, with one of its tools or disks made faulty for the length of a command."""

import os
import shutil

from metrixlib.host import MEGABYTE, find_program

# The program that is replaced, and a script for it in which $real is the program as it was.
FAULTS = {
    "refusing": ("bochs", '[ "$1" != --help ] || exec "$real" --help; exec "$real" -q "cpu: model=nonesuch"'),
    "deaf": ("bochs", 'sed -i /magic_break/d bochsrc 2>/dev/null; exec "$real" "$@"'),
    "loader": ("nasm", 'for word; do shift; [ "${word%=*}" != -DBSS_BYTES ] || word=-DBSS_BYTES=60000000\n'
                       'set -- "$@" "$word"; done; exec "$real" "$@"'),
    # A temporary folder that is nearly full from the start would be passed over, so this one fills up later.
    "full-disk": ("bochs", '[ "$1" = --help ] || cat /dev/zero >/mnt/filler 2>&-; exec "$real" "$@"'),
    "assembler": ("as", 'echo "as: error: out of order" >&2; exit 1'),
    "gdb": ("gdb", 'echo "Python scripting is not supported in this copy of GDB." >&2'),
    "qemu": ("qemu-system-i386", '[ "$1" != --version ] || exec "$real" "$1"; exec "$real" -M nonesuch'),
}


def with_fault(folder, fault):
    """What to put before the command. `folder` holds the stand-in."""
    prefix = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent"]
    if fault == "full-disk":
        prefix += ["--size", str(80 * MEGABYTE), "--tmpfs", "/mnt", "--setenv", "TMPDIR", "/mnt"]
    name, script = FAULTS[fault]
    program = find_program(*(["gdb-multiarch"] if name == "gdb" else []), name)
    # A confined grader sees only /usr, so the real program has to be there too.
    (kept := folder / "real").mkdir()
    shutil.copy(program, kept / name)
    (stand_in := folder / name).write_text(f"#!/bin/sh\nreal=/usr/src/{name}\n{script}\n")
    stand_in.chmod(0o755)
    return [*prefix, "--ro-bind", str(kept), "/usr/src",
            "--ro-bind", str(stand_in), os.path.realpath(program)]
