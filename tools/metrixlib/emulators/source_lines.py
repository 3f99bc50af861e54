"""Turns the kernel's addresses into files and lines, by way of addr2line.

The kernel knows only its functions' names. It prints addresses in two forms, and Symbols.annotate()
rewrites both:

      c0101234 namei+0x12             a line of a backtrace (kern/observe/symbol.c)
        at c0101234 c0105678          a whole stack, innermost first (stack_log_addresses() there)

Each address lies within the instruction that is meant: for a caller, the call and not what follows it.
"""

import bisect
import contextlib
import functools
import itertools
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..debugger.bochs import binutil
from ..disk import read_system
from ..files import elf
from ..host import BUILD, MEGABYTE, MetrixError, temporary_folder

LONGEST_NAME = 80
MOST_INLINED = 12
# A submitted kernel's debugging information may be anything at all.
LIMITS = ("prlimit", "--cpu=10", f"--as={512 * MEGABYTE}", f"--fsize={MEGABYTE}", "--core=0")
BACKSTOP_SECONDS = 60

ADDRESSES = re.compile(r"^(?:  (c[0-9a-f]{7}) (\S+)|    at((?: c[0-9a-f]{7})+))(?=(\r*)$)", re.MULTILINE)
# The start of such a line. Annotating leaves the first group as it is.
UNFINISHED = re.compile(rb"(  c[0-9a-f]{7} |    at (?=c))[!-~]*(?: c?[0-9a-f]*)*\r*")
LONGEST_LINE = 512
STACK_INDENT = "    at "
# Left out of a stack, since every sleeper or every system call has them.
PLUMBING = {"context_switch", "switch_to", "scheduler_block", "block_on", "wait_on", "wait_interruptibly",
            "wait_until", "call_perform", "observe_system_call", "syscall_slowly", "slow_syscall",
            "syscall_entry"}


class Place(NamedTuple):
    function: str
    file: str = ""  # empty if the kernel does not say
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line} ({self.function})" if self.file else self.function


def from_top(file: str) -> str:
    """NASM records the folder of the build, and its source's folder twice."""
    return os.path.normpath(re.sub(r".*/(?=(?:arch|boot|drivers|kern)/.*\.asm$)", "", file))[-LONGEST_NAME:]


def read_symbols(program: Any) -> list[tuple[int, str]]:
    table = program.get_section_by_name(".symtab")
    return sorted((symbol["st_value"], symbol.name[:LONGEST_NAME])
                  for symbol in (table.iter_symbols() if table else ()) if symbol.name and symbol["st_value"])


class Symbols:
    """What a kernel's ELF file says of its addresses. It may lack lines, or even names."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.known: dict[int, list[Place]] = {}
        self.is_hopeless = False

    @functools.cached_property
    def symbols(self) -> list[tuple[int, str]]:
        with elf.reading(self.data, "the kernel") as program:
            return read_symbols(program)

    def address_of(self, function: str) -> int | None:
        return next((address for address, name in self.symbols if name == function), None)

    def function_at(self, address: int) -> str:
        index = bisect.bisect_right(self.symbols, address, key=lambda symbol: symbol[0])
        return self.symbols[index - 1][1] if index else f"{address:#x}"

    def ask_addr2line(self, addresses: Iterable[int]) -> str:
        """Returns nothing if it fails, and then is not run again: each try could take all its time."""
        if self.is_hopeless:
            return ""
        with temporary_folder() as folder, open(folder / "answer", "w+", errors="replace") as answer:
            (folder / "kernel").write_bytes(self.data)
            try:
                subprocess.run([*LIMITS, binutil("addr2line"), "-aife", "kernel"], cwd=folder, check=True,
                               input="".join(f"{address:x}\n" for address in addresses).encode(),
                               env={"PATH": os.defpath}, stdout=answer, stderr=subprocess.DEVNULL,
                               timeout=BACKSTOP_SECONDS)
            except subprocess.SubprocessError:
                self.is_hopeless = True
                return ""
            answer.seek(0)
            return answer.read()

    def look_up(self, addresses: Iterable[int]) -> None:
        """Asking for many at once is quicker."""
        if not (wanted := sorted(set(addresses) - self.known.keys())):
            return
        _, *pieces = re.split(r"^0x([0-9a-f]+)$", self.ask_addr2line(wanted), flags=re.MULTILINE)
        answers = {int(address, 16): text for address, text in zip(pieces[::2], pieces[1::2])}
        for address in wanted:
            found = re.findall(r"^([\w.?]+)\n([ -~]{1,4096}):([1-9]\d{0,8})\b", answers.get(address, ""),
                               re.MULTILINE | re.ASCII)[:MOST_INLINED]
            places = [Place(function[:LONGEST_NAME], from_top(file), int(line))
                      for function, file, line in found]
            # GCC may split a function and inline one part in the other.
            places = [next(parts) for _, parts in itertools.groupby(places, lambda place: place[:2])]
            self.known[address] = places or [Place(self.function_at(address))]

    def places(self, address: int) -> list[Place]:
        """More than one if the code was inlined; the innermost is first."""
        self.look_up([address])
        return self.known[address]

    def stack(self, addresses: Sequence[int]) -> list[Place]:
        self.look_up(addresses)
        places = [place for address in addresses for place in self.places(address)]
        return [place for place in places if place.function not in PLUMBING] or places

    def rewrite(self, match: re.Match[str]) -> str:
        address, name, stack, returns = match.groups()
        if stack:
            places = self.stack(addresses_in(match))
            if not any(place.file for place in places):
                return match[0]
            return f"{returns}\n".join(f"{STACK_INDENT}{place}" for place in places)
        *inlined, outer = self.places(int(address, 16))
        if not outer.file:
            return match[0]
        lines = [f"{place.function} at {place.file}:{place.line}, inlined in" for place in inlined]
        lines.append(f"{name} at {outer.file}:{outer.line}")
        return f"  {address} " + f"{returns}\n  {' ' * len(address)} ".join(lines)

    def annotate(self, text: str) -> str:
        """What the kernel printed, with the files and lines of the addresses in it."""
        self.look_up(address for match in ADDRESSES.finditer(text) for address in addresses_in(match))
        return ADDRESSES.sub(self.rewrite, text)


def addresses_in(match: re.Match[str]) -> list[int]:
    return [int(word, 16) for word in (match[1] or match[3]).split()]


class Annotator:
    """Annotates a console as it arrives. Only the rest of a line of addresses is ever held back."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.line = b""  # the one that is arriving
        self.shown = 0  # how much of it

    def feed(self, data: bytes) -> bytes:
        """Returns what can be shown now."""
        *finished, self.line = (self.line + data).split(b"\n")
        output = b""
        for line in finished:
            if UNFINISHED.fullmatch(line) and self.shown <= self.unchanging(line):
                line = self.symbols.annotate(line.decode()).encode()
            output, self.shown = output + line[self.shown:] + b"\n", 0
        return output + self.show_up_to(self.unchanging(self.line))

    def flush(self) -> bytes:
        """Gives up waiting for the rest of a line."""
        return self.show_up_to(len(self.line))

    def unchanging(self, line: bytes) -> int:
        match = len(line) < LONGEST_LINE and UNFINISHED.fullmatch(line)
        return match.end(1) if match else len(line)

    def show_up_to(self, end: int) -> bytes:
        output = self.line[self.shown:end]
        self.line = self.line[:LONGEST_LINE]
        self.shown = min(max(self.shown, end), LONGEST_LINE)
        return output


def symbols_for(disk: Path) -> Symbols | None:
    """A disk's kernel is stripped. This finds the build that it came from, if that is still in this tree."""
    newest, found = 0.0, None
    with contextlib.suppress(MetrixError):  # it is a CD, say, or the kernel is not ours
        booted = elf.flatten(read_system(disk).kernel, 1)
        for path in BUILD.glob("**/metrix.elf"):
            with contextlib.suppress(MetrixError, OSError):  # a build may be replacing it
                data, built = path.read_bytes(), path.stat().st_mtime
                # An older build of the same code may have had its comments, and so its lines, elsewhere.
                if built > newest and elf.flatten(data, 1) == booted:
                    newest, found = built, Symbols(data)
    return found
