"""dhcp against a server played by the test, which has the other end of the card's cable."""

import select
import socket
import struct

from machines import free_port
from metrixlib.emulators.network import MAC

DISCOVER, OFFER, REQUEST, ACK, NAK = 1, 2, 3, 5, 6
HEADERS, OPTIONS = 42, 240
SERVER, ADDRESS = socket.inet_aton("192.168.5.1"), socket.inet_aton("192.168.5.77")
LEASE_SECONDS = 4
OTHER_MAC = "52:54:00:12:34:57"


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


class Cable(socket.socket):
    """The far end of a card's cable. `arguments` plug it into QEMU."""

    def __init__(self, name, mac):
        super().__init__(type=socket.SOCK_DGRAM)
        self.bind(("127.0.0.1", 0))
        self.settimeout(30)
        port = free_port()
        self.connect(("127.0.0.1", port))
        ends = f"udp=127.0.0.1:{self.getsockname()[1]},localaddr=127.0.0.1:{port}"
        self.arguments = ["-netdev", f"socket,id={name},{ends}",
                          "-device", f"i82557b,netdev={name},mac={mac}"]
        self.mac = mac

    def receive(self, kind):
        while (query := self.recv(2000)[HEADERS:])[OPTIONS:OPTIONS + 3] != bytes([53, 1, kind]):
            pass
        assert query[28:34].hex(":") == self.mac
        return query


def test_each_card_uses_its_own_network(boot):
    with Cable("a", MAC) as first, Cable("b", OTHER_MAC) as second:
        console = boot(extra=first.arguments + second.arguments)
        console.send("ifconfig eth0 192.168.9.9; dhcp eth1\r")
        for asked, answer in ((DISCOVER, OFFER), (REQUEST, ACK), (REQUEST, ACK)):  # the last is a renewal
            query = second.receive(asked)
            first.send(reply(query, NAK))
            second.receive(asked)  # again, since that was no answer
            second.send(reply(query, answer))
        assert "eth1: inet 192.168.5.77" in console.expect("gateway .*\n")
        assert not select.select([first], [], [], 0)[0]


def test_two_clients_at_once(run):
    networks = [word for number in (1, 2) for word in (
        "-netdev", f"user,id=n{number},restrict=on,ipv6=off,net=10.0.{number}.0/24",
        "-device", f"i82557b,netdev=n{number},romfile=")]
    result = run("dhcp -1 eth1 & dhcp -1 eth0; wait; ping -c 1 10.0.1.2 && ping -c 1 10.0.2.2",
                 extra=networks)
    assert result.status == 0
    assert "eth0: inet 10.0.1.15" in result.stdout and "eth1: inet 10.0.2.15" in result.stdout


def test_a_name_server_replaces_only_the_cards_last_one(boot):
    with Cable("a", MAC) as cable:
        console = boot(extra=cable.arguments, put={
            "/etc/resolv.conf": "nameserver 10.1.1.1\nnameserver 10.2.2.2\n# mine\n",
            "/etc/resolv.conf.eth0": "nameserver 10.2.2.2"})
        console.send("dhcp -1\r")
        cable.send(reply(cable.receive(DISCOVER), OFFER))
        cable.send(reply(cable.receive(REQUEST), ACK))
        console.prompt()
        assert console.command("cat /etc/resolv.conf") == (
            "nameserver 192.168.5.1\nnameserver 10.1.1.1\n# mine\n")


def test_a_lease_is_taken_renewed_and_given_up(boot):
    with Cable("a", MAC) as cable:
        console, receive = boot(extra=cable.arguments), cable.receive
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
