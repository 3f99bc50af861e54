"""The network programs and drivers, against the host's own curl, nc, telnet and tcpdump."""

import contextlib
import hashlib
import os
import pty
import random
import re
import select
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from machines import free_port
from metrixlib.emulators.network import PRO100_MODELS
from metrixlib.host import MEGABYTE

PASSWORD = "open sesame"
COUNTED = ["-icount", "shift=4,sleep=off"]  # the clock counts instructions, and skips idle time
NE2000S = [{"emu": "qemu", "nic_model": "pci"}, {"emu": "qemu", "nic_model": "isa", "pc": "486"},
           {"emu": "bochs", "nic_model": "pci"}, {"emu": "bochs", "nic_model": "isa"}]
CARDS = {model: {"nic": "pro100", "nic_model": model} for model in PRO100_MODELS} | {
    f"ne2000-{card['emu']}-{card['nic_model']}": {"nic": "ne2000"} | card for card in NE2000S}


def cards(*quick):
    return [pytest.param(card, id=name, marks=() if name in quick else pytest.mark.full)
            for name, card in CARDS.items()]


def shadow_line(name, password, salt="00ff", rounds=3):
    digest = hashlib.pbkdf2_hmac("sha256", password.encode(), salt.encode(), rounds).hex()
    return f"{name}:pbkdf2-sha256:{rounds}:{salt}:{digest}\n"


def tool(*words, data=b"", timeout=60):
    done = subprocess.run(list(map(str, words)), input=data, capture_output=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    return done.stdout


def curl(port, path, *options, timeout=60):
    return tool("curl", "-q", "-sS", "--noproxy", "*", "--path-as-is", *options,
                f"http://127.0.0.1:{port}{path}", timeout=timeout)


def wait_for(console, line, pattern):
    """Repeats a command until it prints the pattern."""
    for _ in range(100):
        if re.search(pattern, output := console.command(line)):
            return
        time.sleep(0.1)
    raise AssertionError(f"no {pattern!r} in:\n{output}")


def start(boot, card, put=None, **more):
    """Boots with httpd on /www, telnetd, and services that give a checksum and an echo."""
    ports = {}
    while len(ports) < 4:
        ports = {free_port(): guest for guest in (23, 80, 7, 9)}
    services = "23 root /bin/telnetd\n7 nobody /bin/cat\n9 nobody /bin/cksum\n"
    files = {"/etc/inetd.conf": services, "/www/hello": "hello\n"} | (put or {})
    console = boot(forward=ports, put=files, **card, **more)
    assert "inet 10.0.2.15 netmask 255.255.255.0" in console.command("dhcp")
    assert console.command("netstat").count("\n") == 1, "nothing listens until it is switched on"
    console.command("inetd & httpd -p 80 /www &")
    wait_for(console, "netstat -l | grep -c LISTEN", "4")
    return console, SimpleNamespace(**dict(zip(("telnet", "http", "echo", "cksum"), ports)))


class Telnet(contextlib.AbstractContextManager):
    """The host's telnet, on a terminal."""

    def __init__(self, port):
        self.master, terminal = pty.openpty()
        subprocess.run(["stty", "rows", "33", "cols", "255"], stdin=terminal, check=True)
        self.process = subprocess.Popen(["telnet", "127.0.0.1", str(port)], stdin=terminal, stdout=terminal,
                                        stderr=terminal)
        os.close(terminal)

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def say(self, keys, awaited):
        os.write(self.master, keys.encode())
        text = ""
        while not re.search(awaited, text):
            assert select.select([self.master], [], [], 60)[0], f"no {awaited!r} in {text!r}"
            text += os.read(self.master, 4096).decode(errors="replace").replace("\r", "")
        return text

    def log_in(self, name, password, awaited=r"# $"):
        self.say(name + "\r", "Password: ")
        return self.say(password + "\r", awaited)


def check_capture(path):
    text = tool("tcpdump", "-nn", "-vv", "-r", "-", data=path.read_bytes()).decode()
    assert text.count("(correct)") > 100 and "udp sum ok" in text and "ICMP echo request" in text
    assert not re.findall(r".*(?:incorrect|bad cksum|bad udp|wrong icmp).*", text)


@pytest.mark.parametrize("card", cards("i82559er", "ne2000-qemu-isa", "ne2000-bochs-pci"))
def test_the_hosts_tools_work(boot, card, tmp_path):
    data = random.Random(1).randbytes(200_001)
    capture = None if card.get("emu") == "bochs" else tmp_path / "frames.pcap"
    console, ports = start(boot, card, {"/www/data": data, "/etc/shadow": shadow_line("root", PASSWORD)},
                           capture=capture)
    assert curl(ports.http, "/data") == data
    assert tool("nc", "-N", "127.0.0.1", ports.echo, data=data) == data
    with Telnet(ports.telnet) as telnet:
        telnet.say("", "login: ")
        telnet.log_in("root", PASSWORD)
        telnet.say("echo $((6 * 7))\r", r"\n42\n")
        telnet.say("exit\r", "Connection closed")
    assert "1 sent, 1 received" in console.command("ping -c 1 -s 3001 10.0.2.2")
    assert re.search(r"10\.0\.2\.2 +52:55:", console.command("netstat -N"))
    console.halt()
    if capture:
        check_capture(capture)


@pytest.mark.full
@pytest.mark.parametrize("name", ["i82559er", "ne2000-qemu-pci", "ne2000-bochs-pci"])
def test_100_megabytes_each_way(boot, name):
    data = random.Random(2).randbytes(100 * MEGABYTE)
    console, ports = start(boot, CARDS[name])
    assert tool("nc", "-N", "127.0.0.1", ports.echo, data=data, timeout=1500) == data


@pytest.mark.parametrize("card", [CARDS["i82559er"], pytest.param(CARDS["ne2000-bochs-pci"],
                                                                  marks=pytest.mark.full)])
def test_the_guest_is_cut_off_and_forwards_are_local(boot, card):
    """An unrestricted back end would pass 10.0.2.2 on to the host's 127.0.0.1."""
    console, ports = start(boot, card)
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        console.command(f"echo x | nc -u -w 1 10.0.2.2 {udp.getsockname()[1]}")
        console.command(f"nc -z 10.0.2.2 {tcp.getsockname()[1]} & sleep 1")
        assert select.select([tcp, udp], [], [], 0)[0] == []
    listeners = re.findall(rf"(\w+):{ports.http:04X} \w+:0000 0A", Path("/proc/net/tcp").read_text())
    assert listeners == ["0100007F"]


def test_httpd_serves_its_folder_and_nothing_else(boot):
    hostile = '<b>"x" & y?#.txt'
    console, ports = start(boot, CARDS["i82559er"], {
        f"/www/sub/{hostile}": "odd", "/www/site/index.html": "front", "/www-private/key": "secret"})
    console.command("cd /www; ln -s /etc out; ln -s ../www-private/key key; ln -s sub/../hello in; "
                    "ln -s loop loop; ln -s /etc/passwd sub/index.html; mkfifo pipe; mknod zero c 1 5")

    def status(path, *options):
        return int(curl(ports.http, path, "-o", os.devnull, "-w", "%{http_code}", *options))

    for path in ["/../etc/passwd", "/%2e%2e/etc/passwd", "/sub/..%2f..%2fetc%2fpasswd", "//etc/passwd", "/..",
                 "/out/passwd", "/out/", "/key", "/../www-private/key", "/loop", "/pipe", "/zero", "/none",
                 "/%252e%252e/etc/passwd", "/hello/x", "/sub/index.html"]:
        assert status(path) == 404, path
    assert [status(path) for path in ["/hello%00", "/%zz", "/%", "/" + "a" * 9000]] == [400] * 4
    assert status("/hello", "-X", "PUT", "-d", "x") == 501
    assert curl(ports.http, "/in") == curl(ports.http, "/sub/../h%65llo?query") == b"hello\n"
    assert curl(ports.http, "/site", "-L") == b"front"
    assert b"Location: /site/\r\n" in curl(ports.http, "//site", "-i")
    head = tool("nc", "-N", "127.0.0.1", ports.http, data=b"HEAD /hello HTTP/1.0\r\n\r\n")
    assert head.endswith(b"Content-Length: 6\r\n\r\n")

    listing = curl(ports.http, "/sub/").decode()
    link = re.search(r'href="([^"]*)">&#60;b&#62;&#34;x&#34; &#38; y', listing)[1]
    assert "<b>" not in listing and "Superuser" not in listing and curl(ports.http, "/sub/" + link) == b"odd"
    with socket.create_connection(("127.0.0.1", ports.http)):
        assert status("/hello") == 200, "a silent client holds up nobody"


def test_httpd_serves_only_what_anyone_may_read(run):
    paths = {"open": 200, "secret": 404, "not-group": 404, "closed/open": 404, "closed/": 404, "closed": 404,
             "to-secret": 404, "to-closed": 404, "closed/to-open": 404, "via-closed": 404,
             "closed/../open": 404, "unlisted/": 404, "unlisted/open": 200, "to-open": 200,
             "absolute": 200, "../www/open": 200, "site/index.html": 404}
    result = run(f"""mkdir /root/www; cd /root/www; mkdir closed unlisted site
        for name in open closed/open unlisted/open not-group; do echo text >$name; done
        echo SECRET | tee secret >site/index.html
        chmod 600 secret site/index.html; chmod 604 not-group; chmod 744 closed; chmod 711 unlisted
        ln -s secret to-secret; ln -s closed/open to-closed; ln -s ../open closed/to-open
        ln -s closed/to-open via-closed; ln -s open to-open; ln -s /root/www/open absolute
        ask() {{ printf '%s /%s HTTP/1.0\\r\\n\\r\\n' $1 $2 | httpd -i .; }}
        for path in {' '.join(paths)}; do ask GET $path | head -n 1; ask HEAD $path | head -n 1; done
        {{ ask GET ''; ask GET site/; }} >/listings; httpd -p 80 /root""")
    codes = [int(line.split()[1]) for line in result.stdout.splitlines()]
    assert dict(zip(paths, codes[::2])) == dict(zip(paths, codes[1::2])) == paths
    listings = result.file("/listings").decode()
    assert listings.count("200 OK") == 2 and '"open"' in listings
    assert not re.search('"secret"|"closed/"|index.html|SECRET', listings)
    assert result.status == 1 and "/root is private" in result.stderr


def test_nc_never_takes_a_failure_for_the_end(run):
    result = run("""cd /tmp; mkfifo held; seq 20000 >data
        serve() { port=$1; shift; "$@" & until netstat -l | grep -q ":$port "; do :; done; }
        unwritable() { nc -l 81 </dev/null 1</dev/null; }
        serve 81 unwritable; nc localhost 81 <data; echo unwritten $?; wait
        serve 82 nc -d -l 82 >/dev/null; nc localhost 82 </; echo unreadable $?
        serve 83 nc -d -l 83 >copy; server=$!; nc localhost 83 <>held & echo part >held
        until [ -s copy ]; do :; done; kill $!; wait $server; echo killed $?
        serve 84 nc -d -l 84 1<>held; yes | nc -w 1 localhost 84; echo stalled $?; kill $!
        slow() { nc -d -w 1 -l 85 | (sleep 2; cmp - data; echo slow $?); }
        serve 85 slow; nc localhost 85 <data; wait $!""", extra=COUNTED, timeout=40)
    assert result.stdout.split("\n") == ["unwritten 1", "unreadable 1", "killed 1", "stalled 1", "slow 0", ""]


MANY_STREAMS = """
for i in $(seq {0}); do (seq 60000 | nc -l 127.0.0.1:$((9000+i)) | cksum) & done
until [ $(netstat -l | grep -c LISTEN) = {0} ]; do sleep 1; done
for i in $(seq {0}); do (seq 60000 | nc 127.0.0.1 $((9000+i)) | (sleep 3; cksum)) & done; wait
"""


@pytest.mark.parametrize("streams, machine", [
    (12, {"mem": 8, "extra": ["-icount", "shift=2,sleep=off"]}),
    pytest.param(12, {"mem": 8, "emu": "bochs"}, marks=pytest.mark.full),
    pytest.param(4, {"mem": 4, "emu": "bochs"}, marks=pytest.mark.full)])
def test_streams_whose_buffers_would_not_fit_in_memory(run, streams, machine):
    result = run(MANY_STREAMS.format(streams), timeout=300, **machine)
    assert (result.stdout, result.stderr) == ("1151633447 348894\n" * 2 * streams, "")


@pytest.mark.full
def test_idle_clients_cost_the_user_nothing_in_4_mb(boot, guest_program):
    console, ports = start(boot, CARDS["i82559er"], mem=4,
                           put={"/eat": guest_program(Path(__file__).with_name("memory_eater.c"))})
    pages = sum(map(int, console.command("kstat -n memory.free cache.reclaimable").split()))
    with contextlib.ExitStack() as clients:
        for port in [ports.telnet, ports.http] * 30:
            clients.enter_context(socket.create_connection(("127.0.0.1", port)))
            console.command("")  # the emulator's own queue holds only one caller
        wait_for(console, "kstat -n tcp.listen_drops", "[1-9]")
        assert console.command("sleep 1; nc -z localhost 1; kstat -n process.memory_kills").endswith(
            "refused\n0\n")
        # This fits only if the clients' processes make way.
        assert "ate it" in console.command(f"/eat {pages - 110}")
        assert set(re.findall(r"killing (\w+)", console.transcript)) <= {"login", "telnetd", "httpd", "inetd"}
        assert "killing" in console.transcript
    assert curl(ports.http, "/hello", "--retry", "3", "--retry-all-errors") == b"hello\n"
    assert console.command("netstat -l | grep -c LISTEN") == "4\n"


@pytest.mark.full
def test_a_login_that_nobody_completes_ends(run):
    result = run("""inetd & sleep 1; nc -d localhost 23 >/dev/null
                    yes x | nc localhost 23 | sleep 500 &
                    sleep 200; ps | grep -c 'login\\|telnetd'""", extra=COUNTED, timeout=300)
    assert result.stdout == "0\n"


def test_remote_login(boot):
    console, ports = start(boot, CARDS["i82559er"])
    with Telnet(ports.telnet) as telnet:
        telnet.say("", "login: ")
        telnet.log_in("root", "", "Login incorrect\nlogin: ")
        console.send("passwd student\r")
        for prompt in ("New password: ", "Again: "):
            console.expect(prompt)
            console.send(PASSWORD + "\r")
        console.prompt()
        telnet.log_in("student", PASSWORD + "!", "Login incorrect\nlogin: ")
        assert PASSWORD not in telnet.log_in("student", PASSWORD) + console.transcript
        telnet.say("id; pwd; stty size; cat /etc/shadow; passwd\r",
                   r"(?s)uid=1000.*\n/home/student\n33 255\n.*Permission denied.*only root")
        lines = telnet.say("seq 5000\r", r"\n5000\n.*# $")
        assert lines.splitlines()[-5001:-1] == [str(number) for number in range(1, 5001)]
        for key, outcome in (("\x03", "# $"), ("\x1a", "Stopped"), ("", "")):
            telnet.say("sh -c 'echo $((1 + 1)); exec sleep 500'\r", r"\n2\n")
            telnet.say(key, outcome)
    # The client has vanished, leaving one job running and one stopped.
    wait_for(console, "ps | grep -c 'sleep\\|telnetd'; kstat pty.count", r"\A0\n\D*pty.count +0 ")

    console.command("kstat pty.most=0")
    assert b"no pseudo-terminal" in tool("nc", "-d", "127.0.0.1", ports.telnet)


def test_passwords_are_salted_pbkdf2(run):
    passwords = {"root": "x" * 100, "student": "x" * 100, "nobody": "y" * 64}
    result = run("".join(f"echo {word} | passwd {name}; " for name, word in passwords.items())
                 + "cp /etc/shadow /before; passwd -d root; echo | passwd student; passwd ghost; "
                 "ls -l /etc/shadow")
    entries = [line.split(":") for line in result.file("/before").decode().splitlines()]
    assert len({salt for _, _, _, salt, _ in entries}) == 3
    for name, _, rounds, salt, _ in entries:
        line = shadow_line(name, passwords[name], salt, int(rounds)).encode()
        assert line in result.file("/before") and (line in result.file("/etc/shadow")) == (name != "root")
    assert result.stdout.startswith("-rw-------")
    assert "nothing was changed" in result.stderr and "no user 'ghost'" in result.stderr


def test_names(run, guest_program):
    names = "LOCALHOST alias 1.2.3.4 plain.test plain.test. cname.test none.test empty.test cut.test " \
            "wrong-id.test a..b 1.2.3.256"
    result = run("host plain.test 2>&1; echo nameserver 127.0.0.1 >/etc/resolv.conf; host plain.test 2>&1; "
                 f"/server; for name in {names}; do host $name 2>&1; done",
                 put={"/server": guest_program(Path(__file__).with_name("name_server.c")),
                      "/etc/hosts": "127.0.0.1 localhost\n# 9.9.9.9 alias\n\n10.1.1.1\tfirst alias # x\n"})
    assert [re.split("has address |: ", line)[-1] for line in result.stdout.splitlines()] == [
        "Unknown host", "No name server gave an answer", "127.0.0.1", "10.1.1.1", "1.2.3.4", "10.9.8.7",
        "10.9.8.7", "10.9.8.7", "Unknown host", "The name has no address",
        "The name server's answer is malformed", "No name server gave an answer", "Unknown host",
        "Unknown host"]


def test_clients_over_loopback(run):
    data = random.Random(3).randbytes(300_000)
    result = run("""exec 2>&1; cd /tmp
        httpd -p 80 /www & web=$!
        printf 'HTTP/1.0 200 OK\\r\\nContent-Length: 9\\r\\n\\r\\nshort' | nc -l 81 >/dev/null &
        nc -d -l 127.0.0.1:82 >copy & copier=$!
        nc -d -u -w 2 -l 83 >datagram &
        until [ $(netstat -l | wc -l) = 5 ]; do sleep 1; done
        nc localhost 82 </www/data; wait $copier
        echo hello | nc -u -w 1 localhost 83
        fetch http://localhost/data; fetch -o - localhost/site
        fetch -o data localhost:81; fetch -o data localhost/none; fetch https://localhost/
        nc -z localhost 84; nc localhost 99999; httpd -p 80 /www; httpd -p 85 /none
        echo 86 ghost /bin/cat >conf; inetd conf; dhcp; ifconfig lo 1.2.3
        ls -A; kill $web""", put={"/www/data": data, "/www/site/index.html": "front\n"})
    assert result.file("/tmp/copy") == result.file("/tmp/data") == data
    assert result.file("/tmp/datagram") == b"hello\n"
    expected = ["front", "after 5 of 9 bytes", "status 404", "only http://", "refused", "not a port",
                "in use", "No such file", "conf:1: there is no user", "no network card", "not an address",
                "conf", "copy", "data", "datagram"]
    lines = result.stdout.splitlines()
    assert len(lines) == len(expected) and all(map(str.__contains__, lines, expected)), result.stdout


@pytest.mark.parametrize("options, complaint", [
    ("--forward 8080:80", "add --nic"), ("--nic ne2000 --forward 0.0.0.0:8080:80", "HOSTPORT:GUESTPORT"),
    ("--nic pro100 --emu bochs", "no Pro/100"), ("--nic pro100 --pc 486", "no PCI"),
    ("--nic pro100 --nic-model e1000", "no model"), ("--nic ne2000 --forward {busy}:80", "cannot forward")])
def test_the_launcher_refuses(metrix, options, complaint):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = metrix("run", *options.format(busy=busy.getsockname()[1]).split(), "--", "true")
    assert done.returncode != 0 and complaint in done.stderr.decode()


def test_netbench(run):
    """The benchmark checks its own transfers, and fails if one is wrong."""
    result = run("netbench -n 100k || exit; netbench -s 99 & sleep 1; netbench -n 1 localhost 99")
    assert result.status == 0 and "failed" not in result.stdout and result.stdout.count("round trip") == 2
    daemons, inetd = (int(re.search(rf"{row} +(\d+)", result.stdout)[1]) for row in ("8 daemons", "inetd"))
    assert daemons > 4 * inetd > 0


@pytest.mark.full
def test_counting_instructions_over_a_card(metrix):
    done = metrix("netbench", "--size", 2)
    assert done.returncode == 0, done.stderr
    # No copy of 1,460 bytes can take fewer steps than it has words.
    figures = re.findall(r"(?:sent|received|echo) +(\d+)", done.stdout.decode())
    assert len(figures) == 3 and min(map(int, figures)) > 1460 / 4
