"""Count the instructions that TCP and a remote login cost over a network card.

Boots QEMU with -icount, talks to the guest through forwarded ports, and asks QEMU how many instructions it
has executed. A halted processor executes none, so the figures leave out idle time and nothing else.
"""

import argparse
import contextlib
import hashlib
import secrets
import socket
import struct
from collections.abc import Callable

from .. import disk, host, tree
from ..emulators import Computer, network
from ..emulators.job import IGNORED_OPTION
from ..emulators.machine import Machine
from ..host import MEGABYTE, MetrixError
from .run import COMMAND_TIMEOUT, megabytes

FULL_SEGMENT = 1460
BENCH_PORT, TELNET_PORT = 5201, 23
LINE = b"echo the quick brown fox jumps over the lazy dog"
LINES_TYPED, LINES_SHOWN = 5, 2000
PROMPT = b"/root# "
STALL_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--nic", choices=network.CARDS, default="pro100", help="the card (default: pro100)")
    parser.add_argument("--nic-model", metavar="MODEL", help="as for `run`")
    parser.add_argument("--size", type=megabytes, default=20, metavar="MB", help="each way (default: 20)")
    parser.add_argument("--opt", action="append", default=[], metavar="NAME=VALUE", help="as for `run`")


class Terminal:
    """The console or a telnet connection, with a shell at the other end."""

    def __init__(self, send: Callable[[bytes], object], receive: Callable[[], bytes]) -> None:
        self.send, self.receive = send, receive

    def say(self, keys: bytes, awaited: bytes = PROMPT) -> bytes:
        self.send(keys)
        shown = b""
        while awaited not in shown:
            shown += self.receive()
        return shown

    def type_lines(self) -> int:
        for _ in range(LINES_TYPED):
            for key in LINE:
                self.say(bytes([key]), bytes([key]))
            self.say(b"\r")
        return LINES_TYPED * (len(LINE) + 1)

    def show_lines(self) -> int:
        return len(self.say(b"seq %d\r" % LINES_SHOWN))


class Guest:
    def __init__(self, machine: Machine, ports: dict[int, int]) -> None:
        self.machine, self.ports = machine, ports
        self.transcript = bytearray()
        self.console = Terminal(machine.send, self.read_console)

    def read_console(self) -> bytes:
        self.machine.check_deadline(self.transcript)
        if (data := self.machine.read()) is None:
            self.machine.check_ending(self.transcript)
            raise MetrixError("the guest halted")
        self.transcript += data
        return data

    def cost(self, work: Callable[[], float]) -> float:
        """Instructions for each of the units that `work` says it did."""
        before: int = self.machine.ask_qemu("query-replay")["icount"]
        units = work()
        after: int = self.machine.ask_qemu("query-replay")["icount"]
        return (after - before) / units

    def connect(self, port: int) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.ports[port]), STALL_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def stream(self, size: int, inward: bool) -> float:
        """Gives the guest's `netbench -s` an order. Returns how many full frames the data would fill."""
        with self.connect(BENCH_PORT) as connection, connection.makefile("rb") as answer:
            connection.sendall(b"t" + bytes(size) if inward else b"s" + struct.pack("!I", size))
            connection.shutdown(socket.SHUT_WR)
            if answer.read() != (struct.pack("!I", size) if inward else bytes(size)):
                raise MetrixError("the transfer was not complete")
        return size / FULL_SEGMENT


def receive_some(connection: socket.socket) -> bytes:
    if not (data := connection.recv(1 << 16)):
        raise MetrixError("the guest closed the telnet connection")
    return data


def measure(guest: Guest, size: int, password: bytes) -> None:
    guest.console.say(b"")
    if ignored := IGNORED_OPTION.search(guest.transcript):
        raise MetrixError(ignored[0].decode())
    guest.console.say(b"dhcp -1; inetd & netbench -s %d & sleep 1\r" % BENCH_PORT)
    print(f"Instructions for {FULL_SEGMENT} bytes of TCP data, a full frame")
    print(f"  sent      {guest.cost(lambda: guest.stream(size, inward=False)):8.0f}")
    print(f"  received  {guest.cost(lambda: guest.stream(size, inward=True)):8.0f}")

    with guest.connect(TELNET_PORT) as connection:
        remote = Terminal(connection.sendall, lambda: receive_some(connection))
        remote.say(b"", b"login: ")
        remote.say(b"root\r", b"Password: ")
        remote.say(password + b"\r")
        print("\nInstructions at the shell    console   telnet    ratio")
        works = {"a key and its echo": Terminal.type_lines, "a byte shown": Terminal.show_lines}
        for name, work in works.items():
            work(guest.console)  # fills the caches
            near, far = (guest.cost(lambda: work(terminal)) for terminal in (guest.console, remote))
            print(f"  {name:25}{near:9.0f}{far:9.0f}{far / near:9.2f}")


def free_ports(*guest_ports: int) -> dict[int, int]:
    with contextlib.ExitStack() as held:
        ports = {port: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                 for port in guest_ports}
    return ports


def main(arguments: argparse.Namespace) -> int:
    host.install("build", "qemu")
    system = disk.read_system(host.build_image(None))
    password = secrets.token_hex().encode()
    digest = hashlib.pbkdf2_hmac("sha256", password, b"00", 1).hex()
    tree.add(system.root, "/etc/shadow", tree.regular(f"root:pbkdf2-sha256:1:00:{digest}\n".encode(), 0o600))

    ports = free_ports(BENCH_PORT, TELNET_PORT)
    forwards = tuple((outer, inner) for inner, outer in ports.items())
    computer = Computer("qemu", extra=("-icount", "shift=0"),
                        network=network.Network(arguments.nic, arguments.nic_model, forwards))
    with host.temporary_folder() as folder:
        disk.write_disk(folder / "disk.img", system, arguments.opt)
        with Machine(computer, folder / "disk.img", COMMAND_TIMEOUT) as machine:
            measure(Guest(machine, ports), arguments.size * MEGABYTE, password)
    return 0
