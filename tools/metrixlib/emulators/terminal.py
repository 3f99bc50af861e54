"""Connects this terminal, or a pipe, to a machine's console."""

import contextlib
import os
import select
import struct
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator

from ..host import say
from .machine import DUMP_REQUEST, MESSAGE_START, RESTARTING, Machine
from .shutdown import halting_first
from .source_lines import Annotator, Symbols

QUIT_KEY = MESSAGE_START
HOW_TO_QUIT = "type `halt` to stop; Ctrl-] pulls the plug, which loses the last seconds' writes"
DUMP_KEY = b"\x1e"
HOW_TO_DUMP = "if Metrix hangs, Ctrl-^ shows what each process waits for"
HOLD_SECONDS = 1  # for the rest of a line that is to be annotated
STDIN, STDOUT, STDERR = 0, 1, 2
PROMPTS = (b"# ", b"$ ", b"> ")
CONTINUATION_PROMPT = b"\n> "
PATIENCE_SECONDS, PATIENCE_LINES = 2, 5
REMEMBERED_BYTES = 1 << 13

# drivers/console/console.c is the other half. A report before the invitation would be taken for typing.
SIZE_INVITATION = b"com1: taking the terminal's size"
SIZE_POLL_SECONDS = 0.02
QUIT_KEY_AS_TEXT = MESSAGE_START + bytes(3) + QUIT_KEY

SIGNAL_KEYS = (b"\x03", b"\x1a", b"\x1c")
BYTES_PER_SECOND = 11520  # at 115200 baud
BURST_BYTES = 8192
KEY_GAP_SECONDS = 0.06  # the least between a person's keys, as in user/bin/sh/editor.c


class KeyQueue:
    """Holds a long paste back to the speed of COM1, by a token bucket.

    What the emulator has been given, it delivers in order, so a ^C would wait minutes behind a megabyte.
    What is still here can be discarded, as the guest discards what it has not read.
    """

    def __init__(self) -> None:
        self.waiting = bytearray()
        self.tokens, self.time = float(BURST_BYTES), time.monotonic()
        self.added_at, self.came_quickly = float("-inf"), False

    def add(self, keys: bytes) -> None:
        # A key that comes alone was typed. One within a paste keeps its place.
        if keys in SIGNAL_KEYS:
            self.waiting.clear()
        self.waiting += keys
        earlier, self.added_at = self.added_at, time.monotonic()
        self.came_quickly = len(keys) > 1 or self.added_at - earlier < KEY_GAP_SECONDS

    def take(self) -> bytes:
        earlier, self.time = self.time, time.monotonic()
        self.tokens = min(self.tokens + (self.time - earlier) * BYTES_PER_SECOND, BURST_BYTES)
        keys = bytes(self.waiting[:int(self.tokens)])
        # The shell completes if a pause follows a tab, and an emulator's clock can stretch any gap into a
        # pause. So a pasted tab is kept back until it can go with the byte after it.
        if len(keys) < len(self.waiting):
            keys = keys.rstrip(b"\t") or keys
        elif self.came_quickly and self.time - self.added_at < KEY_GAP_SECONDS:
            keys = keys.rstrip(b"\t")
        self.tokens -= len(keys)
        del self.waiting[:len(keys)]
        return keys


def write_out(data: bytes) -> None:
    """Without a buffer, which Python would try to flush at exit into a terminal that may be stuck."""
    while data:
        select.select([], [STDOUT], [])
        data = data[os.write(STDOUT, data):]


@contextlib.contextmanager
def raw_mode() -> Iterator[None]:
    """Hands every key to the guest, ^C and ^Z included."""
    saved = termios.tcgetattr(STDIN)
    try:
        tty.setraw(STDIN, termios.TCSANOW)
        yield
    finally:
        # The terminal may have hung up.
        with contextlib.suppress(termios.error):
            termios.tcsetattr(STDIN, termios.TCSANOW, saved)


class SizeReporter:
    """Tells a guest that has asked for it the size of our terminal."""

    def __init__(self, send: Callable[[bytes], object]) -> None:
        self.send = send
        self.is_invited = False
        self.reported: os.terminal_size | None = None

    def watch_for_invitation(self, console: bytearray, added: int) -> None:
        """So many bytes have just been added to the console."""
        if RESTARTING in console[-added - len(RESTARTING) + 1:]:
            self.is_invited = False
        if SIZE_INVITATION in console[-added - len(SIZE_INVITATION) + 1:]:
            self.is_invited, self.reported = True, None

    def report_any_change(self) -> None:
        """For the thread that sends the keys too, so that the two cannot mix."""
        if self.is_invited and (size := os.get_terminal_size(STDIN)) != self.reported and all(size):
            self.reported = size
            self.send(MESSAGE_START + struct.pack("<HH", size.lines, size.columns))


class Terminal:
    def __init__(self, machine: Machine, symbols: Symbols) -> None:
        self.machine = machine
        machine.console_is_shown = os.path.sameopenfile(STDOUT, STDERR)
        self.annotator = Annotator(symbols)
        self.console = bytearray()
        self.at_prompt = threading.Event()
        self.unplugged = self.hung_up = False
        self.keys = KeyQueue()
        self.size = SizeReporter(machine.send)

    def read_keys(self) -> bytes:
        """Waits for keys, and meanwhile sends earlier ones and reports any new size."""
        while True:
            self.machine.send(self.keys.take())
            typed = select.select([STDIN], [], [], SIZE_POLL_SECONDS)[0]
            self.size.report_any_change()
            if typed:
                return os.read(STDIN, 1024)

    def relay_keys(self) -> None:
        with contextlib.suppress(OSError):
            while keys := self.read_keys():
                if QUIT_KEY in keys:
                    self.unplugged = True
                    self.machine.stop()
                    return
                if keys == DUMP_KEY:  # typed, and not within a paste
                    self.machine.send(DUMP_REQUEST)
                else:
                    self.keys.add(keys)
        self.hung_up = True

    def relay_script(self) -> None:
        """Types piped input a line at a time, so that each follows its prompt, and then halts."""
        self.at_prompt.wait()
        unanswered = 0
        # Under nohup, standard input cannot be read.
        with contextlib.suppress(OSError), open(STDIN, "rb", buffering=0, closefd=False) as script:
            for line in script:
                self.at_prompt.clear()
                self.machine.send(line.rstrip(b"\r\n").replace(QUIT_KEY, QUIT_KEY_AS_TEXT) + b"\r")
                # The line may have gone to a program that shows no prompt. If several have, the rest may too.
                answered = self.at_prompt.wait(PATIENCE_SECONDS if unanswered < PATIENCE_LINES else 0)
                unanswered = 0 if answered else unanswered + 1
        if not self.machine.computer.window:
            self.at_prompt.wait()
            self.machine.send(b"halt\r")

    def show_output(self) -> None:
        """Returns when the machine has ended, or should."""
        last_heard = time.monotonic()
        while not (self.hung_up or self.machine.asked_to_end()) and (data := self.machine.read()) is not None:
            write_out(self.annotator.feed(data))
            if data:
                last_heard = time.monotonic()
            elif time.monotonic() - last_heard > HOLD_SECONDS:
                write_out(self.annotator.flush())
            self.console += data
            self.size.watch_for_invitation(self.console, len(data))
            del self.console[:-REMEMBERED_BYTES]
            # Only a prompt that is followed by silence is waiting for input. A long here-document has too
            # many to wait for that.
            if self.console.endswith(CONTINUATION_PROMPT if data else PROMPTS):
                self.at_prompt.set()
            self.machine.check_deadline(self.console)
        write_out(self.annotator.flush())

    def run(self) -> None:
        """Returns when the machine has halted or the user has quit, and raises any other ending."""
        on_terminal = os.isatty(STDIN)
        if on_terminal:
            say(HOW_TO_DUMP)
            say(HOW_TO_QUIT)
        with raw_mode() if on_terminal else contextlib.nullcontext(), halting_first(self.machine):
            relay = self.relay_keys if on_terminal else self.relay_script
            threading.Thread(target=relay, daemon=True).start()
            self.show_output()
            ended_by_itself = self.machine.ended and not self.unplugged
        if ended_by_itself:
            self.machine.check_ending(self.console)
        else:
            with contextlib.suppress(OSError):
                write_out(b"\n")
