"""Breakpoints and watchpoints, apart from any one copy of Bochs.

Bochs watches physical memory. A program's page can move, as when it is copied on write, so for a user address
we watch its page-table entries as well, and look the page up again whenever one is written.
"""

import re
from dataclasses import dataclass, replace

LONGEST_ACCESS = 10  # bytes: one of the FPU's numbers
PAGE_TABLE_ENTRY = "entry"  # the name of a watchpoint that is ours, and not gdb's


@dataclass(frozen=True)
class Watch:
    """One of gdb's is several of these if it crosses pages, or is of both kinds."""

    name: str  # gdb's: "watch", "rwatch" or "awatch"
    address: int  # gdb's too, of the whole
    kind: str  # Bochs's: "write" or "read"
    physical: int  # with `entries`, just the offset in the page
    size: int
    entries: tuple[int, ...] = ()  # physical addresses: of its entries in the page directory and the table


@dataclass(frozen=True)
class Stops:
    breakpoints: frozenset[int] = frozenset()
    watches: frozenset[Watch] = frozenset()

    def also_at(self, *addresses: int) -> "Stops":
        return replace(self, breakpoints=self.breakpoints.union(addresses))

    def watch_caught(self, said: str) -> Watch | None:
        """Bochs names the start of the access, which may be a little before the watched bytes."""
        if not (caught := re.search(r"Caught (\w+) watch point at (\w+)", said)):
            return None
        start = int(caught[2], 16)
        touched = [watch for watch in self.watches if watch.kind == caught[1]
                   and watch.physical - LONGEST_ACCESS < start < watch.physical + watch.size]
        return min(touched, key=lambda watch: watch.physical) if touched else None
