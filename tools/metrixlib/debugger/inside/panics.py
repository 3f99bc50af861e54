"""Stops the machine at a panic, and selects the frame that a student wants to see."""

import re
from typing import Any

from . import gdb

# These files only report a failure.
REPORTERS = re.compile(r"kern/core/power\.c|kern/sys/trap\.c|kern/observe/check/|arch/x86/entry\.asm")


def is_reporter(frame: Any) -> bool:
    table = frame.find_sal().symtab
    return not table or frame.type() == gdb.SIGTRAMP_FRAME or bool(REPORTERS.search(table.filename))


def has_panicked() -> bool:
    return bool(gdb.parse_and_eval('$_any_caller_is("report_and_stop", 3)'))


class PanicStop(gdb.Breakpoint):  # type: ignore[misc]
    """Stops after a panic has been printed, while its stack can still be examined."""

    def stop(self) -> bool:
        return has_panicked()


def note_stop(event: Any) -> None:
    if any(isinstance(point, PanicStop) for point in getattr(event, "breakpoints", ())) and has_panicked():
        print("The kernel has panicked. `backtrace` shows how it got here.")
        frame = gdb.newest_frame()
        while frame and is_reporter(frame):
            frame = frame.older()
        (frame or gdb.newest_frame()).select()
        gdb.execute("frame")


def install() -> None:
    PanicStop("power_off", internal=True).silent = True
    gdb.events.stop.connect(note_stop)
