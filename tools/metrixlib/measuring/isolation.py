"""Lab 7's summary: what moving the disk driver out of the kernel costs in time and saves in trusted code."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from ..host import TOP
from ..labs import OPTIONAL_PARTS
from ..source import lines
from .results import Result
from .tables import lay_out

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
LEFT_OUT = OPTIONAL_PARTS | {"check"}  # only CHECK=1 compiles that folder
SOURCES = (".c", ".h", ".asm")


def mean_loss(before: Sequence[Result], after: Sequence[Result], tests: str, word: str) -> str:
    old, new = ({(each.test, each.series, each.x): each.value for each in side
                 if each.metric == "time" and each.test in tests.split() and word in each.series}
                for side in (before, after))
    losses = [float(now / then - 1) for key, then in old.items() if then and (now := new.get(key))]
    return f"{fmean(losses):.1%}" if losses else "-"


def lines_of_code(files: Iterable[Path]) -> int:
    sources = {str(file.relative_to(TOP)): file.read_bytes() for file in files if file.suffix in SOURCES}
    return lines.total(lines.count(sources).values()).code


def code_table() -> list[str]:
    kernel = lines_of_code(file for folder in ("arch", "boot", "kern", "drivers")
                           for file in (TOP / folder).rglob("*")
                           if LEFT_OUT.isdisjoint(file.relative_to(TOP).parts))
    driver = lines_of_code((TOP / "drivers/ide").iterdir())
    support = lines_of_code((TOP / "drivers/usermode").iterdir())
    rows = {"the kernel with its IDE driver": kernel, "less that driver": -driver,
            "plus drivers/usermode/": support,
            "the kernel with the driver outside": kernel - driver + support,
            "MINIX 3's kernel": MINIX_KERNEL_LINES}
    return lay_out([("", "lines"), *((name, f"{count:,}") for name, count in rows.items())], "<>")


def summary(before: Sequence[Result], after: Sequence[Result]) -> str:
    rows = [(name, mean_loss(before, after, tests, word), theirs) for name, tests, word, theirs in GROUPS]
    losses = lay_out([("", "here", "MINIX 3"), *rows], "<>>")
    return "\n".join([
        "== time lost in user mode ==",
        "The mean over the rows above. MINIX's calls lost theirs through other changes.", *losses, "",
        "== code that runs in kernel mode ==",
        "Without comments and blank lines, the network, USB, pseudo-terminals or Linux's calls.",
        *code_table()])
