"""The shell under a flood. The guest's cable ends at a socket of the test's own, on the loopback address."""

import contextlib
import random
import socket
import struct
import threading

import pytest

GUEST_MAC, OUR_MAC = bytes.fromhex("525400123456"), bytes.fromhex("020000000002")
GUEST, US = bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])
ICMP, TCP, UDP = 1, 6, 17
MORE_FRAGMENTS, SYN = 0x2000, 0x02
MOST_BURSTS = 100_000
LISTENER = "/bin/httpd -p 80 /etc &"


def checksum(data):
    return struct.pack("!H", 0xFFFF - sum(struct.unpack(f"!{len(data) // 2}H", data)) % 0xFFFF)


def packet(protocol, payload, identifier=0, fragment=0):
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(payload), identifier, fragment, 64, protocol)
    return b"\x08\x00" + start + checksum(start + US + GUEST) + US + GUEST + payload


def syn(port):
    start = struct.pack("!HHIIBBH", port, 80, 1, 0, 0x50, SYN, 8192)
    return packet(TCP, start + checksum(US + GUEST + struct.pack("!HH", TCP, 20) + start) + bytes(2))


def burst(chance):
    """All that costs the guest time or memory: pings, calls that are never completed, and lone fragments."""
    arp = b"\x08\x06" + struct.pack("!HHBBH", 1, 0x800, 6, 4, 1) + OUR_MAC + US + bytes(6) + GUEST
    packets = [arp]
    for _ in range(100):
        fragment = packet(UDP, bytes(1400), chance.randrange(65536), MORE_FRAGMENTS | chance.randrange(1800))
        packets += [packet(ICMP, b"\x08\x00\xf7\xff" + bytes(1400)), syn(chance.randrange(1024, 65536)),
                    fragment]
    frames = [(GUEST_MAC + OUR_MAC + one).ljust(60, b"\0") for one in packets]
    return b"".join(struct.pack("!I", len(frame)) + frame for frame in frames)


def flood(cable, enough):
    bursts = [burst(random.Random(seed)) for seed in range(10)]
    with contextlib.suppress(OSError):
        for count in range(MOST_BURSTS):
            if enough.is_set():
                return
            cable.sendall(bursts[count % len(bursts)])


def drain(cable):
    with contextlib.suppress(OSError):
        while cable.recv(1 << 20):
            pass


@pytest.mark.full
@pytest.mark.parametrize("card", ["i82557b", "ne2k_pci"])
def test_the_shell_answers_and_memory_is_bounded(boot, card):
    with socket.create_server(("127.0.0.1", 0)) as server:
        # With -icount a guest second is eight million instructions, as on a slow 486, so it cannot keep up.
        console = boot(extra=["-netdev", f"socket,id=cable,connect=127.0.0.1:{server.getsockname()[1]}",
                              "-device", f"{card},netdev=cable,romfile=", "-icount", "shift=7"])
        cable = server.accept()[0]

    def figure(name):
        return int(console.command(f"kstat -n {name}"))

    enough = threading.Event()
    with cable:
        console.command("ifconfig eth0 192.0.2.1")
        console.command(LISTENER)
        threading.Thread(target=drain, args=[cable], daemon=True).start()
        threading.Thread(target=flood, args=[cable, enough], daemon=True).start()
        try:
            for _ in range(1000):
                assert console.command("echo still here | wc -w").strip() == "2"
                assert figure("net.pages") <= 50 and figure("net.sockets") <= 130
                if figure("net.receive_rests") >= 50 and figure("tcp.listen_drops") > 0:
                    break
            else:
                pytest.fail("the flood never took all the time that receiving is allowed")
        finally:
            enough.set()
        assert figure("icmp.echo_replies") > 100
