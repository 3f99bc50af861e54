"""The grader's Bochs, which runs a slice at a time. Between two slices the guest's time stands still."""

import os
import re
import socket
from pathlib import Path
from select import select

from .. import emulators
from ..debugger.bochs import Bochs, Ended, require_debugger, write_start_up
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
        launch = emulators.launch_bochs(computer, folder, emulators.bochs_rom(), [
            emulators.bochs_disk("master", folder / "hda.img"),
            *([emulators.bochs_disk("slave", folder / "hdb.img")] if computer.second_disk else []),
            f"com1: enabled=1, mode=file, dev={SERIAL_NAME}", "magic_break: enabled=1"])
        self.triple_fault_sign = launch.triple_fault_sign
        write_start_up(folder, [])
        channel, theirs = socket.socketpair()
        # The log comes this way too. In a file, a guest could make it fill the disk.
        with theirs:
            process = launch.start(folder, theirs.fileno(), theirs.fileno(), theirs.fileno())
        try:
            super().__init__(process, channel, folder)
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
        self.guest_runs = True
        output = self.ask(command)
        self.guest_runs = False
        if stops := re.findall(r"Next at t=(\d+)", output):
            self.instructions = int(stops[-1])
        return output
