"""A profile as gprof's gmon.out, version 1, for a 32-bit little-endian machine."""

import struct
from collections import Counter
from collections.abc import Iterator

from .calltree import Profile
from .tables import own_time

HISTOGRAM, ARC = 0, 1
BIN_BYTES = 2
LAST_FUNCTION_BYTES = 16
FULL_BIN = 0xFFFF
FULL_ARC = 0xFFFFFFFF
MOST_RECORDS = 1000  # for all the time together, beyond one for each function


def records(profile: Profile) -> Iterator[bytes]:
    times: Counter[int] = Counter()
    arcs: Counter[tuple[int, int]] = Counter()
    for node in profile.kernel.walk():
        if node.address:
            times[node.address - node.address % BIN_BYTES] += own_time(node)
            for child in node.children.values():
                arcs[node.address, child.address] += child.calls

    # A bin holds 16 bits, but gprof adds up records for the same range. A long run also gets coarser units.
    busy = sum(max(time, 0) for time in times.values())
    rate = max(1, min(profile.rate, 10**9, profile.rate * FULL_BIN * MOST_RECORDS // max(busy, 1)))
    yield struct.pack("<4sI12x", b"gmon", 1)
    for address, time in sorted(times.items()):
        samples = min(round(max(time, 0) * rate / profile.rate), FULL_BIN * MOST_RECORDS)
        for part in [FULL_BIN] * (samples // FULL_BIN) + [samples % FULL_BIN]:
            yield struct.pack("<BIIII15scH", HISTOGRAM, address, min(address + BIN_BYTES, FULL_ARC), 1, rate,
                              b"seconds", b"s", part)
    for (caller, callee), count in sorted(arcs.items()):
        if count:
            yield struct.pack("<BIII", ARC, caller, callee, min(count, FULL_ARC))


def encode(profile: Profile) -> bytes:
    return b"".join(records(profile))


def symbols(profile: Profile) -> str:
    """For gprof -S. In the kernel's own file, gprof overlooks functions in assembly and names with a dot."""
    names = {node.address: node.name for node in profile.kernel.walk() if node.address}
    names[max(names, default=0) + LAST_FUNCTION_BYTES] = "end"
    return "".join(f"{address:08x} T {name}\n" for address, name in sorted(names.items()))
