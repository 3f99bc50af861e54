"""Bochs's own debugger, driven as a person would: type a command, and read up to the next prompt.

`make debug` and the grader both go through this, and it is all that reads the debugger's answers about the
machine. It understands Bochs 2.7 and 3.0.
"""

import os
import re
import signal
import socket
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from select import select

from ..emulators import START_UP_NAME, bochs_has_debugger
from ..host import PAGE_SIZE, MetrixError, find_program, run_program

PROMPT = re.compile(rb"<bochs:\d+> ")
LONGEST_PROMPT = 32
LONGEST_ANSWER = 1 << 22  # of a longer one, the end is kept
LONGEST_TRANSCRIPT = 1 << 16
PIPELINE_DEPTH = 128  # commands that are typed ahead
WORD_SIZE = 4
PRESENT = 1  # in a page-table entry
SCREEN_ADDRESS, SCREEN_COLUMNS, SCREEN_ROWS = 0xB8000, 80, 25
KERNEL_BASE = 0xC0000000
KERNEL_CODE_SELECTOR, USER_CODE_SELECTOR = 0x08, 0x1B
REGISTERS = ("eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip", "eflags")
SEGMENTS = ("cs", "ss", "ds", "es", "fs", "gs")
UNANSWERED = 0x4D657478  # in eax, when a magic breakpoint is a message to the grader; see labs/support/host.h
MOMENT_COMMAND = 'show "cpu0.icount"'
# Whenever `c` stops, Bochs redraws its screen as this command does, and that shifts the next clock interrupt
# by up to a microsecond. A stop of `s` leaves no trace.
REDRAW_COMMAND = "show vga"
MAGIC_BREAKPOINTS = "magic_break: enabled=1"  # for the configuration


class Ended(Exception):
    """Bochs has exited."""


class Refused(Exception):
    """Bochs cannot do that."""


def require_debugger() -> None:
    if not bochs_has_debugger():
        raise MetrixError("this Bochs was built without its debugger; docs/setup.md says what to do")


def binutil(name: str) -> str:
    return find_program(f"i686-elf-{name}", f"i686-linux-gnu-{name}", name)


def read_symbols(executables: Iterable[Path]) -> list[tuple[int, str]]:
    table = run_program(binutil("nm"), *executables).decode()
    found = re.findall(r"^(\w+) [bdrtw] (\S+)$", table, re.MULTILINE | re.IGNORECASE)
    return [(int(address, 16), name) for address, name in found]


def write_start_up(folder: Path, symbols: list[tuple[int, str]], commands: Iterable[str] = ()) -> None:
    """Replaces the commands that Bochs begins with. Of two symbols with one name, it knows the first."""
    (folder / "symbols").write_text("".join(f"{address:08x} {name}\n" for address, name in symbols))
    lines = ['ldsym global "symbols"', *commands] if symbols else commands
    (folder / START_UP_NAME).write_text("".join(f"{line}\n" for line in lines))


def breakpoint_commands(address: int) -> list[str]:
    """Bochs has 16 breakpoints of each of three kinds, and an inlined function may need more than 16."""
    if address < KERNEL_BASE:
        return [f"lb {address:#x}", f"vb {USER_CODE_SELECTOR}:{address:#x}"]
    # The last is blind until the kernel has loaded its own segments.
    return [f"lb {address:#x}", f"pb {address - KERNEL_BASE:#x}", f"vb {KERNEL_CODE_SELECTOR}:{address:#x}"]


def page_start(address: int) -> int:
    return address - address % PAGE_SIZE


def within_pages(address: int, size: int) -> Iterator[range]:
    """Cuts a run of addresses wherever a page ends."""
    end = address + size
    while address < end:
        stop = min(end, (address // PAGE_SIZE + 1) * PAGE_SIZE)
        yield range(address, stop)
        address = stop


def registers_in(said: str) -> dict[str, int]:
    """A Bochs that was built for 64 bits prints "rax: 00000000_0000002a" for eax."""
    found = re.findall(r"^[er](\w+):? +(?:0x|\w{8}_)(\w{8})", said, re.MULTILINE)
    return {f"e{name}": int(value, 16) for name, value in found}


def moment_in(said: str) -> int:
    """The number of instructions that it has executed."""
    return int(re.findall(r"icount = (\d+)", said)[-1])


def time_in(said: str) -> int | None:
    """After a run: its time, in which an instruction takes 1, and which passes during a halt too."""
    return next(map(int, reversed(re.findall(r"Next at t=(\d+)", said))), None)


class Bochs:
    """A Bochs that was started in `folder`, and whose standard input and output are `channel`."""

    def __init__(self, pid: int, channel: socket.socket, folder: Path) -> None:
        self.pid, self.channel, self.folder = pid, channel, folder
        self.transcript = b""  # the end of all that it has printed
        self.impatient: socket.socket | None = None
        self.interrupted = False
        self.read_answers(1)

    def interrupt(self) -> None:
        os.kill(self.pid, signal.SIGINT)
        self.interrupted = True

    def wait_for_output(self) -> None:
        if self.impatient and not self.interrupted:
            if self.channel not in select([self.channel, self.impatient], [], [])[0]:
                self.interrupt()

    def read_answers(self, prompts: int) -> str:
        """Returns what it prints before the last of so many prompts."""
        answer, unsearched = bytearray(), b""
        while prompts > 0:
            self.wait_for_output()
            if not (data := self.channel.recv(LONGEST_TRANSCRIPT)):
                raise Ended
            self.transcript = (self.transcript + data)[-LONGEST_TRANSCRIPT:]
            answer += data
            del answer[:-LONGEST_ANSWER]
            *finished, rest = PROMPT.split(unsearched + data)
            prompts, unsearched = prompts - len(finished), rest[-LONGEST_PROMPT:]
        return answer.rpartition(b"<bochs:")[0].decode(errors="replace")

    def type_ahead(self, commands: Sequence[str]) -> str:
        try:
            self.channel.sendall("".join(f"{command}\n" for command in commands).encode())
            return self.read_answers(len(commands))
        except ConnectionError:
            raise Ended from None

    def type_all(self, commands: Sequence[str]) -> str:
        return "".join(self.type_ahead(commands[start:start + PIPELINE_DEPTH])
                       for start in range(0, len(commands), PIPELINE_DEPTH))

    def ask(self, command: str, impatient: socket.socket | None = None) -> str:
        """Returns what the command prints. Input on `impatient` stops the guest, and sets `interrupted`."""
        self.impatient, self.interrupted = impatient, False
        return self.type_ahead([command]).removeprefix(command + "\n")

    def registers(self) -> dict[str, int]:
        return registers_in(self.ask("r"))

    def segments(self) -> dict[str, int]:
        found = re.findall(r"^(\ws):0x(\w+)", self.ask("sreg"), re.MULTILINE)
        return {name: int(value, 16) for name, value in found}

    def read(self, address: int, size: int) -> bytes:
        """Reads as far as memory is mapped."""
        file, data = self.folder / "memory", b""
        for piece in within_pages(address, size):
            file.unlink(missing_ok=True)
            self.ask(f'writemem "{file.name}" {piece.start:#x} {len(piece)}')
            if not file.exists() or not (mapped := file.read_bytes()):
                break
            data += mapped
        return data

    def word(self, address: int) -> int:
        return self.words(address, 1)[0]

    def words(self, address: int, count: int) -> tuple[int, ...]:
        size = count * WORD_SIZE
        return struct.unpack(f"<{count}I", self.read(address, size).ljust(size, b"\0"))

    def physical(self, address: int) -> int:
        if page := re.search(r"maps to physical page (\w+)", self.ask(f"page {address:#x}")):
            return int(page[1], 16) + address % PAGE_SIZE
        raise Refused(f"{address:#x} is not mapped")

    def physical_word(self, address: int) -> int:
        return int(self.ask(f"xp /1wx {address:#x}").split()[-1], 16)

    def entries_of(self, address: int) -> tuple[int, int]:
        """The physical addresses of its entries in the page directory and in the page table."""
        high, low = divmod(address // PAGE_SIZE, PAGE_SIZE // WORD_SIZE)
        directory = int(re.findall(r"CR3=(\w+)", self.ask("creg"))[0], 16)
        first = page_start(directory) + high * WORD_SIZE
        if not (table := self.physical_word(first)) & PRESENT:
            raise Refused(f"{address:#x} is not mapped, and has no page table yet")
        return first, page_start(table) + low * WORD_SIZE

    def write(self, address: int, data: bytes) -> None:
        self.type_all(self.writing(address, data))

    def writing(self, address: int, data: bytes) -> list[str]:
        """The commands that put the data there."""
        commands = []
        for piece in within_pages(address, len(data)):
            physical, part = self.physical(piece.start), data[piece.start - address:piece.stop - address]
            at = 0
            while at < len(part):
                size = WORD_SIZE if len(part) - at >= WORD_SIZE else 1
                value = int.from_bytes(part[at:at + size], "little")
                commands.append(f"setpmem {physical + at:#x} {size} {value:#x}")
                at += size
        return commands

    def screen(self) -> list[str]:
        """The lines of the text screen that are not blank. The boot loader complains only there."""
        cells = self.ask(f"xp /{SCREEN_COLUMNS * SCREEN_ROWS}hx {SCREEN_ADDRESS:#x}")
        codes = bytes.fromhex("".join(re.findall(r"\t0x\w\w(\w\w)", cells)))  # the other byte is a colour
        text = re.sub(rb"[^ -~]", b" ", codes).decode()
        rows = (text[at:at + SCREEN_COLUMNS].strip() for at in range(0, len(text), SCREEN_COLUMNS))
        return list(filter(None, rows))

    def breakpoint_numbers(self) -> set[int]:
        return set(map(int, re.findall(r"^ *(\d+) \wbreakpoint", self.ask("blist"), re.MULTILINE)))

    def has_trap_table(self) -> bool:
        table = re.search(r"idtr:base=(\w+)", self.ask("sreg"))
        return table is not None and int(table[1], 16) >= KERNEL_BASE

    def add_breakpoint(self, address: int) -> int:
        """Returns Bochs's number for it."""
        before = self.breakpoint_numbers()
        commands = breakpoint_commands(address)
        if address >= KERNEL_BASE and self.has_trap_table():
            commands.reverse()  # which leaves `lb` to user programs, and to the student
        for command in commands:
            self.ask(command)
            if added := self.breakpoint_numbers() - before:
                return added.pop()
        raise Refused(f"Bochs has no breakpoint left for {address:#x}. Delete some, or use EMU=qemu.")
