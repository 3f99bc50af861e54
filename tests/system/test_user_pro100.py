"""The Pro/100 driver as a process. The host, at the far end of a forwarded port, compares what it gets."""

import random
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from machines import free_port

USER_PRO100 = "driver.user_pro100=1"
PIECE = 50_000
full = pytest.mark.full


def statistics(text):
    return {name: int(value) for name, value in re.findall(r"^(?:counter|gauge) (\S+) (\d+)", text, re.M)}


@pytest.fixture
def echo_server(boot):
    """Returns a function that gives a console, and a connection to an echo service behind the card."""
    def echo_server(opt=(), **more):
        port = free_port()
        put = {"/etc/inetd.conf": "7 nobody /bin/cat\n"}
        console = boot(nic="pro100", forward={port: 7}, opt=[USER_PRO100, *opt], put=put, **more)
        assert "inet 10.0.2.15" in console.command("dhcp")
        console.command("inetd & until netstat -l | grep LISTEN; do sleep 1; done")
        connections.append(socket.create_connection(("127.0.0.1", port), timeout=120))
        return console, connections[-1]

    connections = []
    yield echo_server
    for connection in connections:
        connection.close()


def echo_while(connection, action):
    """Keeps seeded data flowing both ways until `action` has returned. Returns how much came back intact."""
    over, sent, received = threading.Event(), bytearray(), bytearray()

    def send():
        chance = random.Random(5)
        while not over.is_set():
            if len(sent) - len(received) > 4 * PIECE:  # or the host would soak up megabytes
                time.sleep(0.005)
                continue
            sent.extend(piece := chance.randbytes(PIECE))
            connection.sendall(piece)
        connection.shutdown(socket.SHUT_WR)

    def receive():
        while data := connection.recv(1 << 16):
            received.extend(data)

    with ThreadPoolExecutor(2) as pool:
        flows = [pool.submit(send), pool.submit(receive)]
        try:
            action()
        finally:
            over.set()
        for flow in flows:
            flow.result()
    assert len(received) == len(sent) and received == sent
    return len(received)


def driver_pid(console):
    return int(re.search(r"^ *(\d+) +1 root .* pro100$", console.command("ps"), re.M)[1])


def end_driver(console, signal):
    """Waits for the death, so that its line in the log does not follow a prompt."""
    pid = driver_pid(console)
    console.command(f"kill -{signal} {pid}; while kill -0 {pid} 2>/dev/null; do :; done")


@pytest.mark.parametrize("kills, more", [
    (3, {}), pytest.param(50, {}, marks=full), pytest.param(6, {"nic_model": "i82557b"}, marks=full),
    pytest.param(6, {"opt": ["driver.user_ide=1"], "mem": 8}, marks=full)], ids=str)
def test_kills_do_not_break_a_transfer(echo_server, kills, more):
    console, connection = echo_server(**more)

    def kill_repeatedly():
        for _ in range(kills):
            wait_for_frames(console, 100)
            end_driver(console, "KILL")

    assert echo_while(connection, kill_repeatedly) > kills * 10_000
    seen = statistics(console.command("grep ' driver' /dev/kstat"))
    assert (seen["driver.restarts"], seen["driver.crashes"], seen["driver.hangs"]) == (kills, 0, 0)


def wait_for_frames(console, count):
    def frames():
        return statistics(console.command("grep net.frames_in /dev/kstat"))["net.frames_in"]
    target, deadline = frames() + count, time.monotonic() + 120
    while frames() < target:
        assert time.monotonic() < deadline, "the transfer has stalled"
        time.sleep(0.1)


def test_a_driver_that_hangs_is_replaced_with_the_same_grants(echo_server):
    console, connection = echo_server(opt=["driver.hang_ms=500"])
    first = driver_pid(console)

    def freeze():
        wait_for_frames(console, 40)
        end_driver(console, "STOP")
        wait_for_frames(console, 100)

    echo_while(connection, freeze)
    assert driver_pid(console) != first and "pro100: killed, as it has hung" in console.command("dmesg")
    irq = int(re.search(r"eth0: Intel Pro/100, port \w+, irq (\d+)", console.transcript)[1])
    seen = statistics(console.command("grep ' driver' /dev/kstat"))
    assert [seen[f"driver.{name}"] for name in ("ports", "lines", "devices")] == [32, 1 << irq, 1]


@full
def test_down_and_up_and_a_death_while_down(echo_server):
    console, _ = echo_server()
    console.command("ifconfig eth0 down")
    end_driver(console, "KILL")
    assert "inet 10.0.2.15" in console.command("dhcp")
    assert "1 sent, 1 received" in console.command("ping -c 1 -s 9000 10.0.2.2")


@full
def test_two_cards_and_a_kernel_driver_on_a_shared_line(run):
    extra = [word for number, card in ((3, "i82557b,addr=5"), (4, "ne2k_pci,addr=7")) for word in (
        "-netdev", f"user,id=n{number},restrict=on,ipv6=off,net=10.0.{number}.0/24",
        "-device", f"{card},netdev=n{number},romfile=")]
    pings = "for n in 2 3 4; do ping -c 1 -s 9000 10.0.$n.2; done"
    result = run("for n in 0 1 2; do ifconfig eth$n 10.0.$((n + 2)).15 netmask 255.255.255.0; done; "
                 f"{pings}; kill -9 2; sleep 1; {pings}; grep ' driver' /dev/kstat",
                 nic="pro100", extra=extra, opt=[USER_PRO100])
    seen = statistics(result.stdout)
    assert result.stdout.count("1 sent, 1 received") == 6, result.stdout + result.stderr
    assert (seen["driver.restarts"], seen["driver.devices"]) == (1, 2)


@full
def test_without_a_card_there_is_no_process(run):
    assert statistics(run("cat /dev/kstat", opt=[USER_PRO100]).stdout)["driver.starts"] == 0
