"""A session of gdb's, over QEMU's own stub or over our bridge to Bochs."""

import contextlib
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from ..emulators import Computer
from ..emulators.machine import POLL_SECONDS, Machine
from ..files.elf import entry_point
from ..host import MetrixError
from .bochs import read_symbols, require_debugger
from .bridge import ASTRAY, Bridge
from .console import Console
from .frontend import SOCKET_NAME, Target, inviting_gdb, running_gdb
from .recording import Recording
from .reverse import TwoWayStepper
from .timeline import Astray


class StoppedQemu(Machine):
    """Waits for a debugger before its first instruction."""

    def before_start(self, resources: contextlib.ExitStack) -> dict[str, int]:
        self.launch.command += ["-S", "-gdb", f"unix:{SOCKET_NAME},server=on,wait=off"]
        return {}


def debug_qemu(computer: Computer, image: Path, target: Target, is_job: bool) -> int:
    console = Console(is_job, target.kernel)
    with (StoppedQemu(computer, image) as machine, console.serving(machine),
          running_gdb(target, "qemu", machine.folder, console.keys) as gdb):
        return gdb.wait()


def accept(listener: socket.socket, gdb: "subprocess.Popen[bytes]") -> socket.socket | None:
    listener.settimeout(POLL_SECONDS)
    while gdb.poll() is None:
        with contextlib.suppress(TimeoutError):
            return listener.accept()[0]
    return None


def debug_bochs(machines: list[Recording], target: Target, is_job: bool = False, is_paced: bool = False,
                set_out: Callable[[TwoWayStepper], None] | None = None) -> int:
    """With `is_paced`, the guest's time keeps to the host's from its first prompt on, for a person.

    The grader's machines come with `set_out`, which moves them, unseen, to where the session is to begin.
    """
    require_debugger()
    # Bochs would put a program's names on the addresses of every other program too.
    symbols, entry = read_symbols([target.kernel]), entry_point(target.kernel.read_bytes(), "the kernel")
    console, folder = Console(is_job, target.kernel), machines[0].folder
    with contextlib.ExitStack() as resources:
        stepper = TwoWayStepper(machines, bool(set_out), entry, symbols, console, resources)
        stepper.is_paced = lambda: is_paced and console.has_prompted
        listener = resources.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(folder / SOCKET_NAME))
        listener.listen()
        if set_out:
            console.is_shown = False
            try:
                set_out(stepper)
            except Astray:
                raise MetrixError(ASTRAY) from None
            stepper.replay_output()
            console.is_shown, console.verdict = True, target.verdict
        if target.is_served:
            with inviting_gdb(target, folder), console.typed_on_terminal():
                Bridge(stepper, listener.accept()[0]).serve()
            return 0
        with running_gdb(target, "bochs", folder, console.keys) as gdb:
            if connection := accept(listener, gdb):
                Bridge(stepper, connection).serve()
    return gdb.returncode
