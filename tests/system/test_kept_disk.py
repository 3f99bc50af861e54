"""However an interactive run ends, but for Ctrl-], what the guest has written is on a clean disk."""

import contextlib
import ctypes
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from media_support import slow
from metrixlib import disk, host
from metrixlib.ufs import Volume

# tools/metrix, with the kept disk in another folder.
LAUNCHER = ("import pathlib, sys; from metrixlib import main; from metrixlib.images import safekeeping; "
            "safekeeping.FOLDER = pathlib.Path(sys.argv.pop(1)); sys.exit(main.main())")
ENVIRONMENT = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
SAVE = "echo precious >/notes; echo saved$?"
BOTH = ["qemu", pytest.param("bochs", marks=pytest.mark.full)]


class Session:
    def __init__(self, folder, *arguments, terminal=True, **settings):
        if terminal:
            self.keys, theirs = pty.openpty()
            self.screen, ends = self.keys, [theirs]
        else:
            (their_keys, self.keys), (self.screen, their_screen) = os.pipe(), os.pipe()
            ends = [their_keys, their_screen]
        self.process = subprocess.Popen(
            [sys.executable, "-c", LAUNCHER, folder, "run", *map(str, arguments)], cwd=host.TOP / "tools",
            env=ENVIRONMENT | settings, stdin=ends[0], stdout=ends[-1], stderr=ends[-1],
            start_new_session=True)
        for end in ends:
            os.close(end)

    def type(self, keys, awaited):
        os.write(self.keys, keys.encode())
        seen = b""
        while awaited.encode() not in seen:
            assert select.select([self.screen], [], [], 180)[0] and (data := os.read(self.screen, 4096)), seen
            seen += data
        return seen.decode(errors="replace")

    def save(self, then=":"):
        self.type("", "# ")
        self.type(f"{SAVE}; {then}\n", "saved0")
        return self

    @property
    def emulator(self):
        return int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())

    def wait(self):
        return self.process.wait(180)


@pytest.fixture
def start(image, tmp_path):
    def start(*arguments, **settings):
        session = Session(tmp_path, *arguments, **settings)
        sessions.callback(session.process.wait)
        sessions.callback(session.process.kill)
        return session

    image()
    with contextlib.ExitStack() as sessions:
        yield start


def is_saved(image, offset=disk.ROOT_OFFSET):
    with open(image, "rb") as file:
        volume = Volume(file, offset)
        return volume.clean and volume.tree("/notes")["/notes"].data == b"precious\n"


@pytest.mark.parametrize("emu, foreground", [
    ("qemu", "cat"), slow("bochs", "cat"), slow("qemu", "while :; do :; done"), slow("bochs", "yes"),
    slow("qemu", "kill -STOP $$"), slow("qemu", "stty raw; sleep 1000"), slow("qemu", "seq 999 | more"),
    slow("qemu", "sh -c 'trap \"\" TERM HUP; sleep 1000'")])
def test_closing_the_terminal(start, tmp_path, emu, foreground):
    session = start("--emu", emu).save(foreground)
    os.close(session.keys)
    session.wait()
    assert is_saved(tmp_path / "disk.img")


@pytest.mark.full
@pytest.mark.parametrize("emu", BOTH)
@pytest.mark.parametrize("foreground, unread", [
    ("sleep 1000", "a line\n" * 1000), ("yes", "\x13"), ("stty raw; sleep 1000", "x" * 7000)],
    ids=["lines", "^S", "raw"])
def test_input_that_nobody_reads_is_not_in_the_way(start, tmp_path, emu, foreground, unread):
    session = start("--emu", emu).save(foreground)
    session.type(unread, "")
    session.process.terminate()
    session.wait()
    assert is_saved(tmp_path / "disk.img")


@pytest.mark.parametrize("emu", BOTH)
@pytest.mark.parametrize("number", [signal.SIGHUP, slow(signal.SIGTERM), slow(signal.SIGINT)])
def test_signals_to_the_launcher_and_the_emulator(start, tmp_path, emu, number):
    session = start("--emu", emu).save()
    for process in (session.emulator, session.process.pid, session.process.pid):
        os.kill(process, number)
    assert session.wait() in (0, 128 + number, -number) and is_saved(tmp_path / "disk.img")


@pytest.mark.full
@pytest.mark.parametrize("emu", BOTH)
def test_a_signal_to_the_emulator_alone(start, tmp_path, emu):
    session = start("--emu", emu).save()
    os.kill(session.emulator, signal.SIGTERM)
    assert session.wait() == 0 and is_saved(tmp_path / "disk.img")


def test_a_closed_pipe(start, tmp_path):
    session = start("--emu", "qemu", terminal=False)
    assert "29" in session.type("echo \x16\x1d | od -An -tu1; echo done$?\n", "done0")
    session.type(f"{SAVE}; yes\n", "saved0")
    os.close(session.screen)
    session.wait()
    assert is_saved(tmp_path / "disk.img")


@pytest.mark.full
def test_a_time_out(start, tmp_path):
    assert start("--emu", "qemu", "--timeout", 15).save().wait() == 124 and is_saved(tmp_path / "disk.img")


@pytest.mark.full
def test_a_command_that_is_interrupted_leaves_its_second_disk_clean(start, scratch_disk):
    image = scratch_disk()
    session = start("--emu", "qemu", "--disk", image, "--",
                    f"mount /dev/hdb /mnt; {SAVE.replace('/', '/mnt/')}; sleep 1000")
    session.type("", "saved0")
    session.process.send_signal(signal.SIGINT)
    assert session.wait() == 128 + signal.SIGINT and is_saved(image, 0)


@pytest.mark.full
def test_a_kernel_that_cannot_halt_is_not_waited_for_for_ever(start):
    session = start("--emu", "qemu", "--opt", "serial.size_reports=0").save("sleep 1000")
    session.process.terminate()
    session.type("", "did not halt")
    session.wait()


@pytest.mark.full
def test_a_second_run_refuses(start, tmp_path):
    first = start("--emu", "qemu").save()
    for arguments in ([], ["--disk", tmp_path / "disk.img", "--", "true"]):
        second = start("--emu", "qemu", *arguments)
        second.type("", "another run is using your disk")
        assert second.wait() == 125
    first.type("halt\n", "halted")
    assert first.wait() == 0 and is_saved(tmp_path / "disk.img")


@pytest.mark.full
def test_a_stick_that_was_written_to_is_kept(start, tmp_path):
    for command in ("ls", SAVE):
        session = start("--boot", "usb", "--opt", "usb.enabled=1", terminal=False)
        session.type(f"{command}\nhalt\n", "halted")
        assert session.wait() == 0
    assert [is_saved(image) for image in tmp_path.glob("*.img")] == [True]


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


def close_window(display, window):
    """Sends what a window manager does for the close button: a ClientMessage."""
    x = ctypes.CDLL("libX11.so.6")
    x.XOpenDisplay.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(x.XOpenDisplay(display.encode()))
    protocols, delete = (x.XInternAtom(connection, b"WM_" + name, 0)
                         for name in (b"PROTOCOLS", b"DELETE_WINDOW"))
    x.XSendEvent(connection, window, 0, 0, (ctypes.c_long * 24)(33, 0, 1, 0, window, protocols, 32, delete))
    x.XCloseDisplay(connection)


@pytest.mark.full
@pytest.mark.parametrize("emu, way", [("qemu", "close"), ("qemu", "quit"),
                                      ("bochs", "close"), ("bochs", "power")])
def test_closing_the_window(start, tmp_path, display, emu, way):
    def xdotool(*arguments):
        return subprocess.check_output(["xdotool", *map(str, arguments)],
                                       env=ENVIRONMENT | {"DISPLAY": display})

    session = start("--emu", emu, DISPLAY=display).save("cat")
    window = int(xdotool("search", "--onlyvisible", "--class", "qemu|bochs").split()[0])
    if way == "close":
        close_window(display, window)
    elif way == "quit":
        xdotool("mousemove", "--window", window, 50, 100, "windowfocus", "--sync", window,
                "key", "ctrl+alt+q")
    else:
        width = int(xdotool("getwindowgeometry", window).split()[-1].partition(b"x")[0])
        xdotool("mousemove", "--window", window, width - 10, 10, "click", 1)
    assert session.wait() == 0 and is_saved(tmp_path / "disk.img")


@pytest.mark.full
@pytest.mark.parametrize("emu", BOTH)
def test_interrupt_does_not_wait_for_the_rest_of_a_huge_paste(start, emu):
    session = start("--emu", emu).save("sleep 1000")
    os.write(session.keys, b"a line\n" * 1000000)
    while select.select([session.screen], [], [], 2)[0]:
        os.read(session.screen, 4096)
    session.type("\x03", "# ")
    assert "\n0\r" in session.type("kstat -n tty.dropped; echo done$?\n", "done0")


@pytest.mark.parametrize("terminal", [slow(True), slow(False)], ids=["terminal", "pipe"])
@pytest.mark.parametrize("emu", BOTH)
def test_pasted_and_piped_text_arrives_unaltered(start, tmp_path, emu, terminal):
    text = "".join(f"\tech\t/et\t{number}é\t\n" for number in range(500)) + "long\t" * 1000 + "\n"
    script = f"cat >/a <<E\n{text}E\ncat >/b\n{text}\x04\nprintf %s '{text}' >/c\nhalt\n"
    session = start("--emu", emu, terminal=terminal)
    session.type("", "# ")
    threading.Thread(target=os.write, args=[session.keys, script.encode()], daemon=True).start()
    assert "\x1b" not in session.type("", "System halted")
    session.wait()
    files = disk.read_files(tmp_path / "disk.img", "/")
    assert [files[name].data.decode() for name in ("/a", "/b", "/c")] == [text] * 3
