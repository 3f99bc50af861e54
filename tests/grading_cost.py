"""Measures what one more distinct submission costs `grade-class`, in seconds. It is a benchmark, not a test.

Each submission is a whole kernel from the default handout, with the earlier labs solved.
"""

import argparse
import contextlib
import ctypes
import os
import re
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

import lab_kernels  # noqa: E402
from metrixlib import host, labs  # noqa: E402
from metrixlib.instructor import redact, workshop  # noqa: E402
from metrixlib.instructor.kit import Kit  # noqa: E402
from metrixlib.instructor.sandbox import Sandbox  # noqa: E402
from metrixlib.student.submission import is_collected  # noqa: E402

SEED = 1
PR_SET_CHILD_SUBREAPER = 36
PHASES = ("lay_out", "build_kernel", "build_checking_kernel", "examine")

# A fault is put at the start of a function that many of the lab's tests reach.
FUNCTIONS = {1: "symlink_follow", 2: "sys_rename", 3: "sys_vfork", 4: "sys_getrusage"}
FAULTS = {"panics": 'panic("here");', "loops": "for (volatile int again = 1; again;);",
          "sleeps": "for (volatile int again = 1; again;) sleep_ms(1000);", "typo": "misspelt();?"}
KINDS = ["reference", "second", "starter", *FAULTS, "no-boot"]


def with_fault(files, function, statement):
    start = re.compile(rb"^([\w ]+ %b\(.*\)\n\{)" % function.encode(), re.MULTILINE)
    (name,) = (name for name, data in files.items() if start.search(data))
    headers = b'#include "kern/core/log.h"\n#include "kern/core/wait.h"\n'
    return files | {name: headers + start.sub(rb"\1" + statement.encode(), files[name])}


def submission(kit, kind):
    lab = kit.lab.number
    if Path(kind).is_file():
        return kit.read(Path(kind)).files
    with host.temporary_folder() as top:
        if kind == "second":
            lab_kernels.lay_out_second_solution(top, lab)
        else:
            workshop.copy_tree(top)
        if kind not in KINDS:
            lab_kernels.apply(top, kit.rubric.folder / f"instructor/mistakes/{kind}.patch")
        solved = labs.Handout(lab - (kind == "starter")).solved
        names = (str(path.relative_to(top)) for path in top.rglob("*") if path.is_file())
        files = {name: data for name in names if is_collected(name, [])
                 and (data := redact.redact(name, (top / name).read_bytes(), solved)) is not None}
    if kind == "no-boot":
        return with_fault(files, "start_system", FAULTS["panics"])
    return with_fault(files, FUNCTIONS[lab], FAULTS[kind]) if kind in FAULTS else files


def cpu_seconds():
    """Ours and our descendants'. Those that were confined are counted once their sandbox is collected."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(os.times()[:4])


def time_phase(kit, phase, spent):
    method = getattr(kit, phase)

    def timed(*arguments):
        start = cpu_seconds()
        try:
            return method(*arguments)
        finally:
            spent[phase] += cpu_seconds() - start
    setattr(kit, phase, timed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=int, choices=FUNCTIONS)
    parser.add_argument("kinds", nargs="*", default=KINDS, metavar="SUBMISSION",
                        help=f"a zip, the name of a mistake, or one of {', '.join(KINDS)} (default: those)")
    arguments = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # bubblewrap leaves its process 1 an orphan
    kit, spent = Kit(arguments.lab, Sandbox()), Counter()
    kit.prepare()
    for phase in PHASES:
        time_phase(kit, phase, spent)
    print(" score  lay-out    build checking    tests      CPU  elapsed     load")
    for kind in arguments.kinds:
        files = submission(kit, kind)
        spent.clear()
        cpu, start = cpu_seconds(), time.monotonic()
        score = kit.grade(files, SEED)[0]["score"]
        figures = [*(spent[phase] for phase in PHASES), cpu_seconds() - cpu, time.monotonic() - start,
                   os.getloadavg()[0]]
        print(f"{score:6g}", *(f"{figure:8.1f}" for figure in figures), "", kind, flush=True)


if __name__ == "__main__":
    main()
