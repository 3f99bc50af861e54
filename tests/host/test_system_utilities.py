"""The system utilities that work on any Linux: compared with the host's where it has the same command."""

import re
import shlex
import signal
import subprocess
import time

import pytest

ENVIRONMENT = {"PATH": "/usr/bin:/bin", "TZ": "UTC", "LC_ALL": "C"}


def execute(words):
    return subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)


@pytest.fixture
def ours(build):
    def ours(line):
        name, *arguments = shlex.split(line)
        return execute([build("user") / "user/bin" / name, *arguments])
    return ours


@pytest.mark.parametrize("line", [
    "date -d @0", "date -u -d @4102444800", "date -d @-1 -R", "date -I -d 2024-02-29", "date -r / +%s.%N",
    "date -d '2038-01-19 03:14:08' +%s", "date -d 1999-12-31T23:59 '+%j %-d %%N%n%'", "date -d @1 +",
    "date -d 2023-02-29", "date -d '2023-01-01 25:00'", "date -d nonsense", "date -d @99999999999999999",
    "env", "env -i A=1 B=2 A=3", "env -u TZ X=y", "env - A=1", "env A=1 sh -c 'echo $A; exit 7'",
    "env missing", "env /dev/null", "env -u A=B",
    "id -u", "id -un", "id -g", "id -G", "id -Gn", "id root", "id -n", "id -u -g", "id no-such-user",
    "uname", "uname -sr", "uname -m -n", "uname -x", "uname extra",
    "sleep 0", "sleep .01 0.0001m", "sleep", "sleep 1x", "sleep .", "sleep 1ss", "sleep -1", "sync --bad",
])
def test_agrees_with_the_host(line, ours):
    got, expected = ours(line), execute(shlex.split(line))
    assert (got.returncode, got.stdout) == (expected.returncode, expected.stdout)
    assert bool(got.stderr) == bool(expected.stderr)


def test_sleep_adds_up_fractions(ours):
    started = time.monotonic()
    assert ours("sleep 0.06 .002m").returncode == 0
    assert time.monotonic() - started >= 0.18


@pytest.mark.parametrize("option, number", [
    ("", signal.SIGTERM), ("-9", signal.SIGKILL), ("-s usr1", signal.SIGUSR1),
    ("-SIGALRM --", signal.SIGALRM),
])
def test_kill_sends_the_signal(option, number, ours):
    with subprocess.Popen(["sleep", "20"]) as child:
        assert ours(f"kill {option} {child.pid}").returncode == 0
        assert child.wait() == -number


def test_kill_names_signals_and_refuses_nonsense(ours):
    assert ours("kill -l 9 143 HUP").stdout == "KILL\nTERM\n1\n"
    assert len(ours("kill -l").stdout.split()) == 31
    assert "no such signal" in ours("kill -NOPE").stderr
    assert "not a process number" in ours("kill -0 12x").stderr


def test_time_formats_and_status(ours):
    result = ours("time sh -c 'echo out; exit 3'")
    assert (result.returncode, result.stdout) == (3, "out\n")
    assert re.fullmatch(r"\d\.\du \d\.\ds 0:\d\d\.\d\d \d+\.\d% 0\+0k \d+\+\d+io \d+pf\+0w\n", result.stderr)
    real = re.fullmatch(r"real (\d+\.\d\d)\nuser \d\.\d\d\nsys \d\.\d\d\n", ours("time -p sleep 0.1").stderr)
    assert float(real[1]) >= 0.1
    assert ours("time missing").returncode == 127
    assert ours("time sh -c 'kill -9 $$'").returncode == 137


def test_help_fits_the_screen(ours):
    lines = ours("help").stdout.splitlines()
    assert 10 < len(lines) <= 23 and max(map(len, lines)) < 80
