"""A session of gdb's, over QEMU's own stub or over our bridge to Bochs."""

import contextlib
import socket
import subprocess
from pathlib import Path

from ..emulators import Computer
from ..emulators.machine import POLL_SECONDS, Machine
from ..host import MetrixError, say
from .bochs import read_entry, read_symbols, require_debugger
from .bridge import ASTRAY, Bridge
from .console import Console
from .frontend import SOCKET_NAME, Target, running_gdb
from .recording import Scene
from .replica import Stops
from .stepping import Stepper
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


def go_to_start(stepper: Stepper, target: Target, places: list[int]) -> None:
    """In a test of the grader's, the boot and any earlier test are passed over, unless AT is only there."""
    runs = stepper.scene.runs or [(0, 0, "")]
    index, moment, _ = runs[0 if target.place else -1]
    if not target.place and index < len(stepper.scene.machines) - 1:
        index, moment = len(stepper.scene.machines) - 1, 0
    stepper.visit(index, moment)
    if target.place and moment:
        stepper.timeline.pin()
        if not stepper.reaches(Stops().also_at(*places[:16])):
            say(f"the test itself never gets to {target.place}, so the session starts from the boot")
            index, moment = 0, 0
        stepper.visit(index, moment)


def accept(listener: socket.socket, gdb: "subprocess.Popen[bytes]") -> socket.socket | None:
    listener.settimeout(POLL_SECONDS)
    while gdb.poll() is None:
        with contextlib.suppress(TimeoutError):
            return listener.accept()[0]
    return None


def debug_bochs(scene: Scene, target: Target, places: list[int], is_job: bool, is_paced: bool) -> int:
    """With `is_paced`, the guest's time keeps to the host's from its first prompt on, for a person."""
    require_debugger()
    # Bochs would put a program's names on the addresses of every other program too.
    symbols = read_symbols([target.kernel])
    console, folder = Console(is_job, target.kernel), scene.machines[0].folder
    with contextlib.ExitStack() as resources:
        stepper = Stepper(scene, target.is_graded, read_entry(target.kernel), symbols, console, resources)
        stepper.is_paced = lambda: is_paced and console.has_prompted
        listener = resources.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(folder / SOCKET_NAME))
        listener.listen()
        if target.is_graded:
            console.is_shown = False
            try:
                go_to_start(stepper, target, places)
            except Astray:
                raise MetrixError(ASTRAY) from None
            stepper.replay_output()
            console.is_shown = True
        with running_gdb(target, "bochs", folder, console.keys) as gdb:
            if connection := accept(listener, gdb):
                Bridge(stepper, connection).serve()
    return gdb.returncode
