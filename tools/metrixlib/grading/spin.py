"""Tells a kernel that loops from one that is busy, well before a test's time has run out.

The proctor makes a system call five times a second, and a kernel that sleeps or returns to user mode lets it.
So a kernel that runs for long with no new call has stayed in one place.
"""

from ..debugger.bochs import KERNEL_BASE
from ..emulators import INSTRUCTIONS_PER_SECOND
from .debugger import SlicedBochs
from .kernel import Kernel

SHARE, LEAST_SECONDS = 0.1, 1.0  # of a program's time
REPEAT_SECONDS = 0.2  # in a function where this kernel has been found looping already


class Spin:
    """Watches the kernel while it carries out one order, which has so many seconds."""

    def __init__(self, bochs: SlicedBochs, kernel: Kernel, seconds: float) -> None:
        self.bochs, self.kernel = bochs, kernel
        self.limit = max(seconds * SHARE, LEAST_SECONDS)
        self.calls: int | None = None  # the kernel's count of them
        self.start = 0
        self.functions: set[str] = set()  # that it has been seen in since then

    def seconds(self) -> float:
        """For how long each look has found it in the kernel, with no new call. Idle time does not count."""
        address = self.bochs.registers()["eip"]
        if address < KERNEL_BASE or not self.kernel.call_counter:
            self.calls = None
            return 0
        calls, now = self.bochs.word(self.kernel.call_counter), self.bochs.executed()
        if calls != self.calls:
            self.calls, self.start, self.functions = calls, now, set()
        self.functions.add(self.kernel.function_at(address))
        return (now - self.start) / INSTRUCTIONS_PER_SECOND

    def broken_rule(self) -> str:
        """Looks at the kernel, between two slices. If it loops, returns what was expected of it."""
        seconds = self.seconds()
        if seconds >= self.limit:
            self.kernel.known_loops |= self.functions
            return f"the kernel returns or sleeps within {self.limit:g} s of running"
        if seconds >= REPEAT_SECONDS and self.functions & self.kernel.known_loops:
            return f"the kernel returns or sleeps within {REPEAT_SECONDS:g} s, where it has looped before"
        return ""
