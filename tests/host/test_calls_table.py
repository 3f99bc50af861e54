"""docs/calls.md must list the calls that the kernel has."""

import re

from metrixlib import host


def test_the_table_matches_the_kernel():
    compat = "".join(path.read_text() for path in (host.TOP / "kern/compat").glob("*.c"))
    table = "".join(path.read_text() for path in host.TOP.glob("kern/*/syscalls.def"))
    calls = sorted(re.findall(r"^SYSCALL\((\d+), (\w+)", table, re.MULTILINE), key=lambda call: int(call[0]))
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \| (\w+) \| \S", (host.TOP / "docs/calls.md").read_text(),
                      re.MULTILINE)
    assert rows == [(number, name, "compat" if f"int sys_{name}(" in compat else "core")
                    for number, name in calls]
