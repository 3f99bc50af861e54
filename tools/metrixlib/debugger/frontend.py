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
from ..host import BUILD, TOP, MetrixError, find_program, replace_file, run_program, say
from .bochs import binutil

SOCKET_NAME = "gdb.socket"  # in the session's folder, which only its owner can enter
FIRST_STOP = "kmain"

FOR_EDITORS = BUILD / "debugger"  # as in .vscode/launch.json

LOAD_HELPERS = ("python import os, sys; sys.path.insert(0, os.environ['METRIX_TOOLS']); "
                "import metrixlib.debugger.inside.start as metrix")


@dataclass(frozen=True)
class Target:
    kernel: Path
    program: Path | None
    place: str | None  # of the first stop
    verdict: str = ""  # of a graded test. Then, without a place, the first stop is where it fails
    is_served: bool = False  # gdb is not ours to start, but an editor's

    @property
    def executables(self) -> list[Path]:
        return [self.kernel, *filter(None, [self.program])]


def find_gdb() -> str:
    return find_program("gdb-multiarch", "gdb")


def gdb_command(call: str, *options: str) -> list[str]:
    return [find_gdb(), "-q", "-nx", *options, "-ex", LOAD_HELPERS, "-ex", f"python metrix.{call}()"]


def gdb_environment(target: Target, **more: str | int) -> dict[str, str]:
    settings = vars(target) | {"kernel": os.path.relpath(target.kernel, TOP),
                               "program": os.path.relpath(target.program, TOP) if target.program else ""}
    return {"METRIX_TOOLS": str(TOP / "tools"), "METRIX_DEBUG": json.dumps(settings | more)}


def locate(target: Target) -> list[int]:
    """The addresses of the first stop. Asking before the boot reports a misspelling at once."""
    done = subprocess.run(gdb_command("locate", "-batch"), cwd=TOP, stdin=subprocess.DEVNULL, text=True,
                          env=os.environ | gdb_environment(replace(target, place=target.place or FIRST_STOP)),
                          capture_output=True)
    if addresses := re.findall(r"^address (\d+)$", done.stdout, re.MULTILINE):
        return list(map(int, addresses))
    hint = "" if target.program else " For a place in a user program, name that with PROGRAM=."
    raise MetrixError(f"cannot stop at {target.place or FIRST_STOP}: {done.stderr.strip()}{hint}")


def session_environment(target: Target, emulator: str, folder: Path, keys: int) -> dict[str, str]:
    """gdb connects to the socket in `folder`, and writes the keys for the guest to `keys`."""
    markers = folder / "markers.o"
    run_program(binutil("gcc"), "-m32", "-c", Path(__file__).with_name("markers.s"), "-o", markers)
    return gdb_environment(target, emulator=emulator, keys=keys, socket=str(folder / SOCKET_NAME),
                           markers=str(markers), entry=entry_point(target.kernel.read_bytes(), "the kernel"))


@contextlib.contextmanager
def running_gdb(target: Target, emulator: str, folder: Path,
                keys: int) -> Iterator["subprocess.Popen[bytes]"]:
    environment = os.environ | session_environment(target, emulator, folder, keys)
    command = gdb_command("converse") if os.isatty(0) else gdb_command("follow_script", "-batch")
    # Ctrl-C is for gdb, which stops the guest with it.
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(command, cwd=TOP, env=environment, pass_fds=[keys]) as gdb:
        try:
            yield gdb
        except BaseException:
            gdb.terminate()
            raise


@contextlib.contextmanager
def inviting_gdb(target: Target, folder: Path) -> Iterator[None]:
    """Leaves a script by which a gdb can join the session, and links to two files that an editor wants."""
    environment = session_environment(target, "bochs", folder, -1)
    lines = [f"python import os; os.environ.update({environment!a})", LOAD_HELPERS, "python metrix.attach()"]
    replace_file(FOR_EDITORS / "start.gdb", "".join(f"{line}\n" for line in lines).encode())
    for name, path in ("gdb", Path(find_gdb())), ("kernel", target.kernel):
        (FOR_EDITORS / name).unlink(missing_ok=True)
        (FOR_EDITORS / name).symlink_to(path)
    say(f"waiting for gdb to `source {(FOR_EDITORS / 'start.gdb').relative_to(TOP)}`. This is the console")
    try:
        yield
    finally:
        (FOR_EDITORS / "start.gdb").unlink(missing_ok=True)


def debug_on_host(command: list[str], place: str | None) -> int:
    """For a program of the host's, such as a driver on its fake card. It calls fail() to report a mistake."""
    signal.signal(signal.SIGINT, lambda *_: None)
    steps = ["set confirm off", "break fail", *([f"break {place}"] if place else []), "run", "backtrace"]
    options = [word for step in steps for word in ("-ex", step)]
    return subprocess.call([find_program("gdb"), "-q", "-nx", *options, "--args", *command], cwd=TOP)
