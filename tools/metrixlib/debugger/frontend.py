"""Starts gdb, with inside/ loaded, and tells that what is being debugged."""

import contextlib
import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..files.elf import entry_point
from ..host import TOP, MetrixError, find_program, run_program
from .bochs import binutil

SOCKET_NAME = "gdb.socket"  # in the session's folder, which only its owner can enter
FIRST_STOP = "kmain"

LOAD_HELPERS = ("python import os, sys; sys.path.insert(0, os.environ['METRIX_TOOLS']); "
                "import metrixlib.debugger.inside.start as metrix")


@dataclass(frozen=True)
class Target:
    kernel: Path
    program: Path | None
    place: str | None  # of the first stop
    is_graded: bool = False  # then, without a place, the first stop is where the test fails

    @property
    def executables(self) -> list[Path]:
        return [self.kernel, *filter(None, [self.program])]


def gdb_command(call: str, *options: str) -> list[str]:
    return [find_program("gdb-multiarch", "gdb"), "-q", "-nx", *options,
            "-ex", LOAD_HELPERS, "-ex", f"python metrix.{call}()"]


def gdb_environment(target: Target, **more: str | int) -> dict[str, str]:
    settings = vars(target) | {"kernel": os.path.relpath(target.kernel, TOP),
                               "program": os.path.relpath(target.program, TOP) if target.program else ""}
    return os.environ | {"METRIX_TOOLS": str(TOP / "tools"), "METRIX_DEBUG": json.dumps(settings | more)}


def locate(target: Target) -> list[int]:
    """The addresses of the first stop. Asking before the boot reports a misspelling at once."""
    done = subprocess.run(gdb_command("locate", "-batch"), cwd=TOP, stdin=subprocess.DEVNULL, text=True,
                          env=gdb_environment(replace(target, place=target.place or FIRST_STOP)),
                          capture_output=True)
    if addresses := re.findall(r"^address (\d+)$", done.stdout, re.MULTILINE):
        return list(map(int, addresses))
    hint = "" if target.program else " For a place in a user program, name that with PROGRAM=."
    raise MetrixError(f"cannot stop at {target.place or FIRST_STOP}: {done.stderr.strip()}{hint}")


def assemble_markers(folder: Path) -> Path:
    source = Path(__file__).with_name("markers.s")
    run_program(binutil("gcc"), "-m32", "-c", source, "-o", folder / "markers.o")
    return folder / "markers.o"


@contextlib.contextmanager
def running_gdb(target: Target, emulator: str, folder: Path,
                keys: int) -> Iterator["subprocess.Popen[bytes]"]:
    """It connects to the socket in `folder`, and writes the keys for the guest to `keys`."""
    environment = gdb_environment(target, emulator=emulator, keys=keys, socket=str(folder / SOCKET_NAME),
                                  markers=str(assemble_markers(folder)),
                                  entry=entry_point(target.kernel.read_bytes(), "the kernel"))
    command = gdb_command("converse") if os.isatty(0) else gdb_command("follow_script", "-batch")
    # Ctrl-C is for gdb, which stops the guest with it.
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(command, cwd=TOP, env=environment, pass_fds=[keys]) as gdb:
        try:
            yield gdb
        except BaseException:
            gdb.terminate()
            raise
