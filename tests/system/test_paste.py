"""Pasted text arrives whole, and ^C arrives whatever is before it: on the console, and over telnet."""

import random
import socket
import time

import pytest

from machines import Console, free_port

full = pytest.mark.full
LINES = ["qemu", "telnet", pytest.param("bochs", marks=full)]
# Most of these tabs follow something that the shell could complete.
MAKEFILE = "ech\tls /et\t\n\tcc -o /bi\t\t$@\n\t\né€\t/etc/passw\tend\n"
LOOPS = [":", "/bin/true", "/bin/true | /bin/true", "x=$(/bin/true)", "(:)", "echo $(:) | cat >/dev/null"]


class Connection:
    """Gives a TCP connection the parts of a Machine that a Console uses."""

    disk = None

    def __init__(self, connection):
        self.connection = connection

    def send(self, data):
        self.connection.settimeout(120)
        self.connection.sendall(data.replace(b"\r", b"\r\0"))

    def read(self):
        self.connection.settimeout(0.1)
        try:
            return self.connection.recv(1 << 16)
        except TimeoutError:
            return b""


@pytest.fixture
def connect(boot):
    """Returns a function that boots, and gives a Console with root's shell at the end of a line."""
    def connect(line, **options):
        if line != "telnet":
            return boot(emu=line, **options)
        port = free_port()
        console = boot(nic="ne2000", forward={port: 23}, **options)
        console.command("dhcp; echo secret | passwd root; inetd & until netstat -l | grep LISTEN; do :; done")
        connection = console.machine.resources.enter_context(socket.create_connection(("127.0.0.1", port)))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        remote = Console(Connection(connection))
        for prompt, answer in ("login: ", "root\r"), ("Password: ", "secret\r"):
            remote.expect(prompt)
            remote.send(answer)
        remote.prompt()
        return remote
    return connect


def typed(text):
    return text.replace("\n", "\r")


def prose(size):
    chance = random.Random(size)
    return "".join(f"{chance.getrandbits(240):060x}\té\n" for _ in range(size // 64))


def start(console, command):
    """Starts a job, and waits until it has the terminal."""
    console.send(f"sh -c 'echo started; {command}'\r")
    console.expect("\nstarted\n")


def check_pasted(console, timeout=60):
    console.send("cmp /pasted /expected; echo status=$?\r")
    assert console.expect(r"status=\d+", timeout).endswith("status=0")
    console.prompt()


@pytest.mark.parametrize("line", LINES)
def test_a_paste_arrives_unaltered(connect, line):
    text = MAKEFILE + "é" * 2600 + "\tx\n" + MAKEFILE
    console = connect(line, put={"/expected": text})
    for paste in (f"cat >/pasted <<'E'\n{text}E\n", f"printf %s '{text}' >/pasted\n",
                  f"cat >/pasted\n{text}\x04"):
        for before in "rm -f /pasted", "rm /pasted; sleep 0.3":
            console.send(typed(f"{before}\n{paste}"))
            check_pasted(console)
    console.send("cat /etc/passw\t")
    console.expect("passwd ")
    assert "\x1b" not in console.transcript


@pytest.mark.parametrize("line", LINES)
def test_signal_keys_get_past_a_paste_that_nobody_reads(connect, line):
    console = connect(line)
    cases = (prose(12000), "\x03", 130), ("x" * 7000, "\x1c", 131), (prose(7000), "\x1a", 148)
    for paste, key, status in cases:
        start(console, "exec sleep 1000")
        console.send("\x13" + typed(paste) + key)
        console.prompt()
        assert console.command("echo $?; kstat -n tty.backlog_pages") == f"{status}\n0\n"


def test_the_keyboard_gets_past_a_paste_on_com1(boot):
    console = boot()
    start(console, "until kstat -n tty.backlog_pages | grep -qx 2; do :; done; echo waiting; exec sleep 1000")
    console.send("x\r" * 4096 + "x")
    console.expect("waiting\n")
    console.press("ctrl-c")
    console.prompt()
    assert console.command("echo $?") == "130\n"


@full
@pytest.mark.parametrize("line", ["qemu", "telnet"])
def test_a_slow_reader_loses_nothing_of_a_paste_that_is_more_than_the_kernel_keeps(connect, line):
    text = prose(400000)
    console = connect(line, mem=4, put={"/expected": text})
    start(console, "exec >/pasted; for i in 1 2 3 4 5 6 7 8; do sleep 4; dd count=1 2>/dev/null; done; cat")
    console.send(typed(text) + "\x04")
    check_pasted(console, 300)
    assert console.command("kstat -n tty.dropped") == "0\n"


@full
@pytest.mark.parametrize("line", ["qemu", "telnet"])
def test_interrupt_gets_past_a_paste_that_is_more_than_the_kernel_keeps(connect, line):
    console = connect(line, mem=4)
    start(console, "exec sleep 1000")
    console.send(typed(prose(600000)))
    console.expect("further input is being lost", 300)
    console.send("\x03")
    console.prompt(300)
    assert console.command("echo $?; kstat -n tty.backlog_pages") == "130\n0\n"


def interrupt_loops(console, bodies, tries, template):
    chance = random.Random(1)
    for body in bodies:
        for _ in range(tries):
            console.send(template.format(f"echo started; while :; do {body}; done") + "\r")
            console.expect("\nstarted\n")
            time.sleep(chance.uniform(0, 0.02))
            console.send("\x03")
            console.prompt(20)


def test_interrupt_is_never_lost_in_a_loop(boot):
    interrupt_loops(boot(), LOOPS, 10, "{}")


@full
@pytest.mark.parametrize("stage", [0, None])
@pytest.mark.parametrize("template", ["{}", "sh -c '{}'", "sh -mc '{}'", "sh -c 'trap exit INT; {}'"])
def test_interrupt_is_never_lost_in_many_loops(boot, stage, template):
    interrupt_loops(boot(stage=stage), [*LOOPS, "sleep 1000 | sleep 1000", "x=$(sleep 1000)"], 30, template)
