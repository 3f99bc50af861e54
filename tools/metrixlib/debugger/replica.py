"""A Bochs that can copy itself, with the help of tools/cloning.c, and that knows which moment it is at."""

import contextlib
import os
import re
import signal
import socket
import struct
from dataclasses import replace
from pathlib import Path
from select import select

from .. import emulators
from ..emulators import LOG_NAME
from ..host import TOP, MetrixError, run_program
from .bochs import (MAGIC_BREAKPOINTS, MOMENT_COMMAND, PRESENT, WORD_SIZE, Bochs, Ended, Refused, moment_in,
                    page_start, registers_in, time_in, write_start_up)
from .recording import Recording, Witness
from .stops import PAGE_TABLE_ENTRY, Stops, Watch

SERIAL_NAME = "com1"  # cloning.c has these two names as well
CLONES_NAME = "clones"
CLONE_SECONDS = 30
TYPED_IN_A_COMMAND = 200  # bytes; Bochs's command line is short
CREDENTIALS = struct.Struct("3i")  # pid, uid and gid
# A signal that finds Bochs at its prompt may lose a command, so a short run is left to end by itself.
PATIENCE_SECONDS = 1


def typing(data: bytes) -> list[str]:
    """The commands that make these bytes arrive on COM1."""
    return [f"source metrix-type-{data[at:at + TYPED_IN_A_COMMAND].hex()}"
            for at in range(0, len(data), TYPED_IN_A_COMMAND)]


def loading_disk(folder: str, name: str) -> str:
    """The command that gives a disk the contents of the file of its name in that folder of the recording."""
    return f"source metrix-disk-{folder}/{name}"


class Replica(Bochs):
    def __init__(self, pid: int, channel: socket.socket, folder: Path, clones: socket.socket) -> None:
        super().__init__(pid, channel, folder)
        self.clones = clones
        self.moment, self.time = 0, 0
        self.state: dict[str, int] = {}  # the registers
        self.witness: Witness | None = None
        self.armed = Stops()
        self.numbers: dict[int, int] = {}  # Bochs's number for each breakpoint, by address
        self.has_strays = False  # the user may have set breakpoints of Bochs's own

    def wait_for_output(self) -> None:
        if self.impatient and not select([self.channel], [], [], PATIENCE_SECONDS)[0]:
            super().wait_for_output()

    def stop(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.channel.close()

    def clone(self) -> "Replica":
        """Returns a copy that has no breakpoints."""
        self.ask("source metrix-clone")
        try:
            channel = self.clones.accept()[0]
        except TimeoutError:
            raise MetrixError("Bochs could not copy itself; is this host short of memory?") from None
        peer = channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
        copy = Replica(CREDENTIALS.unpack(peer)[0], channel, self.folder, self.clones)
        copy.moment, copy.time, copy.state, copy.witness = self.moment, self.time, self.state, self.witness
        if self.has_strays or self.armed != Stops():
            copy.type_ahead(["unwatch", *(f"d {number}" for number in copy.breakpoint_numbers())])
        return copy

    def has_table(self, watch: Watch) -> bool:
        """A user address has its page table only while its process lives."""
        table = self.physical_word(watch.entries[0])
        return bool(table & PRESENT) and page_start(table) == page_start(watch.entries[1])

    def page_of(self, watch: Watch) -> Watch | None:
        """The same watchpoint on physical memory as that is now mapped, if it is."""
        if not watch.entries:
            return watch
        if self.has_table(watch) and (entry := self.physical_word(watch.entries[1])) & PRESENT:
            return replace(watch, physical=page_start(entry) + watch.physical, entries=())
        return None

    def arm(self, stops: Stops) -> None:
        """Raises Refused if Bochs has no room for them all."""
        entries = {Watch(PAGE_TABLE_ENTRY, 0, "write", entry, WORD_SIZE)
                   for watch in stops.watches for entry in watch.entries}
        stops = replace(stops, watches=frozenset(filter(None, map(self.page_of, stops.watches))) | entries)
        for address in self.armed.breakpoints - stops.breakpoints:
            self.ask(f"d {self.numbers.pop(address)}")
        gone = {watch.physical for watch in self.armed.watches - stops.watches}
        for physical in gone:
            self.ask(f"unwatch {physical:#x}")  # which removes a read and a write watchpoint together
        self.armed = Stops(frozenset(self.numbers),
                           frozenset(watch for watch in self.armed.watches if watch.physical not in gone))
        for address in sorted(stops.breakpoints - self.armed.breakpoints):
            self.numbers[address] = self.add_breakpoint(address)
            self.armed = self.armed.also_at(address)
        for watch in stops.watches - self.armed.watches:
            if "inserted" not in (said := self.ask(f"watch {watch.kind} {watch.physical:#x} {watch.size}")):
                raise Refused(said.strip())
            self.armed = replace(self.armed, watches=self.armed.watches | {watch})

    def execute(self, command: str, impatient: socket.socket | None = None) -> str:
        """For a command that may let the guest run. Returns what it printed."""
        said = self.ask(command, impatient)
        was_interrupted, self.impatient = self.interrupted, None
        found = self.type_ahead([MOMENT_COMMAND, "r"])
        self.state = registers_in(found)
        if (moment := moment_in(found)) != self.moment or was_interrupted:
            self.moment, self.time = moment, time_in(said) or self.time
            self.witness = None if was_interrupted else Witness(self.time, self.state)
        return said

    def change(self, commands: list[str]) -> str:
        said = self.type_all(commands)
        self.state = self.registers()
        return said

    def peek(self, watch: Watch) -> list[str]:
        return re.findall(r"\t0x\w\w", self.ask(f"xp /{watch.size}bx {watch.physical:#x}"))


def switch_on(recording: Recording, symbols: list[tuple[int, str]],
              resources: contextlib.ExitStack) -> tuple[Replica, emulators.Launch]:
    """Returns the machine before its first instruction. The caller stops it, and all its copies."""
    computer, folder = recording.computer, recording.folder
    (folder / SERIAL_NAME).touch()
    launch = emulators.bochs_pc(computer, folder, f"mode=term, dev={SERIAL_NAME}", MAGIC_BREAKPOINTS)
    write_start_up(folder, symbols)
    sources = TOP / "tools/stopped_clock.c", TOP / "tools/cloning.c"
    run_program("gcc", "-shared", "-fPIC", *sources, "-ldl", "-o", folder / "cloning.so")
    launch.environment["LD_PRELOAD"] = "./cloning.so"
    clones = resources.enter_context(socket.socket(socket.AF_UNIX))
    clones.bind(str(folder / CLONES_NAME))
    clones.listen()
    clones.settimeout(CLONE_SECONDS)
    channel, theirs = socket.socketpair()
    with theirs, open(folder / LOG_NAME, "ab") as log:
        process = launch.start(folder, theirs.fileno(), theirs.fileno(), log.fileno())
    with channel, process:
        try:
            first = Replica(process.pid, channel, folder, clones)
            first.type_ahead(["source metrix-com1", *(loading_disk(".", name) for name in recording.disks)])
            return first.clone(), launch
        except Ended:
            raise MetrixError(f"bochs did not start:\n{(folder / LOG_NAME).read_text()[-800:]}") from None
        finally:
            process.kill()
