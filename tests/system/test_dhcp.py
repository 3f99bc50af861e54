"""dhcp against a server played by the test, which has the other end of the card's cable."""

import socket
import struct

from machines import free_port
from metrixlib.network import MAC

DISCOVER, OFFER, REQUEST, ACK, NAK = 1, 2, 3, 5, 6
HEADERS, OPTIONS = 42, 240
SERVER, ADDRESS = socket.inet_aton("192.168.5.1"), socket.inet_aton("192.168.5.77")
LEASE_SECONDS = 4


def frame(message):
    header = struct.pack("!BBHIBBH4s4s", 0x45, 0, 28 + len(message), 0, 64, 17, 0, SERVER, b"\xff" * 4)
    checksum = -sum(struct.unpack("!10H", header)) % 0xffff
    return (b"\xff" * 6 + b"\2\0\0\0\0\1\x08\0" + header[:10] + struct.pack("!H", checksum) + header[12:]
            + struct.pack("!4H", 67, 68, 8 + len(message), 0) + message)


def reply(query, kind, address=ADDRESS):
    values = {53: bytes([kind]), 54: SERVER, 1: b"\xff\xff\xff\x80", 3: SERVER, 6: SERVER + ADDRESS,
              51: struct.pack("!I", LEASE_SECONDS)}
    options = b"".join(bytes([0, code, len(value)]) + value for code, value in values.items())
    return frame(b"\2" + query[1:16] + address + query[20:OPTIONS] + options + b"\xff")


def test_a_lease_is_taken_renewed_and_given_up(boot):
    with socket.socket(type=socket.SOCK_DGRAM) as cable:
        cable.bind(("127.0.0.1", 0))
        cable.settimeout(30)
        port = free_port()
        cable.connect(("127.0.0.1", port))
        ends = f"udp=127.0.0.1:{cable.getsockname()[1]},localaddr=127.0.0.1:{port}"
        console = boot(extra=["-netdev", f"socket,id=n,{ends}", "-device", f"i82557b,netdev=n,mac={MAC}"])

        def receive(kind):
            while (query := cable.recv(2000)[HEADERS:])[OPTIONS:OPTIONS + 3] != bytes([53, 1, kind]):
                pass
            assert query[28:34].hex(":") == MAC
            return query

        console.send("dhcp\r")
        receive(DISCOVER)
        query = receive(DISCOVER)  # the first was lost
        cable.send(reply(query[:4] + b"else" + query[8:], OFFER, SERVER))
        cable.send(frame(b"\2" + query[1:OPTIONS] + b"\x0c\xff"))
        cable.send(reply(query, OFFER))
        query = receive(REQUEST)
        assert b"\x32\4" + ADDRESS in query and b"\x36\4" + SERVER in query
        cable.send(reply(query, ACK))
        assert "inet 192.168.5.77 netmask 255.255.255.128 gateway 192.168.5.1" in console.prompt()
        assert console.command("cat /etc/resolv.conf") == "nameserver 192.168.5.1\n"

        for answer, address in ((ACK, "192.168.5.77"), (NAK, "0.0.0.0")):
            while (query := receive(REQUEST))[12:16] != ADDRESS:
                pass
            cable.send(reply(query, answer))
            assert f"inet {address} " in console.command("sleep 1; ifconfig eth0")
