"""Bochs, driven through its debugger. Between two calls of resume() the guest's time stands still."""

import os
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

from .. import emulators
from ..emulators import Computer
from ..host import MetrixError

PROMPT = re.compile(rb"<bochs:\d+> ")
REGISTER = re.compile(r"\b[er]([abcd]x|[sb]p|[sd]i|ip): (?:0x|[0-9a-f]{8}_)([0-9a-f]{8})")
SERIAL_NAME = "com1.txt"

# The guest is stopped this often, so that its time can be compared with a limit.
SLICE_TICKS = emulators.INSTRUCTIONS_PER_SECOND // 4
# A processor that no interrupt wakes does not notice a time breakpoint, so Bochs is sent a SIGINT after using
# this much of the host's CPU on one slice. Elapsed time would not do: on a busy host the signal could arrive
# at the prompt, where it may lose a command.
PATIENCE_SECONDS = 3
POLL_SECONDS = 0.5
# Only for a Bochs that has stopped answering: a slow host must not change a score.
BACKSTOP_SECONDS = 120
CPU_TIME_FIELDS = slice(11, 13)  # in /proc/PID/stat, after the name
LOG_TAIL = 1 << 16
PIPELINE_DEPTH = 128


class BochsEnded(Exception):
    pass


class BochsStuck(Exception):
    pass


class Debugger:
    """Starts Bochs in a folder that holds hda.img, and hdb.img if the computer has a second disk."""

    def __init__(self, computer: Computer, folder: Path) -> None:
        if not emulators.bochs_has_debugger():
            raise MetrixError("grading needs a Bochs that was built with its debugger, as Debian's is")
        self.folder = folder
        self.ticks = self.next_slice = 0
        self.log = b""
        launch = emulators.launch_bochs(computer, folder, emulators.bochs_rom(), [
            emulators.bochs_disk("master", folder / "hda.img"),
            *([emulators.bochs_disk("slave", folder / "hdb.img")] if computer.second_disk else []),
            f"com1: enabled=1, mode=file, dev={SERIAL_NAME}", "magic_break: enabled=1"])
        self.triple_fault_sign = launch.triple_fault_sign
        (folder / "debugger").write_text("")
        guard = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        self.process = subprocess.Popen(
            guard + launch.command, cwd=folder, env=os.environ | launch.environment, bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)
        try:
            self.read_prompts(1)
        except (BochsEnded, BochsStuck):
            self.stop()
            raise MetrixError(f"Bochs did not start:\n{self.log[-800:].decode(errors='replace')}") from None

    def stop(self) -> None:
        """Pulls the plug."""
        with self.process:
            self.process.kill()

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[CPU_TIME_FIELDS])) / os.sysconf("SC_CLK_TCK")

    def read_prompts(self, count: int, running: bool = False) -> str:
        assert self.process.stdout
        output, backstop = b"", time.monotonic() + BACKSTOP_SECONDS
        patience = 0.0
        while len(PROMPT.findall(output)) < count:
            if time.monotonic() > backstop:
                raise BochsStuck
            if select.select([self.process.stdout], [], [], POLL_SECONDS)[0]:
                data = self.process.stdout.read(LOG_TAIL)
                if not data:
                    raise BochsEnded
                output, self.log = (output + data)[-4 * LOG_TAIL:], (self.log + data)[-LOG_TAIL:]
            elif running and not patience:
                patience = self.cpu_seconds() + PATIENCE_SECONDS
            elif running and self.cpu_seconds() > patience:
                patience = 0
                self.process.send_signal(signal.SIGINT)
        return output.decode(errors="replace")

    def send(self, *lines: str) -> str:
        """Returns all that these commands printed. Only the last may be `c`."""
        assert self.process.stdin
        output = ""
        for start in range(0, len(lines), PIPELINE_DEPTH):
            batch = lines[start:start + PIPELINE_DEPTH]
            try:
                self.process.stdin.write("".join(f"{line}\n" for line in batch).encode())
            except BrokenPipeError:
                raise BochsEnded from None
            output += self.read_prompts(len(batch), running=batch[-1] == "c")
        return output

    def resume(self) -> bool:
        """Runs the guest for a while. Returns whether it stopped at a magic breakpoint."""
        alarm = []
        if self.ticks >= self.next_slice:
            self.next_slice = self.ticks + SLICE_TICKS
            alarm = [f"sb {SLICE_TICKS}"]
        output = self.send(*alarm, "c")
        if stops := re.findall(r"Next at t=(\d+)", output):
            self.ticks = int(stops[-1])
        return "Magic breakpoint" in output

    def registers(self) -> dict[str, int]:
        """The general registers by their 32-bit names, which a Bochs built for 64 bits does not use."""
        found = REGISTER.findall(self.send("r"))
        return {f"e{name}": int(value, 16) for name, value in found}

    def read_memory(self, address: int, size: int) -> bytes:
        """As much as is mapped."""
        file = self.folder / "memory"
        file.unlink(missing_ok=True)
        if size:
            self.send(f'writemem "{file.name}" {address:#x} {size}')
        return file.read_bytes() if file.exists() else b""

    def write_page(self, address: int, data: bytes) -> bool:
        """Writes from the start of a page. Returns false if that is not mapped."""
        page = re.search(r"maps to physical page (0x[0-9a-f]+)", self.send(f"page {address:#x}"))
        if page:
            words = [(int(page[1], 16) + at, data[at:at + 4]) for at in range(0, len(data), 4)]
            self.send(*(f"setpmem {at:#x} 4 {int.from_bytes(word, 'little'):#x}" for at, word in words))
        return bool(page)
