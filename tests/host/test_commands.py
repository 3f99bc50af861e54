"""The file and text utilities, run on this host: beside GNU's, and where they promise more than GNU's do."""

import fcntl
import os
import pty
import random
import re
import resource
import select
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import termios
import time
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


@pytest.mark.parametrize("line", [
    "ln -sf dir/one dir", "ln -sf dir/one dirlink", "ln -sf one dir", "ln -sf dir/sub/../one dir/",
    "ln -sf link words", "ln -f link words", "ln -sf link link", "ln -sf dir/back dir", "ln -f dir/one dir",
    "cp dir/one dir", "cp dir/back words", "cp /dev/stdin words <words", "cp words /dev/stdout >>hard",
    "mv dir/one dirlink", "mv dir/back words", "mv dir/sub dir/sub/..", "uniq - words <hard",
    "dd if=words of=link", "dd of=words <words", "dd if=big of=big seek=1 conv=notrunc", "tee hard <words",
    "dd if=words of=words skip=9", "tail -f words >>words", "tail -f empty >>empty"])
def test_a_source_that_is_the_target_is_refused(line, commands, work):
    before = snapshot(plant(work))
    done = shell(line, work, commands, **limit(resource.RLIMIT_FSIZE, 10**6))
    assert done.returncode == 1 and done.stderr
    assert snapshot(work) == before


@pytest.mark.parametrize("command", ["cut -c1-", "tr 1 2", "od", "uniq", "head -n 999999", "head -n -1",
                                     "tee", "dd status=none", "xargs -n 1000", "more", "sort"])
def test_a_filter_does_not_read_its_own_output(command, commands, work):
    alone = shell(f"{command} <big", plant(work), commands).stdout
    done = shell(f"{command} <big >>big", work, commands, **limit(resource.RLIMIT_FSIZE, 10**6))
    assert (done.returncode, (work / "big").read_bytes()) == (0, FILES["big"] + alone)


def test_tee_appends_its_input_to_itself_once(commands, work):
    done = shell("tee -a big <big", plant(work), commands, **limit(resource.RLIMIT_FSIZE, 10**6))
    assert (done.returncode, (work / "big").read_bytes()) == (0, FILES["big"] * 2)


def test_a_closed_output_is_not_taken_for_a_file(commands, work):
    assert shell("tee new <words >&-", plant(work), commands).returncode == 1
    assert (work / "new").read_bytes() == FILES["words"]


@pytest.mark.parametrize("command", ["cp", "mv", "ln -f", "ln -sf"])
def test_a_later_operand_is_not_overwritten(command, commands, work):
    done = shell(f"echo rival >one; {command} $PWD/one dir/one dir", plant(work), commands)
    assert done.returncode == 1
    assert [(work / name).read_text() for name in ("one", "dir/one")] == ["rival\n", "one\n"]


def test_a_copy_does_not_overwrite_what_it_has_yet_to_read(commands, work):
    done = shell("mkdir -p a/a/a; echo outer >a/a/f; echo inner >a/a/a/f; cp -R a/a .", work, commands)
    assert done.returncode == 1 and (work / "a/a/f").read_text() == "outer\n"


def test_move_keeps_hard_links_between_its_operands(commands, work, other_volume):
    done = shell(f"ln words dir/third; mv words table dir hard {other_volume}", plant(work), commands)
    assert (done.returncode, done.stderr) == (0, b"")
    assert len({(other_volume / name).stat().st_ino for name in ("words", "hard", "dir/third")}) == 1


def test_move_between_volumes_treats_operands_as_rename_does(commands, work, other_volume):
    line = "echo rival >two; ln dir/one dir/link; mv dir/sub/two two dir/one dir dir/.hidden $to"
    (work / "near").mkdir()
    for tree, target in ("first", work / "near"), ("second", other_volume):
        assert shell(f"to={target}; {line}", plant(work / tree), commands).returncode == 1
    for near, far in (work / "near", other_volume), (work / "first", work / "second"):
        assert {name: facts[:4] + facts[5:] for name, facts in snapshot(near).items()} == \
            {name: facts[:4] + facts[5:] for name, facts in snapshot(far).items()}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start_paused_move(commands, work, other_volume):
    """Returns a mv that has copied `dir`, and is asking whether to overwrite `table`."""
    (other_volume / "table").write_text("old\n")
    mv = subprocess.Popen([commands / "mv", "-i", "dir", "table", other_volume], cwd=plant(work), text=True,
                          stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=default_signals)
    read_until(mv.stderr.fileno(), b"? ")
    return mv


ENDINGS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def default_signals():
    for number in ENDINGS:
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("number", ENDINGS)
def test_interrupted_move_leaves_nothing_behind(number, commands, work, other_volume):
    with start_paused_move(commands, work, other_volume) as mv:
        modes = [path.stat().st_mode & 0o777 for path in other_volume.glob(".new.*")]
        mv.send_signal(number)
        assert (mv.wait(60), modes) == (-number, [0o755])
    assert os.listdir(other_volume) == ["table"] and (work / "dir/sub/two").exists()


def test_move_keeps_what_changed_after_it_was_copied(commands, work, other_volume):
    with start_paused_move(commands, work, other_volume) as mv:
        for name in "one", "late":
            (work / "dir" / name).write_text("new\n")
        assert mv.communicate("n\n")[1].count("changed while it was being copied") == 2
    assert (mv.returncode, sorted(os.listdir(work / "dir"))) == (1, ["late", "one"])


@pytest.mark.parametrize("number", ENDINGS)
@pytest.mark.parametrize("line", ["cp pipe table", "cp -f pipe locked", "sort -S1 -o table table pipe"])
def test_interrupted_copy_changes_nothing(line, number, commands, work):
    shell("mkfifo pipe; echo old >locked; chmod 444 locked", plant(work, ORDINARY), commands, ORDINARY)
    before = {name: facts[5:] for name, facts in snapshot(work).items()}
    name, *words = line.split()
    with subprocess.Popen([commands / name, *words], cwd=work, env={"TMPDIR": "."}, user=ORDINARY,
                          preexec_fn=default_signals) as command, open(work / "pipe", "wb") as pipe:
        pipe.write(FILES["big"] * 2)  # more than a pipe holds, so the command is at work
        pipe.flush()
        command.send_signal(number)
        assert command.wait(60) == -number
    assert {name: facts[5:] for name, facts in snapshot(work).items()} == before


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_preserved_copy_is_private_from_its_first_byte(interrupted, commands, work):
    shell("mkfifo -m 600 secret; touch public; chmod 644 public", work)
    with subprocess.Popen([commands / "cp", "-p", "secret", "public"], cwd=work,
                          preexec_fn=default_signals) as cp, open(work / "secret", "wb") as pipe:
        pipe.write(FILES["big"] * 2)  # more than a pipe holds, so cp is at work
        pipe.flush()
        meanwhile = (work / "public").stat()
        if interrupted:
            cp.terminate()
            cp.wait(60)
    after = (work / "public").stat()
    assert meanwhile.st_size > 0 and meanwhile.st_mode & 0o777 == 0o600
    expected = (0o644, 0) if interrupted else (0o600, 2 * len(FILES["big"]))
    assert (after.st_mode & 0o777, after.st_size) == expected


@pytest.mark.parametrize("ending", [*ENDINGS, "short", "whole"])
@pytest.mark.parametrize("name", ["new", "link"])
def test_fetch_saves_all_or_nothing(name, ending, commands, work):
    before = snapshot(plant(work))
    with socket.create_server(("127.0.0.1", 0)) as server, subprocess.Popen(
            [commands / "fetch", "-o", name, f"http://127.0.0.1:{server.getsockname()[1]}/"], cwd=work,
            preexec_fn=default_signals) as fetch:
        with server.accept()[0] as connection:
            read_until(connection.fileno(), b"\r\n\r\n")
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\nab")
            wait_until(lambda: len(os.listdir(f"/proc/{fetch.pid}/fd")) > 4)  # it has opened a file
            if ending in ENDINGS:
                fetch.send_signal(ending)
                fetch.wait(60)
            elif ending == "whole":
                connection.sendall(b"cd")
    if ending == "whole":
        assert (fetch.returncode, (work / ("hard" if name == "link" else name)).read_text()) == (0, "abcd")
    else:
        assert fetch.returncode != 0 and snapshot(work) == before


@pytest.mark.parametrize("name, depth", [("d", 2500), ("x" * 255, 40)], ids=["short names", "long names"])
def test_trees_deeper_than_path_max(name, depth, commands, work, other_volume):
    (work / "top").mkdir()
    directory = os.open(work / "top", os.O_RDONLY)
    for _ in range(depth):
        os.mkdir(name, dir_fd=directory)
        above, directory = directory, os.open(name, os.O_RDONLY, dir_fd=directory)
        os.close(above)
    os.close(directory)
    try:
        shell(r"find top -empty -execdir sh -c 'echo deep >f; ln f g; ln -s f l' \;", work)
        reading = "find top | sort | cksum; du -a top | sort | cksum; grep -rhc deep top"
        done = shell(f"ulimit -d 1500 -n 24; {reading}", work, commands)
        assert (done.stdout, done.stderr) == (shell(reading, work).stdout, b"")
        listing = shell("ulimit -d 1500 -n 24; ls -RF top", work, commands).stdout
        assert listing.count(b":\n") == depth + 1 and b"\nf\ng\nl@\n" in listing
        done = shell(f"""ulimit -d 1500 -n 24; set -e; cp -a top copy; cp -a top/. copy; chmod -R go= copy
                         chown -R {os.getuid()} copy; mv copy {other_volume}; rm -r top; cd {other_volume}
                         find copy -perm 600 -links 2 -size -2 -exec test -d copy \\; -print | wc -l
                         find copy -delete""", work, commands)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"2\n", b"")
        assert os.listdir(work) == os.listdir(other_volume) == []
    finally:
        shell(f"rm -rf top copy {other_volume}/copy", work)  # too deep for Python


@pytest.fixture(scope="module")
def crowded():
    """A folder `d` whose names alone take more memory than the commands are given."""
    for folder in public_folder():
        (folder / "d/sub").mkdir(parents=True)
        for number in range(6000):
            with open(folder / "d" / f"{number * 7919 % 10007:x<250}", "wb") as file:
                file.truncate(number % 13 * 10**(number % 5))
        yield folder


@pytest.mark.parametrize("line", ["find d", "du -a d", "ls d", "ls -lr d", "ls -S d", "ls -t d", "ls -R d",
                                  "ls -Ul d", "ls -f d", "find d -empty"])
def test_large_directory_in_little_memory(line, commands, crowded):
    done = shell(f"ulimit -d 1200; {line}", crowded, commands)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.splitlines() == shell(line, crowded).stdout.splitlines()


def test_changing_a_large_directory_in_little_memory(commands, crowded, work):
    done = shell(f"""ulimit -d 1200; cp -R {crowded}/d d; mkdir e
                     find d -type f -exec /bin/sh -c 'mv "$@" e; cd e; for f; do : >../$f+; done' - {{}} +
                     find d -name '*x+' | wc -l; rm -r d e""", work, commands)
    assert (done.stdout, done.stderr, os.listdir(work)) == (b"6000\n", b"", [])


def test_random_strings(commands, work):
    dice = random.Random(2)

    def lines(count, shortest, longest):
        return "".join("".join(dice.choices("aaabbA ._", k=dice.randint(shortest, longest))) + "\n"
                       for _ in range(count))

    (work / "text").write_text(lines(100, 0, 12))
    for _ in range(30):
        (work / "patterns").write_text(lines(dice.choice([2, 5, 40]), dice.randint(1, 4), 5))
        syntax = dice.choice(["-F", "", "-E"])
        line = f"for o in -n -o -oi -w -xi -vc; do grep {syntax} $o -f patterns text; done"
        assert shell(line, work, commands).stdout == shell(line, work).stdout, line


@pytest.mark.parametrize("options", ["-F", "", "-Eiw", "-Fx"])
def test_many_strings_in_little_memory(options, commands, work):
    (work / "patterns").write_text("".join(f"line {number * 3} of many\n" for number in range(10000)))
    (work / "text").write_text("".join(f"line {number} of many\n" for number in range(20000)))
    done = shell(f"ulimit -d 1000; grep -c {options} -f patterns text", work, commands)
    assert (done.stdout, done.stderr) == (b"6667\n", b"")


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


def test_ls_shows_utf8_but_no_controls(terminal, work):
    for name in "café", "naïve", "zoo", "ünter", "\u009b", "€\u202e", b"\xc0\x9b", b"\xe2\x82":
        (work / os.fsdecode(name)).touch()
    assert read_until(terminal("ls"), b"END").decode().splitlines() == \
        ["café   zoo  ??     ??", "naïve  ??   ünter  €???", "END"]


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
