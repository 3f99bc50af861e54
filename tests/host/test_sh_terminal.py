"""The shell on a pseudo-terminal: editing, history, completion and job control."""

import fcntl
import os
import pty
import random
import re
import select
import struct
import subprocess
import termios
import time

import pytest

UP, DOWN, RIGHT, LEFT = "\033[A", "\033[B", "\033[C", "\033[D"
HOME, END, DELETE = "\033[H", "\033[4~", "\033[3~"
PROMPT = "ready# "
COLUMNS = 80
PATIENCE = 20


class Terminal:
    def __init__(self, shell, folder):
        self.fd, self.device = pty.openpty()
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", 25, COLUMNS, 0, 0))
        self.process = subprocess.Popen(
            [shell], stdin=self.device, stdout=self.device, stderr=self.device, cwd=folder,
            env={"PATH": f"{folder}/bin:/usr/bin:/bin", "PS1": PROMPT, "HOME": str(folder)},
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.unread = ""
        self.expect(PROMPT)

    def send(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        """Returns the output up to `text`."""
        while text not in self.unread:
            assert select.select([self.fd], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.fd, 4096).decode(errors="replace").replace("\r\n", "\n")
        before, _, self.unread = self.unread.partition(text)
        return before

    def enter(self, keys):
        """Types a line, and returns what its command prints."""
        self.send(keys + "\r")
        return self.expect(PROMPT).partition("\n")[2]

    def complete(self, keys, addition):
        """Types `keys` and a Tab, and waits for the result as a person does."""
        self.send(keys + "\t")
        self.expect(keys + addition)

    def wait_for_program(self, name):
        """Waits until that program has the terminal, and is not stopped."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                with open(f"/proc/{os.tcgetpgrp(self.fd)}/stat") as status:
                    if f"({name}) S" in status.read():
                        return
            except (FileNotFoundError, ProcessLookupError):
                pass
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def start(self, command, program):
        self.send(command + "\r")
        self.expect("\n")
        self.wait_for_program(program)

    def press(self, key):
        self.send(key)
        return self.expect(PROMPT)

    def close(self):
        os.close(self.fd)
        os.close(self.device)
        self.process.kill()
        self.process.wait()


def render(output):
    """Returns the text and the cursor's cell that a VT100 would show."""
    cells, row, column, wrap = {}, 0, 0, False
    for count, command, character in re.findall(r"\033\[(\d*)([A-DJ])|(.)", output, re.DOTALL):
        steps = int(count or 1)
        if character >= " ":
            row, column = (row + 1, 0) if wrap else (row, column)
            cells[row * COLUMNS + column] = character
            wrap, column = column == COLUMNS - 1, min(column + 1, COLUMNS - 1)
            continue
        assert command or character in "\r\b", repr(character)
        if command == "J":
            cells = {cell: shown for cell, shown in cells.items() if cell < row * COLUMNS + column}
        row += {"A": -steps, "B": steps}.get(command, 0)
        column += {"C": steps, "D": -steps, "\b": -1, "\r": -column}.get(command or character, 0)
        wrap = False
        assert row >= 0 and 0 <= column < COLUMNS
    return "".join(cells.get(cell, " ") for cell in range(max(cells) + 1)).rstrip(), row * COLUMNS + column


@pytest.fixture
def terminal(build, tmp_path):
    terminal = Terminal(build("build/user/bin/sh") / "user/bin/sh", tmp_path)
    yield terminal
    terminal.close()


@pytest.mark.parametrize("keys, output", [
    (f"echo ac{LEFT}b{RIGHT}d", "abcd"),
    (f"cho a{HOME}e{END}b", "ab"),
    ("cho a\001e\005b", "ab"),
    (f"echo abxy\177\010c{LEFT}{LEFT}{DELETE}", "ac"),
    (f"echo abcd{LEFT}{LEFT}\013", "ab"),
    ("wrong\025echo a", "a"),
    ("echo a bad  \027b", "a b"),
    (f"echo aéü\177{LEFT}b", "abé"),
    ("echo a\033[15~\033[1;5Pb", "ab"),
])
def test_editing(terminal, keys, output):
    assert terminal.enter(keys) == output + "\n"


@pytest.mark.parametrize("seed", range(10))
def test_screen_follows_edits_of_a_long_line(terminal, seed):
    choose = random.Random(seed)
    text = "x" * (2 * COLUMNS - len(PROMPT) + seed - 5)
    keys, cursor = text, len(text)
    weights = {LEFT: 9, RIGHT: 4, HOME: 1, END: 2, DELETE: 3, "\177": 4, "a": 4, "b": 4}
    for key in choose.choices(list(weights), list(weights.values()), k=150):
        keys += key
        if key in "ab":
            text, cursor = text[:cursor] + key + text[cursor:], cursor + 1
        elif key == DELETE or (key == "\177" and cursor):
            cursor -= key != DELETE
            text = text[:cursor] + text[cursor + 1:]
        else:
            moves = {LEFT: max(cursor - 1, 0), RIGHT: min(cursor + 1, len(text)), HOME: 0, END: len(text)}
            cursor = moves.get(key, cursor)
    terminal.send(keys + "\014")
    expected = (PROMPT + text, len(PROMPT) + cursor)
    assert render(PROMPT + terminal.expect("\033[H\033[J")) == expected
    terminal.send("\014")
    assert render(terminal.expect("\033[H\033[J")) == expected


def test_typing_costs_a_byte_a_key(terminal):
    terminal.send(f": abc{LEFT}{END}\r")
    assert terminal.expect(PROMPT) == ": abc\b\033[1C\n"


def test_history(terminal):
    terminal.enter("echo one")
    terminal.enter("echo two")
    assert terminal.enter(UP) == "two\n"
    assert terminal.enter(UP * 5 + "!") == "one!\n"
    assert terminal.enter(f"echo draft{UP}{UP}{DOWN}{DOWN}{DOWN}") == "draft\n"
    assert terminal.enter("history 3") == "    3  echo one!\n    4  echo draft\n    5  history 3\n"


def test_completion(terminal, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/zzprogram").symlink_to("/bin/echo")
    for name in "some file", "pair1", "pair2":
        (tmp_path / name).touch()
    for keys, addition in ("true; zzp", "rogram "), ("so", "me\\ file "), ("b", "in/"), ("z", "zprogram "):
        terminal.complete(keys, addition)
    assert terminal.enter("") == "some file bin/zzprogram\n"
    terminal.complete("echo 'so", "me file' ")
    terminal.complete("~/so", "me\\ file ")
    assert terminal.enter("") == f"some file {tmp_path}/some file\n"
    terminal.complete("umas", "k ")
    assert terminal.enter("-S").startswith("u=")
    terminal.send("echo p\t\t")
    terminal.expect(f"\npair1  pair2\n{PROMPT}echo pair")
    assert terminal.enter("2") == "pair2\n"


def test_completion_of_accented_names(terminal, tmp_path):
    for name in "thé", "thème", "thx", "thü":
        (tmp_path / name).touch()
    terminal.send("echo th\t")
    terminal.expect(f"\nthx    thème  thé    thü\n{PROMPT}echo th")
    (tmp_path / "thx").unlink()
    terminal.send("\t")
    terminal.expect(f"\nthème  thé    thü\n{PROMPT}echo th")  # all three letters have the same first byte
    terminal.complete("è", "me ")
    assert terminal.enter("") == "thème\n"


def test_pasted_tabs_complete_nothing(terminal, tmp_path):
    (tmp_path / "some file").touch()
    assert terminal.enter("\techo\tso\t'so\t\tso\t' so\t") == "so so\t\tso\t so\n"


def test_a_tab_in_a_here_document_is_a_tab_however_long_the_pause(terminal, tmp_path):
    (tmp_path / "some file").touch()
    terminal.send("cat <<E >out\r")
    terminal.expect("\n> ")
    terminal.complete("a so", " ")
    terminal.enter("\rE")
    assert (tmp_path / "out").read_text() == "a so\t\n"


def test_pasted_lines_reach_the_shell_and_its_commands(terminal, tmp_path):
    lines = "".join(f"echo {number} >>log\r" for number in range(50))
    terminal.send(f"sleep 0.1\r{lines}read x\rdata\rcat <<E >>log\r\t$x\tnone\tend\rE\rexit\r")
    assert terminal.process.wait(PATIENCE) == 0
    assert (tmp_path / "log").read_text().split("\n") == [*map(str, range(50)), "\tdata\tnone\tend", ""]


def test_errors_return_to_the_prompt(terminal):
    assert "unexpected 'fi'" in terminal.enter("fi; echo no")
    assert terminal.enter("f() { local x=in; : ${u?}; }; x=out; f >/dev/null; echo no") == "sh: u: not set\n"
    assert terminal.enter("echo $? $x") == "2 out\n"
    terminal.send("for i in a\r")
    terminal.expect("\n> ")
    assert terminal.enter("do echo $i; done") == "a\n"


@pytest.mark.parametrize("command, program", [
    ("sleep 30", "sleep"), ("sleep 30 | cat", "sleep"), ("while :; do sleep 30; done", "sleep"),
    ("read x", "sh"), ("wait", "sh"), ("echo $(sleep 30) no", "sh"), ("cat <fifo", "sh"),
    ("echo 'open", "sh"),
])
def test_interrupt(terminal, command, program):
    terminal.enter("mkfifo fifo; sleep 30 &")
    terminal.start(command, program)
    assert "no" not in terminal.press("\003")
    assert terminal.enter("echo $?; jobs; kill %1") == "130\n[1] + Running      sleep 30\n"


def test_interrupt_ends_a_loop_although_the_last_of_a_pipeline_succeeded(terminal):
    terminal.start("while :; do sleep 30 | true; done", "sleep")
    terminal.press("\003")
    assert terminal.enter("echo $?") == "130\n"


@pytest.mark.parametrize("loop", ["while :; do :; done", "while case a in esac; do case a in esac; done"])
def test_interrupt_ends_a_loop_of_builtins(terminal, loop):
    terminal.send(f"pwd; {loop}\r")
    terminal.expect("\n/")
    terminal.press("\003")
    assert terminal.enter("echo $?") == "130\n"


def test_stop_background_foreground(terminal):
    terminal.start("sleep 30 | cat", "sleep")
    assert "[1] + Stopped      sleep 30 | cat\n" in terminal.press("\032")
    assert terminal.enter("bg; jobs") == "[1] sleep 30 | cat &\n[1] + Running      sleep 30 | cat\n"
    terminal.start("fg %sl", "sleep")
    terminal.press("\032")
    assert "stopped jobs" in terminal.enter("exit")
    assert terminal.enter("kill %1; wait %1; echo $?") == "143\n[1] + Terminated   sleep 30 | cat\n"
    assert terminal.enter("jobs; fg") == "sh: fg: no current job\n"


def test_wait_knows_a_job_that_has_been_reported(terminal):
    assert "Done(3)" in terminal.enter("(exit 3) & wait")
    assert terminal.enter("wait $!; echo $?") == "3\n"


def test_background_reader_stops_until_foreground(terminal):
    assert "Stopped      head -1" in terminal.enter("head -1 & wait")
    terminal.start("fg", "head")
    assert terminal.press("line\r").endswith("line\nline\n")


def test_terminal_modes_follow_the_job(terminal):
    normal = terminal.enter("stty -g")
    terminal.start("(stty -echo; exec sleep 30)", "sleep")
    terminal.press("\032")
    assert terminal.enter("stty -g") == normal
    terminal.start("fg", "sleep")
    assert not termios.tcgetattr(terminal.device)[3] & termios.ECHO
    terminal.press("\003")
    assert terminal.enter("stty -g") == normal


def test_end_of_file_exits(terminal):
    terminal.enter("(exit 3)")
    terminal.send("\004")
    assert terminal.process.wait(PATIENCE) == 3
    assert termios.tcgetattr(terminal.device)[3] & termios.ICANON
