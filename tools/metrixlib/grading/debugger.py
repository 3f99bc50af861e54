"""The grader's Bochs, which runs a slice at a time. Between two slices the guest's time stands still."""

import os
import re
import socket
from collections.abc import Sequence
from pathlib import Path
from select import select

from .. import emulators
from ..debugger.bochs import (MAGIC_BREAKPOINTS, MOMENT_COMMAND, REDRAW_COMMAND, Bochs, Ended, moment_in,
                              require_debugger, time_in, write_start_up)
from ..debugger.recording import Recording, Witness
from ..debugger.replica import loading_disk
from ..emulators import Computer
from ..host import MetrixError

SERIAL_NAME = "com1.txt"

# The guest is stopped this often, so that its time can be compared with a limit.
SLICE_INSTRUCTIONS = emulators.INSTRUCTIONS_PER_SECOND // 4
# A processor that no interrupt wakes does not notice a time breakpoint, so Bochs is sent a SIGINT after using
# this much of the host's CPU on one slice. Elapsed time would not do: on a busy host the signal could arrive
# at the prompt, where it may lose a command.
PATIENCE_SECONDS = 3
POLL_SECONDS = 0.5
# Only for a Bochs that has stopped answering: a slow host must not change a score.
BACKSTOP_SECONDS = 120
CPU_TIME_FIELDS = slice(11, 13)  # in /proc/PID/stat, after the name


class Stuck(Exception):
    """Bochs has been silent for BACKSTOP_SECONDS."""

    def __init__(self, busy_share: float) -> None:
        super().__init__("Bochs does not answer")
        self.busy_share = busy_share  # of that time, for which it had a processor


class SlicedBochs(Bochs):
    """Starts in a folder that holds hda.img, and hdb.img if the computer has a second disk."""

    def __init__(self, computer: Computer, folder: Path) -> None:
        require_debugger()
        self.instructions = self.next_slice = 0
        self.guest_runs = False
        self.recording: Recording | None = None  # it gets all that we do to the machine
        self.was_signalled = False  # in its latest run
        launch = emulators.bochs_pc(computer, folder, f"mode=file, dev={SERIAL_NAME}", MAGIC_BREAKPOINTS)
        self.triple_fault_sign = launch.triple_fault_sign
        libraries = launch.environment, emulators.preload("plain_prompt.c", folder)
        launch.environment["LD_PRELOAD"] = " ".join(each.get("LD_PRELOAD", "") for each in libraries)
        write_start_up(folder, [])
        channel, theirs = socket.socketpair()
        # The log comes this way too. In a file, a guest could make it fill the disk.
        with theirs:
            self.process = launch.start(folder, theirs.fileno(), theirs.fileno(), theirs.fileno())
        try:
            super().__init__(self.process.pid, channel, folder)
        except (Ended, Stuck):
            self.stop()
            raise MetrixError(f"Bochs did not start: {self.complaint()}") from None

    def stop(self) -> None:
        """Pulls the plug."""
        self.process.kill()
        self.process.wait()
        self.channel.close()

    def complaint(self) -> str:
        """Why it ended, in its own words."""
        said = self.transcript.decode(errors="replace")
        reasons = re.findall(r">>PANIC<< (.*)", said) or said.strip().splitlines() or ["it said nothing"]
        return reasons[-1].strip()

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[CPU_TIME_FIELDS])) / os.sysconf("SC_CLK_TCK")

    def wait_for_output(self) -> None:
        """Counts polls, and reads no clock, so that time for which we were suspended does not count."""
        if select([self.channel], [], [], POLL_SECONDS)[0]:
            return
        start = interrupted_at = self.cpu_seconds()
        for _ in range(int(BACKSTOP_SECONDS / POLL_SECONDS)):
            if select([self.channel], [], [], POLL_SECONDS)[0]:
                return
            if self.guest_runs and (now := self.cpu_seconds()) > interrupted_at + PATIENCE_SECONDS:
                interrupted_at = now
                self.interrupt()
        raise Stuck((self.cpu_seconds() - start) / BACKSTOP_SECONDS)

    def resume(self) -> bool:
        """Runs the guest for a while. Returns whether it stopped at a magic breakpoint."""
        if self.instructions >= self.next_slice:
            self.next_slice = self.instructions + SLICE_INSTRUCTIONS
            self.ask(f"sb {SLICE_INSTRUCTIONS}")
        return "Magic breakpoint" in self.run("c")

    def run(self, command: str) -> str:
        """For a command that lets the guest execute."""
        if self.recording:
            self.record_disks(self.recording)
            self.recording.has_exited = True  # unless it answers
        self.guest_runs = True
        output = self.ask(command)
        self.guest_runs, self.was_signalled = False, self.interrupted
        self.instructions = time_in(output) or self.instructions
        if self.recording:
            self.recording.heard, self.recording.has_exited = self.executed(), False
            for name in self.recording.disks:
                os.utime(self.folder / name, (0, 0))
        if command == "c":
            self.record([REDRAW_COMMAND])
        return output

    def type_ahead(self, commands: Sequence[str]) -> str:
        self.record([command for command in commands if command.startswith("set")])
        return super().type_ahead(commands)

    def executed(self) -> int:
        """Unlike `instructions`, this stands still while the processor is halted."""
        return moment_in(self.ask(MOMENT_COMMAND))

    def record_disks(self, recording: Recording) -> None:
        """A check may write to a disk while the guest stands still. After each run, we date them at 0."""
        for name in recording.disks:
            if recording.heard and (self.folder / name).stat().st_mtime:
                recording.keep_disk(self.folder / name, str(recording.heard))
                self.record([loading_disk(str(recording.heard), name)])

    def record(self, changes: list[str]) -> None:
        if self.recording and changes:
            witness = None if self.was_signalled else Witness(self.instructions, self.registers())
            self.recording.note(self.recording.heard, witness).commands += changes
