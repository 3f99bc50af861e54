"""The file and text utilities, run on this host: beside GNU's, and where they promise more than GNU's do."""

import fcntl
import os
import pty
import random
import re
import resource
import select
import shutil
import struct
import subprocess
import tempfile
import termios
from pathlib import Path

import pytest

from comparison import FILES, LINES, plant, shell, snapshot

NOBODY = 65534
ORDINARY = NOBODY if os.geteuid() == 0 else None
USERS = [None, NOBODY] if os.geteuid() == 0 else [None]


def public_folder(parent=None):
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(dir=parent) as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.fixture(scope="module")
def commands(build):
    for folder in public_folder():
        shutil.copytree(build("user") / "user/bin", folder / "bin")
        os.link(folder / "bin/test", folder / "bin/[")
        yield folder / "bin"


@pytest.fixture
def work():
    yield from public_folder()


@pytest.fixture
def other_volume(work):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == work.stat().st_dev:
        pytest.skip("needs /dev/shm as a second volume")
    yield from public_folder("/dev/shm")


def limit(kind, amount):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


@pytest.mark.parametrize("line", LINES, ids=lambda line: line[:40])
def test_same_as_gnu(line, commands, work):
    for user in USERS if re.search("chmod|chown|mknod|cp -a|umask|-m 0|test -", line) else [None]:
        outcomes = []
        for name, path in ("ours", commands), ("gnus", None):
            top = plant(work / f"{name}{user}" / "tree", user)
            done = shell(line, top, path, user)
            output = done.stdout.decode("latin-1")
            outcomes.append((output, done.returncode, bool(done.stderr), snapshot(top)))
        for ours, gnus in zip(*outcomes):
            assert ours == gnus


@pytest.mark.parametrize("line", [
    "cat words", "cat -n big", "echo a", "ls", "wc words", "grep a words", "sort big", "head big", "tail big",
    "cmp words table", "cksum words", "find", "dd if=words", "more words", "stat words", "readlink link",
    "printf a", "seq 99999", "tee <words", "tr a b <big", "cut -c1 big", "uniq big", "od big", "basename a",
    "dirname a", "du", "yes", "clear", "cp -v words new"])
def test_write_error_is_reported(line, commands, work):
    done = shell(f"{line} >/dev/full", plant(work), commands)
    assert done.returncode == (2 if line.split()[0] in ("ls", "grep", "sort", "cmp") else 1)
    assert b"standard output: No space left on device" in done.stderr


@pytest.mark.parametrize("command", [
    "cat", "ls", "wc", "grep a", "sort", "head", "tail", "cmp words", "cksum", "find", "more", "stat", "rm",
    "readlink", "cut -c1", "uniq", "od", "du", "rmdir", "mkdir", "touch", "chmod 0", "chown 0", "tee",
    "mkfifo", "cp words", "mv words", "ln words"])
def test_error_names_file_and_cause(command, commands, work):
    done = shell(f"{command} no/file", plant(work), commands)
    assert done.returncode != 0
    assert re.match(rf"{command.split()[0]}: .*no/file: No such file or directory\n", done.stderr.decode())


@pytest.mark.parametrize("line", [
    "cp big new", "cp big table", "cp big hard", "cp big link", "cp -f big table", "sort -o big big",
    "cp -R dir dir/sub", "cp -R dir dirlink/new", "cp -R dir .", "cp -R . dir", "uniq words hard"])
def test_failure_changes_nothing(line, commands, work):
    """A limit on the size of files stands in for a full disk."""
    before = snapshot(plant(work))
    done = shell(f"trap '' XFSZ; {line}", work, commands, **limit(resource.RLIMIT_FSIZE, 5000))
    assert done.returncode in (1, 2) and done.stderr
    assert {name: facts[:4] + facts[5:] for name, facts in snapshot(work).items()} == \
        {name: facts[:4] + facts[5:] for name, facts in before.items()}


@pytest.mark.parametrize("user", USERS)
def test_move_between_volumes(user, commands, work, other_volume):
    plant(work / "tree", user)
    assert shell("mkfifo tree/pipe; chmod 4750 tree/script", work, commands, user).returncode == 0
    before = snapshot(work)
    done = shell(f"mv tree {other_volume}", work, commands, user)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (snapshot(work), snapshot(other_volume)) == ({}, before)


@pytest.mark.parametrize("line", ["mv tree/big $to/old", "mv tree $to", "mv tree/dir $to/old",
                                  "mv tree/dir/. $to/new", "mv tree/dirlink/ $to/new"])
def test_failed_move_loses_nothing(line, commands, work, other_volume):
    plant(work / "tree", ORDINARY)
    shell(f"echo precious >{other_volume}/old; chmod 555 tree/dir/sub", work, commands, ORDINARY)
    before = snapshot(work), snapshot(other_volume)
    done = shell(f"trap '' XFSZ; to={other_volume}; {line}", work, commands, ORDINARY,
                 **limit(resource.RLIMIT_FSIZE, 5000))
    assert done.returncode == 1 and done.stderr
    assert (snapshot(work), snapshot(other_volume)) == before


@pytest.mark.parametrize("line", [
    "sort -r large", "cat large | tail -n 300000", "cat large | head -n -5", "grep -c 77 large", "uniq large",
    "cp large new; cmp large new; wc <new", "tr 1 2 <large | cut -c2-"])
def test_streams_in_little_memory(line, commands, work):
    (work / "large").write_bytes(FILES["big"] * 30)
    small = shell(f"ulimit -d 1500 -n 24; {line}", work, commands)
    assert (small.returncode, small.stderr) == (0, b"")
    assert small.stdout == shell(line, work).stdout


def random_pattern(dice, depth=0):
    """No inner group matches the empty string: on nested loops that do, GNU's grep -o can run for minutes."""
    def piece():
        if dice.random() < 0.25 and depth < 2:
            atom = f"({random_pattern(dice, depth + 1)})"
        else:
            atom = dice.choice(["a", "b", "c", ".", "[ab]", "[^a]", " "])
        return atom + dice.choice(["", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}"])

    def branch():
        start, end = (dice.choice(["", "", "", anchor]) if depth == 0 else "" for anchor in "^$")
        if depth > 0:
            start = dice.choice("ab.")
        return start + "".join(piece() for _ in range(dice.randint(1, 3))) + end

    return "|".join(branch() for _ in range(dice.choice([1, 1, 2, 3])))


def test_random_expressions(commands, work):
    dice = random.Random(1)
    (work / "text").write_text("".join("".join(dice.choices("aabbcA ", k=dice.randint(0, 9))) + "\n"
                                       for _ in range(60)))
    for _ in range(150):
        pattern = random_pattern(dice)
        basic = re.sub(r"[(){}|+?]", r"\\\g<0>", pattern)
        line = f"grep -nE{dice.choice('oxiv')} '{pattern}' text; grep -no '{basic}' text"
        assert shell(line, work, commands).stdout == shell(line, work).stdout, line


def test_expressions_do_not_blow_up(commands, work):
    (work / "text").write_text("a" * 5000 + "\n")
    assert shell("grep -cE '(a*)*(a|aa)+b' text", work, commands).stdout == b"0\n"
    assert shell("echo xaabay | grep -oE '((a*)*|b?)+'", work, commands).stdout == b"aaba\n"
    assert shell("grep -cE '(a?){200}a{200}' text", work, commands).stdout == b"1\n"
    done = shell(r"head -c 60 text | grep -E '(a*)*\1b'", work, commands)
    assert done.returncode == 2 and b"too costly" in done.stderr


def test_dd_reports_its_rate(commands, work):
    report = shell("dd if=/dev/zero of=new bs=64k count=16", work, commands).stderr.decode()
    seconds, rate = re.search(r"\n1048576 bytes copied, ([\d.]+) s, ([\d.]+) MB/s\n", report).groups()
    assert float(rate) == pytest.approx(1.048576 / float(seconds), abs=0.002)


def read_until(descriptor, ending):
    text = b""
    while not text.endswith(ending):
        assert select.select([descriptor], [], [], 20)[0], text
        text += os.read(descriptor, 1)
    return text


def test_tail_follows(commands, work):
    log = work / "log"
    log.write_text("1\n2\n")
    with subprocess.Popen([commands / "tail", "-fn1", log], stdout=subprocess.PIPE) as tail:
        try:
            assert read_until(tail.stdout.fileno(), b"\n") == b"2\n"
            with log.open("a") as file:
                file.write("3\n")
            assert read_until(tail.stdout.fileno(), b"\n") == b"3\n"
            log.write_text("4\n")
            assert read_until(tail.stdout.fileno(), b"\n") == b"4\n"
        finally:
            tail.kill()


@pytest.fixture
def terminal(commands, work):
    """Starts a line on a terminal of 6 rows and 30 columns, and returns the side that a user sits at."""
    user_side, program_side = pty.openpty()
    fcntl.ioctl(program_side, termios.TIOCSWINSZ, struct.pack("4H", 6, 30, 0, 0))
    started = []

    def start(line):
        started.append(subprocess.Popen(
            ["/bin/sh", "-c", f"{line}; echo END"], cwd=work, env={"PATH": str(commands)}, stdin=program_side,
            stdout=program_side, stderr=program_side, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)))
        return user_side

    yield start
    os.close(user_side)
    os.close(program_side)
    for process in started:
        process.wait(20)


def test_ls_on_a_terminal(terminal, work):
    for name in "alpha", "beta", "gamma", "delta", "epsilon", "z\033[2J":
        (work / name).touch()
    assert read_until(terminal("ls"), b"END") == b"alpha  delta    gamma\r\nbeta   epsilon  z?[2J\r\nEND"


def test_more_pages(terminal):
    screen = terminal("seq 100 | more")
    assert read_until(screen, b"--More--").split() == b"1 2 3 4 5 --More--".split()
    for keys, shown in (b" ", b"6 7 8 9 10"), (b"\n", b"11"):
        os.write(screen, keys)
        assert read_until(screen, b"--More--").split()[:-1] == shown.split()
    os.write(screen, b"/")
    read_until(screen, b"/")
    os.write(screen, b"50\n")
    assert read_until(screen, b"--More--").split()[1:-1] == b"50 51 52 53 54".split()
    os.write(screen, b"q")
    assert read_until(screen, b"END").split() == [b"END"]
    assert termios.tcgetattr(screen)[3] & termios.ICANON


def test_stty(terminal):
    gnu = shutil.which("stty")
    screen = terminal(f"saved=$(stty -g); {gnu} -g; stty -echo cbreak intr ^A rows 9; {gnu} -a; stty size; "
                      f"stty echo bad; stty -a; stty $saved; {gnu} -g; stty raw -echo; stty sane; {gnu} -g")
    before, *middle, restored, sane, _ = read_until(screen, b"END").decode().splitlines()
    assert before == restored == sane
    for shown in "intr = ^A;", "-icanon", "-echo ", "rows 9;":
        assert "\n".join(middle).count(shown) == 2
    assert "9 30" in middle and "stty: bad: unknown setting" in middle
