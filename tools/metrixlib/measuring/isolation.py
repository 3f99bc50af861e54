"""Lab 7's summary: what moving the disk driver out of the kernel costs in time and saves in trusted code."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from ..host import TOP
from .results import Result
from .tables import GAP, column

LAB = 7
MINIX_KERNEL_LINES = 3725
# A row's name, its test, the word that its series hold, and what MINIX 3 lost.
GROUPS = [("getpid", "calls", "getpid", "22%"), ("lseek", "calls", "lseek", "11%"),
          ("open and close", "calls", "open", "9%"), ("files, cached", "cached", "", "-"),
          *((f"{name}, {mode}", test, mode, theirs)
            for name, test, theirs in (("files, cold", "cold", "8.4%"), ("raw reads", "raw", "9%"),
                                       ("programs", "programs", "6%"),
                                       ("all that uses the disk", "cold raw programs", "8%"))
            for mode in ("PIO", "DMA"))]
OPTIONAL_PARTS = {"net", "usb", "pty", "compat", "check", "usermode"}
C_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
COMMENTS = {".c": C_COMMENT, ".h": C_COMMENT, ".asm": re.compile(r";.*")}


def mean_loss(before: Sequence[Result], after: Sequence[Result], tests: str, word: str) -> str:
    old, new = ({(each.test, each.series, each.x): each.value for each in side
                 if each.metric == "time" and each.test in tests.split() and word in each.series}
                for side in (before, after))
    losses = [float(now / then - 1) for key, then in old.items() if then and (now := new.get(key))]
    return f"{fmean(losses):.1%}" if losses else "-"


def lines_of_code(files: Iterable[Path]) -> int:
    """Lines that are neither blank nor only comment."""
    texts = (COMMENTS[file.suffix].sub("", file.read_text(errors="replace"))
             for file in files if file.suffix in COMMENTS)
    return sum(bool(line.strip()) for text in texts for line in text.splitlines())


def lay_out(*columns: Sequence[str]) -> str:
    names, *figures = columns
    cells = [[name.ljust(max(map(len, names))) for name in names],
             *(column(heading, rest) for heading, *rest in figures)]
    return "\n".join(map(GAP.join, zip(*cells)))


def code_table() -> str:
    kernel = lines_of_code(file for folder in ("arch", "boot", "kern", "drivers")
                           for file in (TOP / folder).rglob("*")
                           if not OPTIONAL_PARTS.intersection(file.relative_to(TOP).parts))
    driver = lines_of_code((TOP / "drivers/ide").iterdir())
    support = lines_of_code((TOP / "drivers/usermode").iterdir())
    rows = {"the kernel with its IDE driver": kernel, "less that driver": -driver,
            "plus drivers/usermode/": support,
            "the kernel with the driver outside": kernel - driver + support,
            "MINIX 3's kernel": MINIX_KERNEL_LINES}
    return lay_out(["", *rows], ["lines", *(f"{count:,}" for count in rows.values())])


def summary(before: Sequence[Result], after: Sequence[Result]) -> str:
    losses = lay_out(["", *(group[0] for group in GROUPS)],
                     ["here", *(mean_loss(before, after, test, word) for _, test, word, _ in GROUPS)],
                     ["MINIX 3", *(group[3] for group in GROUPS)])
    return "\n".join([
        "== time lost in user mode ==",
        "The mean over the rows above. MINIX's calls lost theirs through other changes.", losses, "",
        "== code that runs in kernel mode ==",
        "Without comments and blank lines, the network, USB, pseudo-terminals or Linux's calls.",
        code_table()])
