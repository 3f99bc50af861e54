"""The console as a user meets it: the line discipline, job control, the keyboard, the screen and COM1."""

import fcntl
import os
import random
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest


RAW = f"l-{termios.ICANON:o}"


def off(kind, *names):
    return f"{kind}-{sum(getattr(termios, name) for name in names):o}"


def on(kind, name):
    return f"{kind}+{getattr(termios, name):o}"


def timing(minimum, tenths):
    return f"{RAW} c{termios.VMIN}={minimum} c{termios.VTIME}={tenths}"


# Steps for terminal_probe.c, and what is typed at its G step.
CASES = [
    ("G R99 R2 R99", b"one\rtwo\n"),
    ("G R99", b"\x7fabc\x7f\x7fd\r"),
    ("G R99", b"wrong\x15right  one two  \x17\x17x\r"),
    ("G R99", b"a\tb\x01\t\x7f\x7f\x7f\x7fc\r"),
    ("G R99 R99 R99", b"ab\x04\x04c\r"),
    ("G R99", b"ab\x12c\r"),
    (f"{off('l', 'ECHOCTL')} G R99", b"\x16\x03\x16\x7f\x16\x04a\r"),
    (f"{off('l', 'ECHOE', 'ECHOKE')} G R99", b"ab\x7fc\x15d\r"),
    (f"{off('l', 'ECHO')} {on('l', 'ECHONL')} G R99", b"secrex\x7ft\r"),
    (f"{off('l', 'ISIG', 'IEXTEN')} {off('i', 'IXON')} G R99", b"\x03\x1a\x16\x17\x13\x00\r"),
    (f"{off('i', 'ICRNL')} G R99", b"a\rb\n"),
    (f"{on('i', 'IGNCR')} {on('i', 'ISTRIP')} G R99", b"a\r\xe2\n"),
    (f"c{termios.VEOL}=59 G R99 R99", b"a;b\r"),
    (f"{off('l', 'ECHO')} G R8000", b"x" * 4095 + b"\r"),
    (f"{off('l', 'ECHO')} G R99", b"lost\x03kept\r"),
    (f"{on('l', 'NOFLSH')} G R99", b"kept\x1c\r"),
    (f"{off('l', 'ECHO')} G R99", b"\x1a\r"),
    (f"{timing(5, 0)} G R99", b"a\x7f\x04\x15\r"),
    (f"{timing(9, 8)} G R99", b"abc"),
    (f"{timing(9, 0)} G R2", b"ab"),
    (f"{timing(0, 0)} R99 {timing(0, 1)} R99 {timing(0, 200)} G R99", b"z"),
    ("P0 N1 R99 N0 G P9000 Q R1 Q F Q P0", b"abc\r"),
    (f"G P9000 {RAW} R3", b"ab\r"),
    (f"O {off('o', 'ONLCR')} O {on('o', 'OCRNL')} O {off('o', 'OPOST')} O", b""),
    (f"{off('l', 'ECHO')} G R99 N1 O {off('i', 'IXON')} O N0", b"\x13\r"),
    (f"{off('l', 'ECHO')} G R99 N1 O N0", b"\x13a\x11\r"),
    ("W25 W30 W30 W25", b""),
    ("B", b""),
    ("J", b""),
    (f"{on('l', 'TOSTOP')} J", b""),
]


@pytest.fixture(scope="module")
def probe(guest_program):
    return guest_program(Path(__file__).with_name("terminal_probe.c"))


def converse(receive, send, typing):
    """Returns the bytes that the terminal shows, from <start> to <end>."""
    shown, deadline = b"", time.monotonic() + 30
    while b"<end>" not in shown:
        assert time.monotonic() < deadline, shown
        shown += receive()
        if typing and b"<go>" in shown:
            send(typing)
            typing = b""
    return shown[shown.index(b"<start>"):shown.index(b"<end>")]


def on_linux(probe, steps, typing):
    master, slave = os.openpty()
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 25, 80, 0, 0))
    # The shell stays as the session's leader, so that the probe is an ordinary job, as on Metrix.
    with subprocess.Popen(["setsid", "--ctty", "sh", "-mc", f"'{probe}' {steps}; :"],
                          stdin=slave, stdout=slave, stderr=slave) as shell:
        try:
            return converse(lambda: os.read(master, 4096) if select.select([master], [], [], 0.1)[0] else b"",
                            lambda data: os.write(master, data), typing)
        finally:
            shell.kill()
            os.close(master)
            os.close(slave)


def on_metrix(console, steps, typing):
    console.send(f"/probe {steps}\r")
    taken = len(console.received)

    def receive():
        nonlocal taken
        console.received += console.machine.read() or b""
        data, taken = bytes(console.received[taken:]), len(console.received)
        return data

    shown = converse(receive, console.send, typing)
    console.prompt()
    return shown


def test_the_line_discipline_and_job_control_agree_with_linux(boot, probe):
    console = boot(put={"/probe": probe})
    ours = {case: on_metrix(console, *case) for case in CASES}
    linux = {case: on_linux(probe, *case) for case in CASES}
    assert [(case[0], ours[case], linux[case]) for case in CASES if ours[case] != linux[case]] == []


def test_the_exit_of_a_leader_hangs_up_its_foreground_job(boot, probe):
    console = boot(put={"/probe": probe})
    console.send("/probe H\r")
    assert "<hang-up=1 " in console.expect("<end>")


def test_a_signal_for_a_job_that_has_ended_goes_to_the_next_in_the_foreground(boot, probe):
    assert b"<signals=2 >" in on_metrix(boot(put={"/probe": probe}), "L", b"\x03\r")


def test_jobs_are_interrupted_stopped_and_continued(boot):
    console = boot()
    console.send("sh -c 'echo started; sleep 100'\r")
    console.expect("\nstarted\n")
    console.send("\x03")
    console.prompt()
    assert console.command("echo $?") == "130\n"

    console.send("sh -c 'while read word; do echo got-$word; done'\rone\r")
    console.expect("got-one\n")
    console.send("\x1a")
    assert "Stopped" in console.prompt()
    assert "Stopped" in console.command("bg; sleep 1; jobs")
    console.send("fg\rtwo\r")
    console.expect("got-two\n")
    console.send("\x04")
    console.prompt()
    assert console.command("echo $?; jobs") == "0\n"


@pytest.mark.parametrize("emu", ["qemu", pytest.param("bochs", marks=pytest.mark.full)])
def test_a_paste_behind_a_slow_command_is_not_lost(boot, emu):
    chance = random.Random(4)
    text = "".join(f"{chance.getrandbits(200):x}\n" for _ in range(160))
    console = boot(emu=emu, put={"/expected": text}, opt=[f"serial.fifo={int(emu == 'qemu')}"])
    console.send("sleep 1; cat >/pasted\r" + text.replace("\n", "\r")
                 + "\x04cmp /pasted /expected; echo status=$?\r")
    assert console.expect(r"status=\d+").endswith("status=0")


def await_screen(console, wanted):
    deadline = time.monotonic() + 30
    while wanted not in (screen := console.screen()):
        assert time.monotonic() < deadline, screen
        time.sleep(0.05)
    return screen


def test_the_keyboard_and_the_screen(boot):
    console = boot(pc="486", put={"/lines": "".join(f"line {n}\n" for n in range(60))})
    console.type("cat /lines\n")
    console.expect("line 59\n")
    console.prompt()
    assert await_screen(console, "line 59").splitlines()[:24] == [f"line {n}" for n in range(36, 60)]
    console.type("echo 'A|c'x\b")
    console.press("left", "left")
    console.type("B\n")
    await_screen(console, "\nA|Bc\n")
    console.type("sh -c 'echo up; exec cat'\n")
    console.expect("\nup\n")
    console.press("ctrl-c")
    console.expect(r"\^C")
    console.prompt()
    assert console.command("echo $?") == "130\n"


def test_scrollback(boot):
    console = boot(pc="486", mem=4)
    console.command("seq 500")
    live = await_screen(console, "500\nmetrix")
    console.press("shift-pgup")
    assert await_screen(console, "465\n").split() == [str(n) for n in range(465, 490)]
    console.press(*["shift-pgup"] * 10)
    assert await_screen(console, "377\n").startswith("377\n"), "4 MB keeps 100 lines"
    console.press("shift-pgdn")
    assert await_screen(console, "413").startswith("389\n")
    console.type("x")
    await_screen(console, live + " x")


def test_a_layout_is_chosen_at_the_prompt_and_kept(boot):
    console = boot()
    console.type("kbd de\n")
    console.expect("kbd de\n")
    console.prompt()
    # echo zäß@é, then an Ö in front of the é and a | in place of the @.
    console.type("echo y'-")
    console.press("alt_r-q", "equal", "e", "left", "backspace", "shift-backslash", "alt_r-less",
                  "shift-backslash", "caps_lock", "semicolon", "caps_lock", "ret")
    console.expect("\nzäß\\|Öé\n")
    await_screen(console, "echo zäß'|'Öé\nzäß|Öé\n")
    assert "no layout 'it'" in console.command("kbd it; kbd -t es")
    console.halt()
    console = boot(reuse=console.image)
    assert console.command("kbd; hwinfo | grep ^keyboard") == "de\nkeyboard: PS/2, German layout\n"


@pytest.mark.parametrize("option, layout, typed",
                         [("fr", "fr", "aù"), ("us", "us", "q'"), ("xx", "us", "q'")])
def test_a_layout_on_the_boot_line_comes_before_the_one_that_was_kept(boot, option, layout, typed):
    console = boot(opt=[f"kbd={option}"], put={"/etc/keyboard": "de\n"})
    assert ("kbd=xx ignored: the layouts are" in console.transcript) == (option == "xx")
    assert console.command("kbd") == f"{layout}\n"
    console.type("q'")
    console.expect(typed)


@pytest.mark.parametrize("state, typed", [(":", ""), ("stty raw", ""), (":", "\x13"),
                                          ("stty raw", "x" * 7000)],
                         ids=["cooked", "raw", "stopped", "full"])
def test_ctrl_alt_del_ends_the_processes_and_reboots_cleanly(boot, state, typed):
    console = boot(put={"/work": "trap '' HUP; trap 'echo bye; echo ended >/note; exit' TERM\n"
                                 f"{state}; sleep 1000 & echo ready; wait\n"})
    console.send("sh /work\r")
    console.expect("ready")
    console.send(typed)
    time.sleep(1)
    console.press("ctrl-alt-delete")
    assert "bye" in console.expect("Restarting")
    assert "not unmounted cleanly" not in console.expect("Welcome")
    console.send("\x15cat /note\r")
    console.expect("\nended\n")


@pytest.mark.parametrize("resume", ["kill -CONT $!", "sh -c \"kill -CONT $!\""])
def test_wait_waits_for_a_job_that_was_continued_by_its_pid(boot, resume):
    console = boot()
    console.command("sh -c 'kill -STOP $$; sleep 1; exit 7' & wait $!")
    assert "status 7\n" in console.command(f"{resume}; wait $!; echo status $?")


def test_a_pc_with_no_keyboard_controller(boot):
    console = boot(extra=["-M", "i8042=off"])
    assert "keyboard: none" in console.transcript and console.command("echo alive") == "alive\n"


def test_a_pc_with_no_com1(boot):
    console = boot(wait=False, extra=["-global", "isa-serial.iobase=0x2e8", "-global", "isa-serial.irq=3"])
    await_screen(console, "#")
    console.type("dmesg | grep com1\n")
    await_screen(console, "grep com1\ncom1: none\n")


def test_input_from_before_the_boot_is_kept(boot):
    console = boot(wait=False)
    console.send("echo $((6 * 7)) is typed well ahead of the first prompt\r")
    console.expect("\n42 is typed well ahead of the first prompt\n")


@pytest.mark.full
def test_wait_tells_apart_the_jobs_that_have_had_one_pid(run):
    """Pids come round again after 32,767. The first round is in the foreground, and must change nothing.

    In the second, the shell waits now and then, or one turn's children would not fit in memory.
    """
    script = """
        (exit 7) & first=$!
        i=0
        while case $i in 33000) false; esac; do (:); i=$((i + 1)); done
        wait $first; echo $?
        while (exit 9) & case $! in $first) false; esac; do case $! in ??*0) (:); esac; done
        wait $first; echo $?
        wait; wait $first; echo $?"""
    result = run("sh /script", put={"/script": script}, mem=4, timeout=900)
    assert (result.stdout, result.stderr) == ("7\n9\n9\n", "")
