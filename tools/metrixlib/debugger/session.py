"""Starts a stopped machine and gdb, and relays the guest's console while they talk."""

import contextlib
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from ..emulators import Computer
from ..emulators.job import Receiver
from ..emulators.machine import Machine
from ..emulators.terminal import PROMPTS, SIZE_POLL_SECONDS, SizeReporter
from ..host import TOP, MetrixError, find_program, run_program, say
from .bochs import Bochs, Ended, binutil, read_symbols, require_debugger, write_start_up
from .bridge import Bridge

SOCKET_NAME = "gdb.socket"  # in the machine's folder, which only its owner can enter
FIRST_STOP = "kmain"

LOAD_HELPERS = ("python import os, sys; sys.path.insert(0, os.environ['METRIX_TOOLS']); "
                "import metrixlib.debugger.inside.start as metrix")


@dataclass(frozen=True)
class Target:
    kernel: Path
    program: Path | None
    place: str | None

    @property
    def executables(self) -> list[Path]:
        return [self.kernel, *filter(None, [self.program])]


def gdb_command(call: str, *options: str) -> list[str]:
    return [find_program("gdb-multiarch", "gdb"), "-q", "-nx", *options,
            "-ex", LOAD_HELPERS, "-ex", f"python metrix.{call}()"]


def gdb_environment(target: Target, **more: str | int) -> dict[str, str]:
    settings = {"kernel": os.path.relpath(target.kernel, TOP), "place": target.place,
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


class StoppedMachine(Machine):
    """Waits for a debugger before its first instruction."""

    def __init__(self, computer: Computer, disk: Path, target: Target) -> None:
        if computer.emulator == "bochs":
            require_debugger()
        # Bochs would put a program's names on the addresses of every other program too.
        self.symbols = read_symbols([target.kernel])
        super().__init__(computer, disk)

    def before_start(self, resources: contextlib.ExitStack) -> dict[str, int]:
        if self.computer.emulator == "qemu":
            self.launch.command += ["-S", "-gdb", f"unix:{SOCKET_NAME},server=on,wait=off"]
            return {}
        write_start_up(self.folder, self.symbols)
        self.channel, self.their_channel = socket.socketpair()
        resources.enter_context(self.channel)
        resources.enter_context(self.their_channel)
        return {"stdin": self.their_channel.fileno(), "stdout": self.their_channel.fileno()}

    def start_bridge(self) -> None:
        self.their_channel.close()
        try:
            bochs = Bochs(self.process, self.channel, self.folder)
        except Ended:
            raise MetrixError(f"bochs did not start:\n{self.log_tail()}") from None
        listener = self.resources.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(self.folder / SOCKET_NAME))
        listener.listen()
        symbols = {name: address for address, name in self.symbols}
        threading.Thread(target=lambda: Bridge(bochs, listener.accept()[0], symbols).serve(),
                         daemon=True).start()


class Console:
    """Shows what the guest prints, and types what arrives on the descriptor `keys`."""

    def __init__(self, machine: Machine, is_job: bool) -> None:
        self.machine = machine
        self.receiver = Receiver(self.show, self.show)
        self.is_job = is_job
        self.has_prompted = threading.Event()
        self.size = SizeReporter(machine)
        self.typed, self.keys = os.pipe()
        self.showing = threading.Thread(target=self.show_output, daemon=True)
        self.showing.start()
        threading.Thread(target=self.type_input, daemon=True).start()

    def show(self, data: bytes | bytearray) -> None:
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(data if sys.stdout.isatty() else data.replace(b"\r", b""))
            sys.stdout.buffer.flush()

    def show_output(self) -> None:
        text = self.receiver.console
        while (data := self.machine.read()) is not None:
            shown = len(text)
            if self.is_job:
                self.receiver.feed(data)
            else:
                text += data
            self.show(text[shown:])
            self.size.watch_for_invitation(text, len(text) - shown)
            if self.receiver.started or text.endswith(PROMPTS):
                self.has_prompted.set()

    def type_input(self) -> None:
        with contextlib.suppress(OSError):  # the terminal may hang up
            while True:
                # Before the first prompt, the boot loader might take the keys.
                watched = [self.typed] if self.has_prompted.is_set() else []
                typed = select.select(watched, [], [], SIZE_POLL_SECONDS)[0]
                self.size.report_any_change()
                if typed:
                    self.machine.send(os.read(self.typed, 1024))

    def finish(self) -> None:
        self.machine.stop()
        self.showing.join()
        if self.machine.saw_triple_fault():
            say("triple fault: the processor shut down")


def assemble_markers(folder: Path) -> Path:
    source = Path(__file__).with_name("markers.s")
    run_program(binutil("gcc"), "-m32", "-c", source, "-o", folder / "markers.o")
    return folder / "markers.o"


def debug(computer: Computer, image: Path, target: Target, is_job: bool) -> int:
    with StoppedMachine(computer, image, target) as machine:
        assert isinstance(machine, StoppedMachine)
        if computer.emulator == "bochs":
            machine.start_bridge()
        console = Console(machine, is_job)
        environment = gdb_environment(target, emulator=computer.emulator, keys=console.keys,
                                      socket=str(machine.folder / SOCKET_NAME),
                                      markers=str(assemble_markers(machine.folder)))
        command = gdb_command("converse") if os.isatty(0) else gdb_command("follow_script", "-batch")
        # Ctrl-C is for gdb, which stops the guest with it.
        signal.signal(signal.SIGINT, lambda *_: None)
        try:
            return subprocess.run(command, cwd=TOP, env=environment, pass_fds=[console.keys]).returncode
        finally:
            console.finish()
