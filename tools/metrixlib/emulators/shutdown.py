"""Has a guest sync and halt before its emulator is stopped, however our own run comes to its end.

The request is a message on COM1 that the kernel passes to init, so it does not matter what is reading the
keyboard. drivers/console/console.c is the other half.
"""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator

from ..host import say
from . import ENDING_SIGNALS
from .machine import HALT, MESSAGE_START, STOPPED, WRITE_FAILED, Machine

MESSAGES_OPTION = "serial.size_reports=1"
HALT_REQUEST = MESSAGE_START + bytes(4)

REPEAT_SECONDS = 1  # a guest that is still booting misses the request
# init gives processes 6 seconds to end. The deadline moves on for as long as the guest writes to its disks.
IDLE_SECONDS, LONGEST_SECONDS = 20, 300


def keep_asking(machine: Machine) -> None:
    """In a thread of its own, because sending waits for as long as the guest takes no input."""
    while not machine.ended:
        machine.send(HALT_REQUEST)
        time.sleep(REPEAT_SECONDS)


def halt(machine: Machine) -> None:
    """Returns when the machine has ended, or when it is clear that it will not."""
    if machine.ended or HALT.search(machine.latest):
        return
    threading.Thread(target=keep_asking, args=[machine], daemon=True).start()
    images = list(filter(None, [machine.disk, machine.computer.second_disk]))
    started = active = time.monotonic()
    written = None
    while machine.read() is not None and not HALT.search(machine.latest):
        now, stamps = time.monotonic(), [image.stat().st_mtime_ns for image in images if image.exists()]
        if stamps != written:
            written, active = stamps, now
        too_late = now > min(active + IDLE_SECONDS, started + LONGEST_SECONDS)
        if too_late or machine.latest.rstrip().endswith(STOPPED):
            say("Metrix did not halt when asked, so its plug is pulled")
            return
    if failure := WRITE_FAILED.search(machine.latest):
        say(failure[0].decode())


def ignore_signals() -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda *_: None)


def leave(number: int, _: object) -> None:
    # A closing terminal sends several, and the second must not cut the halt short.
    ignore_signals()
    sys.exit(128 + number)


@contextlib.contextmanager
def halting_first(machine: Machine) -> Iterator[None]:
    """For the main thread, and a machine that was booted with MESSAGES_OPTION."""
    handlers = {number: signal.signal(number, leave) for number in ENDING_SIGNALS}
    try:
        try:
            yield
        finally:
            ignore_signals()
    finally:
        halt(machine)
        for number, handler in handlers.items():
            signal.signal(number, handler)
