"""A running emulator, seen through COM1, and the verdict on how it ended.

An emulator's exit status does not tell a halt from a crash, so the verdict comes from what the kernel
printed last and from the emulator's log.
"""

import contextlib
import json
import os
import queue
import re
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from .. import emulators
from ..debugger.bochs import Ended, write_start_up
from ..disk import SECTOR_SIZE
from ..host import MetrixError, temporary_folder, try_lock
from . import CLOSED_NAME, ENDING_SIGNALS, LOG_NAME, Computer, hangs
from .processors import BochsProcessor, ImpatientBochs, Processor, QemuProcessor
from .source_lines import Symbols, symbols_for

MONITOR_SECONDS = 60
POLL_SECONDS = 0.1
HALTED = b"System halted."
STOPPED = b"System stopped."
WRITE_FAILED = re.compile(rb"\w+: a write FAILED[ -~]*")  # as the kernel halts
RESTARTING = b"Restarting.\r\n"
# A line about results may follow.
HALT = re.compile(re.escape(HALTED) + rb"(\r\nThe results .*)?\s*\Z")
RESTART = re.compile(re.escape(RESTARTING) + rb"(The results .*\n)?\Z")
LAST_WORDS_SIZE = 128
REGISTER_DUMP = re.compile(r"[A-Z0-9 ]+=|CPU Reset")
PENDING_SIGNALS = re.compile(rb"ShdPnd:\s*(\w+)")
PANIC = re.compile(rb"panic: .*?(System stopped\.|\Z)", re.DOTALL)
ON_STOP_NAME = "on-stop"

# Messages to a kernel that has serial.size_reports=1; drivers/console/console.c is the other half.
MESSAGE_START = b"\x1d"
DUMP_REQUEST = MESSAGE_START + bytes([0, 0, 0, 1])
DUMP = re.compile(rb"Processes and their kernel stacks:.*, running\r\n[^\n]*\n(    at [^\n]*\n)?", re.DOTALL)
DUMP_SECONDS = 5


class Panic(MetrixError):
    status = 123


class TripleFault(MetrixError):
    status = 122


class Timeout(MetrixError):
    status = 124


def readable(output: bytes | bytearray) -> str:
    return output.decode(errors="replace").replace("\r", "")


def last_words(console: bytes | bytearray) -> str:
    lines = readable(console).strip().splitlines()[-5:]
    if not lines:
        return "The kernel printed nothing."
    return "The console's last lines:\n" + "\n".join(f"  {line}" for line in lines)


@contextlib.contextmanager
def blocking(signals: Iterable[int]) -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Machine:
    """Boots `disk`, which it writes to. Use it in a `with`, which stops the emulator.

    A panic or a time-out is reported with the kernel's `symbols`. By default they are looked for in build/.
    """

    def __init__(self, computer: Computer, disk: Path, timeout: float | None = None,
                 symbols: Symbols | None = None) -> None:
        self.computer = computer
        self.disk = disk
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout if timeout else float("inf")
        self.triple_faulted = False
        self.output: queue.Queue[bytes | None] = queue.Queue()
        self.sending = threading.Lock()
        self.ended = False
        self.greeted = False
        self.latest = b""
        self.symbols_given = symbols
        self.console_is_shown = False  # where errors go, so that they need not quote it
        self.prompt_channel: socket.socket | None = None  # to Bochs's debugger
        with contextlib.ExitStack() as resources:
            self.folder = resources.enter_context(temporary_folder())
            (self.folder / "hda.img").symlink_to(disk.resolve())
            if computer.second_disk:
                self.attach(resources.enter_context(open(computer.second_disk, "r+b")))
            self.start(resources)
            self.resources = resources.pop_all()

    def __enter__(self) -> "Machine":
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    def attach(self, image: IO[bytes]) -> None:
        size = image.seek(0, os.SEEK_END)
        if size == 0 or size % SECTOR_SIZE:
            raise MetrixError(f"{image.name} is not a disk image: {size} bytes is no whole number of sectors")
        if not try_lock(image):
            raise MetrixError(f"{image.name} is in use by another run")
        (self.folder / "hdb.img").symlink_to(Path(image.name).resolve())

    def start(self, resources: contextlib.ExitStack) -> None:
        self.monitor, their_monitor = socket.socketpair()
        resources.enter_context(self.monitor).settimeout(MONITOR_SECONDS)
        self.replies = resources.enter_context(self.monitor.makefile())
        with their_monitor, socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            if self.computer.emulator == "bochs":
                self.launch = emulators.bochs(self.computer, self.folder, port)
            else:
                self.launch = emulators.qemu(self.computer, port, their_monitor.fileno())
            streams = self.before_start(resources)
            if self.computer.halts_first and self.computer.window:
                self.launch.environment |= emulators.preload("close_window.c", self.folder)
            # The emulator inherits the mask, so such signals to it only wait for asked_to_end() to see them.
            blocked = ENDING_SIGNALS if self.computer.halts_first else ()
            with open(self.folder / LOG_NAME, "wb") as log, blocking(blocked):
                self.process = self.launch.start(self.folder, streams.get("stdin", subprocess.DEVNULL),
                                                 streams.get("stdout", log.fileno()), log.fileno(),
                                                 [their_monitor.fileno()])
                resources.callback(self.stop)
            self.log = resources.enter_context(open(self.folder / LOG_NAME, "rb"))
            self.serial = resources.enter_context(self.accept(listener))
        if self.computer.window and self.computer.emulator == "qemu":
            self.await_window()
        threading.Thread(target=self.receive, daemon=True).start()

    def await_window(self) -> None:
        """QEMU connects COM1 before it opens its window, but answers its monitor only afterwards."""
        try:
            self.ask_qemu("query-status")
        except MetrixError:
            raise MetrixError(f"qemu did not start:\n{self.log_tail()}") from None

    def ask_qemu(self, command: str, **arguments: str | int) -> Any:
        """Gives a command of QMP, the protocol of QEMU's monitor, and returns the answer."""
        if not self.greeted:
            self.greeted = True
            self.ask_qemu("qmp_capabilities")
        with contextlib.suppress(OSError):
            self.monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
            for reply in map(json.loads, self.replies):
                if "error" in reply:
                    raise MetrixError(f"qemu refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
        raise MetrixError(f"qemu did not answer {command}:\n{self.log_tail()}")

    def before_start(self, resources: contextlib.ExitStack) -> dict[str, int]:
        """A subclass may change `launch` here, and give descriptors for the emulator's stdin and stdout."""
        if self.computer.emulator != "bochs" or not self.timeout or not emulators.bochs_has_debugger():
            return {}
        # Bochs quits whenever its debugger stops, unless processor() has emptied this file first.
        (self.folder / ON_STOP_NAME).write_text("quit\n")
        write_start_up(self.folder, [], ["c", f"source {ON_STOP_NAME}"])
        ours, theirs = socket.socketpair()
        self.prompt_channel = resources.enter_context(ours)
        resources.enter_context(theirs)
        return {"stdin": theirs.fileno(), "stdout": theirs.fileno()}

    def accept(self, listener: socket.socket) -> socket.socket:
        listener.settimeout(POLL_SECONDS)
        while self.process.poll() is None:
            self.check_deadline(b"")
            with contextlib.suppress(TimeoutError):
                connection = listener.accept()[0]
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection
        raise MetrixError(f"{self.computer.emulator} did not start:\n{self.log_tail()}")

    def receive(self) -> None:
        """Drains COM1 all the time, so that a slow reader of our output cannot make the guest lose any."""
        with contextlib.suppress(OSError):
            while data := self.serial.recv(1 << 16):
                self.output.put(data)
        self.output.put(None)

    def stop(self) -> None:
        """Pulls the plug. Both emulators write through to the image, so finished disk writes are kept."""
        self.process.kill()
        self.process.wait()

    def send(self, data: bytes) -> None:
        # If the machine has gone, read() says so.
        with self.sending, contextlib.suppress(OSError):
            self.serial.sendall(data)

    def read(self) -> bytes | None:
        """What COM1 sent, which after a short wait may be nothing; None once the machine has ended."""
        if self.ended:
            return None
        try:
            data = self.output.get(timeout=POLL_SECONDS)
        except queue.Empty:
            data = b""
        if RESTART.search(self.latest) and data is not None:
            # A triple fault is one way to reset a PC, and QEMU's BIOS uses it.
            self.log.seek(0, os.SEEK_END)
        elif data == b"" and self.saw_triple_fault():
            # QEMU would boot again, for ever.
            self.stop()
        self.latest = (self.latest + (data or b""))[-LAST_WORDS_SIZE:]
        self.ended = data is None
        return data

    def asked_to_end(self) -> bool:
        """Whether the window of a machine that halts first has been closed, or its emulator signalled."""
        with contextlib.suppress(OSError):
            pending = PENDING_SIGNALS.findall(Path(f"/proc/{self.process.pid}/status").read_bytes())
            if any(int(mask, 16) >> (number - 1) & 1 for mask in pending for number in ENDING_SIGNALS):
                return True
        return (self.folder / CLOSED_NAME).exists()

    def saw_triple_fault(self) -> bool:
        self.triple_faulted |= self.launch.triple_fault_sign in self.log.read()
        return self.triple_faulted

    def log_tail(self) -> str:
        lines = readable((self.folder / LOG_NAME).read_bytes()).strip().splitlines()
        return "\n".join([line for line in lines if not REGISTER_DUMP.match(line)][-8:])

    def quote(self, console: bytes | bytearray) -> str:
        return "" if self.console_is_shown else f" {last_words(console)}"

    def kernel_symbols(self) -> Symbols | None:
        return self.symbols_given or symbols_for(self.disk)

    def check_for_panic(self, console: bytes | bytearray) -> None:
        if panic := PANIC.search(console):
            if self.console_is_shown:
                raise Panic("the kernel panicked")
            report, symbols = readable(panic[0]).strip(), self.kernel_symbols()
            raise Panic(f"the kernel panicked\n{symbols.annotate(report) if symbols else report}")

    def processor(self) -> Processor:
        """Stops the guest, for good."""
        if not self.prompt_channel:
            return QemuProcessor(self.ask_qemu, self.folder)
        (self.folder / ON_STOP_NAME).write_text("")
        self.process.send_signal(signal.SIGINT)
        bochs = ImpatientBochs(self.process.pid, self.prompt_channel, self.folder)
        return BochsProcessor(bochs, bochs.ask)

    def ask_for_dump(self) -> str:
        self.send(DUMP_REQUEST)
        answer, deadline = b"", time.monotonic() + DUMP_SECONDS
        while time.monotonic() < deadline and (data := self.read()) is not None:
            answer += data
            if not data and DUMP.search(answer):
                break
        if dump := DUMP.search(answer):
            return readable(dump[0]).strip()
        return "The kernel does not answer, so its interrupts may be masked. `make debug` can stop it there."

    def whereabouts(self) -> str:
        """What the guest is doing, as lines of text; or nothing, if there is no way to tell."""
        if not self.latest or not (symbols := self.kernel_symbols()):
            return ""
        # A machine with the user's files has yet to halt, so it is not stopped.
        if self.computer.halts_first:
            return symbols.annotate(self.ask_for_dump())
        if self.computer.emulator == "bochs" and not self.prompt_channel:
            return ""
        try:
            return f"The processor is in {hangs.whereabouts(self.processor(), symbols)}"
        except (Ended, MetrixError):
            return "The machine ended while it was being examined."

    def check_deadline(self, console: bytes | bytearray) -> None:
        if time.monotonic() > self.deadline:
            self.check_for_panic(console)
            raise Timeout(f"timed out after {self.timeout:g} s of the host's time."
                          f"{self.quote(console)}\n{self.whereabouts()}".rstrip())

    def check_ending(self, console: bytes | bytearray) -> None:
        """Raises the reason why the machine ended, unless it halted in good order."""
        if HALT.search(console[-LAST_WORDS_SIZE:]):
            return
        self.check_for_panic(console)
        if console.rstrip().endswith(STOPPED):
            raise MetrixError(f"the kernel could not go on.{self.quote(console)}")
        if self.saw_triple_fault():
            raise TripleFault(f"triple fault: the processor shut down.{self.quote(console)}")
        raise MetrixError(f"{self.computer.emulator} ended before Metrix halted.{self.quote(console)}\n"
                          f"Its log ends:\n{self.log_tail()}")
