"""Bochs's own debugger, driven as a person would: type a command, and read up to the next prompt."""

import re
import signal
import socket
import subprocess
from collections.abc import Iterable
from pathlib import Path
from select import select

from ..host import find_program, run_program

PROMPT = re.compile(rb"<bochs:\d+> \Z")
PAGE_SIZE = 4096
KERNEL_BASE = 0xC0000000
KERNEL_CODE_SELECTOR, USER_CODE_SELECTOR = 0x08, 0x1B
REGISTERS = ("eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip", "eflags")
SEGMENTS = ("cs", "ss", "ds", "es", "fs", "gs")


class Ended(Exception):
    """Bochs has exited."""


class Refused(Exception):
    """Bochs cannot do that."""


def binutil(name: str) -> str:
    return find_program(f"i686-elf-{name}", f"i686-linux-gnu-{name}", name)


def read_symbols(executables: Iterable[Path]) -> list[tuple[int, str]]:
    table = run_program(binutil("nm"), *executables).decode()
    found = re.findall(r"^(\w+) [bdrtw] (\S+)$", table, re.MULTILINE | re.IGNORECASE)
    return [(int(address, 16), name) for address, name in found]


def write_start_up(folder: Path, symbols: list[tuple[int, str]], commands: Iterable[str] = ()) -> None:
    """Replaces the commands that Bochs begins with. Of two symbols with one name, it knows the first."""
    (folder / "symbols").write_text("".join(f"{address:08x} {name}\n" for address, name in symbols))
    (folder / "debugger").write_text("".join(f"{line}\n" for line in ['ldsym global "symbols"', *commands]))


def breakpoint_commands(address: int) -> list[str]:
    """Bochs has 16 breakpoints of each of three kinds, and an inlined function may need more than 16."""
    if address < KERNEL_BASE:
        return [f"lb {address:#x}", f"vb {USER_CODE_SELECTOR}:{address:#x}"]
    # The last is blind until the kernel has loaded its own segments.
    return [f"lb {address:#x}", f"pb {address - KERNEL_BASE:#x}", f"vb {KERNEL_CODE_SELECTOR}:{address:#x}"]


class Bochs:
    def __init__(self, process: "subprocess.Popen[bytes]", channel: socket.socket) -> None:
        self.process = process
        self.channel = channel
        self.interrupted = False
        self.read_answer(None)

    def read_answer(self, impatient: socket.socket | None) -> str:
        answer = b""
        while not (prompt := PROMPT.search(answer, max(len(answer) - 32, 0))):
            if self.channel not in select([self.channel, *filter(None, [impatient])], [], [])[0]:
                self.process.send_signal(signal.SIGINT)
                self.interrupted, impatient = True, None
            elif data := self.channel.recv(1 << 16):
                answer += data
            else:
                raise Ended
        return answer[:prompt.start()].decode(errors="replace")

    def ask(self, command: str, impatient: socket.socket | None = None) -> str:
        """Returns what the command prints. Input on `impatient` stops the guest, and sets `interrupted`."""
        self.interrupted = False
        try:
            self.channel.sendall(command.encode() + b"\n")
            return self.read_answer(impatient).removeprefix(command + "\n")
        except ConnectionError:
            raise Ended from None

    def registers(self) -> dict[str, int]:
        """A Bochs that was built for 64 bits prints "rax: 00000000_0000002a" for eax."""
        found = re.findall(r"^[er](\w+):? +(?:0x|\w{8}_)(\w{8})", self.ask("r"), re.MULTILINE)
        return {f"e{name}": int(value, 16) for name, value in found}

    def segments(self) -> dict[str, int]:
        found = re.findall(r"^(\ws):0x(\w+)", self.ask("sreg"), re.MULTILINE)
        return {name: int(value, 16) for name, value in found}

    def read(self, address: int, size: int) -> bytes:
        """Reads as far as memory is mapped."""
        rows = re.findall(r">:(.*)", self.ask(f"x /{size}bx {address:#x}"))
        return bytes(int(byte, 16) for row in rows for byte in re.findall(r"\t0x(\w\w)", row))

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little")

    def physical(self, address: int) -> int:
        if page := re.search(r"maps to physical page (\w+)", self.ask(f"page {address:#x}")):
            return int(page[1], 16) + address % PAGE_SIZE
        raise Refused(f"{address:#x} is not mapped")

    def write(self, address: int, data: bytes) -> None:
        for offset, byte in enumerate(data):
            self.ask(f"setpmem {self.physical(address + offset):#x} 1 {byte}")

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
