"""Stops the machine where something has gone wrong, and selects the frame that a student wants to see."""

import re
from typing import Any

from . import gdb, program

# These files only report a failure.
REPORTERS = re.compile(r"kern/core/power\.c|kern/sys/trap\.c|kern/observe/check/|arch/x86/entry\.asm|"
                       r"tests/guest/support/expect\.c")


def is_reporter(frame: Any) -> bool:
    table = frame.find_sal().symtab
    return not table or bool(REPORTERS.search(table.filename))


def first_suspect() -> Any:
    """The innermost frame, beyond the one that stopped, which is not part of the reporting."""
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    while (frame := frame.older()) and is_reporter(frame):
        continue
    return frame or gdb.newest_frame()


class FailureStop(gdb.Breakpoint):  # type: ignore[misc]
    message = ""
    latest: "FailureStop | None" = None  # the one that the machine stands at

    def __init__(self, place: str) -> None:
        super().__init__(place, internal=True)
        self.silent = True

    def has_failed(self) -> bool:
        return True

    def stop(self) -> bool:
        """A run backwards is looking for the cause, and passes these by."""
        if gdb.parameter("exec-direction") == "reverse" or not self.has_failed():
            return False
        FailureStop.latest = self
        return True


class PanicStop(FailureStop):
    """Stops after a panic has been printed, while its stack can still be examined."""

    message = "The kernel has panicked. `backtrace` shows how it got here."

    def has_failed(self) -> bool:
        return bool(gdb.parse_and_eval('$_any_caller_is("report_and_stop", 3)'))


class ExpectationStop(FailureStop):
    message = "The test's expectation has failed here."

    def has_failed(self) -> bool:
        return program.is_at_hand()


class FaultStop(FailureStop):
    message = "The test's program has faulted here."

    def has_failed(self) -> bool:
        return program.is_at_hand()


def note_resume(_: Any) -> None:
    FailureStop.latest = None


def note_stop(_: Any) -> None:
    if FailureStop.latest:
        print(FailureStop.latest.message)
        first_suspect().select()
        gdb.execute("frame")


def back_out_of_harness() -> None:
    """Goes back to the test's own line, so that `reverse-next` and `reverse-step` start from there."""
    if isinstance(FailureStop.latest, ExpectationStop) and (frame := gdb.selected_frame().newer()):
        gdb.execute("set suppress-cli-notifications on")
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.newer()
        frame.select()
        gdb.execute("reverse-finish", to_string=True)
        gdb.execute("set suppress-cli-notifications off")


def install(is_graded: bool, program_dies: bool) -> None:
    PanicStop("power_off")
    if program_dies:
        FaultStop("signal_force")
    if is_graded and program.state.path:
        program.load()
        # By address, since the program's symbols come and go.
        function = gdb.lookup_objfile(program.state.path).lookup_global_symbol("fail")
        if function:
            ExpectationStop(f"*{int(function.value().address)}")
    gdb.events.cont.connect(note_resume)
    gdb.events.stop.connect(note_stop)
