"""The guest's network card, and what it is plugged into.

That is always the emulator's own little network, 10.0.2.0/24, in its restricted form: it answers DHCP and
passes in connections from chosen ports of 127.0.0.1, and the guest can reach nothing, not even the host.
"""

import argparse
import socket
from dataclasses import dataclass
from pathlib import Path

from ..host import MetrixError

CARDS = ("pro100", "ne2000")
PRO100_MODELS = ("i82550", "i82551", "i82557a", "i82557b", "i82557c", "i82558a", "i82558b", "i82559a",
                 "i82559b", "i82559c", "i82559er", "i82562", "i82801")
MODELS = {"pro100": PRO100_MODELS, "ne2000": ("pci", "isa")}
MAC = "52:54:00:12:34:56"
ISA_PORT, ISA_IRQ = 0x300, 10
BOCHS_MOST_FORWARDS = 5
HIGHEST_PORT = 65535


def parse_forward(text: str) -> tuple[int, int]:
    ports = text.split(":")
    if len(ports) != 2 or not all(port.isdecimal() and 0 < int(port) <= HIGHEST_PORT for port in ports):
        raise argparse.ArgumentTypeError(f"{text!r} is not HOSTPORT:GUESTPORT, each from 1 to {HIGHEST_PORT}")
    return int(ports[0]), int(ports[1])


@dataclass(frozen=True)
class Network:
    card: str
    model: str | None = None
    forwards: tuple[tuple[int, int], ...] = ()  # TCP ports: the host's, and the guest's
    capture: Path | None = None

    def check(self, emulator: str, pc: str) -> None:
        if self.model and self.model not in MODELS[self.card]:
            raise MetrixError(f"the {self.card} has no model {self.model}: {', '.join(MODELS[self.card])}")
        if pc == "486" and (self.card == "pro100" or self.model == "pci"):
            raise MetrixError("the 486 has no PCI bus; its only card is the ISA ne2000")
        if len(dict(self.forwards)) < len(self.forwards):
            raise MetrixError("a port of the host can be forwarded only once")
        if emulator == "bochs" and self.card == "pro100":
            raise MetrixError("Bochs has no Pro/100; use --emu qemu, or --nic ne2000")
        if emulator == "bochs" and self.capture:
            raise MetrixError("only QEMU can capture frames; use --emu qemu")
        if emulator == "bochs" and len(self.forwards) > BOCHS_MOST_FORWARDS:
            raise MetrixError(f"Bochs forwards at most {BOCHS_MOST_FORWARDS} ports; use --emu qemu")

    def forward_rules(self) -> list[str]:
        """Also makes sure that the ports are free, since Bochs would carry on without them."""
        for port, _ in self.forwards:
            try:
                socket.create_server(("127.0.0.1", port)).close()
            except OSError as error:
                raise MetrixError(f"cannot forward port {port}: {error.strerror}") from error
        return [f"tcp:127.0.0.1:{host_port}-:{guest_port}" for host_port, guest_port in self.forwards]

    def qemu_arguments(self, pc: str) -> list[str]:
        if self.card == "pro100":
            device = f"{self.model or 'i82559er'},romfile="
        elif self.model == "isa" or pc == "486":
            device = f"ne2k_isa,iobase={ISA_PORT:#x},irq={ISA_IRQ}"
        else:
            device = "ne2k_pci,romfile="
        forwards = "".join(f",hostfwd={rule}" for rule in self.forward_rules())
        arguments = ["-netdev", f"user,id=net,restrict=on,ipv6=off{forwards}",
                     "-device", f"{device},netdev=net,mac={MAC}"]
        if self.capture:
            path = str(self.capture.resolve()).replace(",", ",,")
            arguments += ["-object", f"filter-dump,id=capture,netdev=net,file={path}"]
        return arguments

    def bochs_lines(self, folder: Path) -> list[str]:
        settings = ["# slirp config", "restricted = 1", *(f"hostfwd = {r}" for r in self.forward_rules())]
        (folder / "slirp.conf").write_text("\n".join(settings) + "\n")
        bus = f"type=isa, ioaddr={ISA_PORT:#x}, irq={ISA_IRQ}" if self.model == "isa" else "type=pci"
        # ethdev is the folder that Bochs would serve by TFTP. There is none of that name.
        return [f"ne2k: {bus}, mac={MAC}, ethmod=slirp, ethdev=no-tftp, script=slirp.conf"]


def choose(nic: str | None, model: str | None = None, forwards: tuple[tuple[int, int], ...] = (),
           capture: Path | None = None) -> Network | None:
    if not nic and (model or forwards or capture):
        raise MetrixError("there is no network card; add --nic pro100 or --nic ne2000")
    return Network(nic, model, forwards, capture) if nic else None
