"""What the fixtures of conftest.py hand to a test."""

import re
import socket
import time
from dataclasses import dataclass
from pathlib import Path

from metrixlib import disk
from metrixlib.emulators.machine import readable

VGA_TEXT_ADDRESS, VGA_TEXT_SIZE = 0xB8000, 0x8000
VGA_INDEX_PORT, VGA_DATA_PORT, VGA_START_HIGH, VGA_START_LOW = 0x3D4, 0x3D5, 0x0C, 0x0D
COLUMNS, ROWS = 80, 25

KEY_NAMES = dict(zip(" \n\t\b-=[];'`\\,./", "spc ret tab backspace minus equal bracket_left bracket_right "
                     "semicolon apostrophe grave_accent backslash comma dot slash".split()))
UNSHIFTED = dict(zip('!@#$%^&*()_+{}:"~|<>?', "1234567890-=[];'`\\,./"))


@dataclass
class Result:
    """A finished command."""

    status: int
    stdout_bytes: bytes
    stderr_bytes: bytes
    console: str  # the kernel's messages, and whatever was written to /dev/console
    image: Path  # the disk afterwards; its root filesystem starts at disk.ROOT_OFFSET

    @property
    def stdout(self):
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self):
        return self.stderr_bytes.decode(errors="replace")

    def file(self, path):
        """The contents of a file that the command left on the root filesystem."""
        return disk.read_files(self.image, path)[path].data


class Console:
    """A running machine, driven over COM1. Text comes without carriage returns."""

    def __init__(self, machine):
        self.machine = machine
        self.image = machine.disk
        self.received = bytearray()
        self.position = 0

    @property
    def transcript(self):
        return readable(self.received)

    def send(self, text):
        self.machine.send(text if isinstance(text, bytes) else text.encode())

    def expect(self, pattern, timeout=60):
        """Waits for a regular expression, and returns the text from the last match to the end of this one."""
        deadline = time.monotonic() + timeout
        while not (match := re.search(pattern, unread := self.transcript[self.position:])):
            data = self.machine.read()
            if data is None:
                self.machine.check_ending(self.received)
            assert data is not None and time.monotonic() < deadline, f"no {pattern!r} in:\n{unread}"
            self.received += data
        self.position += match.end()
        return unread[:match.end()]

    def prompt(self, timeout=60):
        return self.expect(r"# \Z", timeout)

    def command(self, line, timeout=60):
        """Types a line at the prompt, and returns what it prints before the next prompt's line."""
        self.send(line + "\r")
        self.expect("\n", timeout)
        text = self.prompt(timeout)
        return text[:text.rfind("\n") + 1]

    def halt(self):
        self.send("halt\r")
        self.expect(r"System halted\.")
        self.machine.stop()

    def monitor(self, line):
        """Runs a command of QEMU's monitor."""
        assert self.machine.computer.emulator == "qemu", "only QEMU has a monitor"
        return self.machine.ask_qemu("human-monitor-command", **{"command-line": line})

    def press(self, *keys):
        """Presses keys of the PS/2 keyboard, by QEMU's names: "a", "ret", "up", "ctrl-c"."""
        for key in keys:
            complaint = self.monitor(f"sendkey {key} 5")
            assert not complaint, complaint
            time.sleep(0.03)

    def type(self, text):
        """Types on the PS/2 keyboard."""
        for character in text:
            plain = UNSHIFTED.get(character, character.lower())
            self.press(("shift-" if plain != character else "") + KEY_NAMES.get(plain, plain))

    def choose(self, keys, once_shown="GRUB"):
        """Types at a boot menu. The BIOS keeps the keys until the menu asks for them."""
        deadline = time.monotonic() + 60
        while keys and once_shown not in (screen := self.screen()):
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)
        self.type(keys)

    def vga_register(self, index):
        """The guest may be moving the cursor through the same two ports, so it is paused meanwhile."""
        self.monitor("stop")
        guests = self.monitor(f"i /b {VGA_INDEX_PORT}").split("=")[1].strip()
        self.monitor(f"o /b {VGA_INDEX_PORT} {index}")
        value = int(self.monitor(f"i /b {VGA_DATA_PORT}").split("=")[1], 16)
        self.monitor(f"o /b {VGA_INDEX_PORT} {guests}")
        self.monitor("cont")
        return value

    def screen(self):
        """The 25 lines that the VGA shows. Call it while the guest is not printing."""
        start = self.vga_register(VGA_START_HIGH) << 8 | self.vga_register(VGA_START_LOW)
        self.monitor(f'pmemsave {VGA_TEXT_ADDRESS} {VGA_TEXT_SIZE} "screen"')
        text = (self.machine.folder / "screen").read_bytes()[2 * start::2].decode("cp437")
        return "\n".join(text[row * COLUMNS:(row + 1) * COLUMNS].rstrip(" \0") for row in range(ROWS))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
