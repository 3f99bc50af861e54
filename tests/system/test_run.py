"""`tools/metrix run -- COMMAND`."""

import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from metrixlib.emulators import Computer, job, shutdown
from metrixlib.emulators.machine import Timeout, TripleFault
from metrixlib.host import MetrixError
from metrixlib.ufs import Volume

EMULATORS = ["bochs", "qemu"]

# A whole Multiboot kernel: it loads an empty interrupt table, and interrupts.
TRIPLE_FAULT = """
        bits 32
        org 0x100000
header: dd 0x1BADB002, 0x10000, -(0x1BADB002 + 0x10000), header, header, 0, 0, start
start:  lidt [empty]
        int3
empty:  dq 0
"""


@pytest.mark.parametrize("emu", EMULATORS)
def test_output_and_status_are_the_commands_alone(metrix, tmp_path, emu):
    data = bytes(range(256)) + b"panic: not really\r\nSystem halted.\r\n" + random.Random(1).randbytes(9000)
    (tmp_path / "data").write_bytes(data)
    command = "cat /data; cat; echo aside >/dev/console; echo oops >&2; exit 42"
    done = metrix("run", "--emu", emu, "--put", f"{tmp_path}/data:/data", "--log", tmp_path / "log",
                  "--", command)
    assert (done.returncode, done.stdout, done.stderr) == (42, data, b"oops\n")
    assert b"aside" in (tmp_path / "log").read_bytes()


def test_several_words_stay_several(metrix):
    assert metrix("run", "--emu", "qemu", "--", "echo", "a  b", "$HOME", "*").stdout == b"a  b $HOME *\n"


@pytest.mark.parametrize("command, status, output", [
    ("sleep 1000 & echo left", 0, "left\n"), ("echo last; kill -9 0", 137, "last\n"),
    ("echo bye; halt; sleep 100", 0, "bye\n"),
])
def test_unusual_endings(run, command, status, output):
    result = run(command)
    assert (result.status, result.stdout) == (status, output)


def test_a_reboot_does_not_run_the_command_for_ever(run):
    with pytest.raises(MetrixError, match="rebooted"):
        run("reboot; sleep 100")


@pytest.mark.full
def test_the_death_of_the_relay_is_noticed(run):
    with pytest.raises(MetrixError, match="/bin/job died"):
        run("kill -9 $PPID")


def test_folders_go_in_and_come_out(metrix, tmp_path):
    (tmp_path / "in put/sub").mkdir(parents=True)
    (tmp_path / "in put/sub/file").write_bytes(random.Random(2).randbytes(200_000))
    done = metrix("run", "--emu", "qemu", "--put", f"{tmp_path}/in put:/in",
                  "--get", f"/none:{tmp_path}/none", "--get", f"/out:{tmp_path}/out", "--", "cp -R /in /out")
    assert done.returncode == 125 and b"/none: no such file" in done.stderr
    subprocess.run(["diff", "-r", tmp_path / "in put", tmp_path / "out"], check=True)


@pytest.mark.parametrize("emu", EMULATORS)
def test_a_second_disk_keeps_what_is_written(metrix, scratch_disk, emu):
    image = scratch_disk(files={"/first": "text"})
    done = metrix("run", "--emu", emu, "--disk", image, "--", "mount /dev/hdb /mnt; cd /mnt; cp first second")
    assert done.returncode == 0, done.stderr
    with open(image, "rb") as file:
        assert Volume(file).tree()["/second"].data == b"text"


def test_bochs_repeats_exactly_with_two_runs_at_once(run):
    command = "cp -R /bin /tmp/copy; sync; date; cat /dev/kstat /dev/procs /dev/klog"
    run("true")  # builds, so that the threads need not
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: run(command, emu="bochs"), range(2))
    assert "gauge memory.free" in first.stdout
    assert (first.stdout, first.console) == (second.stdout, second.console)
    assert first.image.read_bytes() == second.image.read_bytes()


@pytest.mark.parametrize("emu", EMULATORS)
def test_a_panic_fails_the_run_with_its_backtrace(metrix, emu):
    done = metrix("run", "--emu", emu, "--", "echo debug.panic=1 >/dev/kstat")
    assert (done.returncode, done.stdout) == (123, b"")
    assert b"\npanic: " in done.stderr and b"syscall" in done.stderr


def test_a_time_out_is_named(metrix):
    done = metrix("run", "--emu", "qemu", "--timeout", "1.5", "--", "sleep 1000")
    assert done.returncode == 124 and b"timed out after 1.5 s" in done.stderr


def test_a_time_out_shows_how_far_the_machine_got(boot):
    console = boot()
    console.machine.timeout = console.machine.deadline = 0
    with pytest.raises(Timeout, match=r"last lines:\n(.*\n)*.*# ?\nThe processor is in"):
        console.machine.check_deadline(console.received)


@pytest.mark.parametrize("emu", EMULATORS)
def test_a_triple_fault_is_named(system, tmp_path, emu):
    (tmp_path / "kernel.asm").write_text(TRIPLE_FAULT)
    subprocess.run(["nasm", "kernel.asm"], cwd=tmp_path, check=True)
    faulty = replace(system(), kernel=(tmp_path / "kernel").read_bytes())
    job.write_job_disk(tmp_path / "disk", faulty, "true")
    with pytest.raises(TripleFault):
        job.run_job(Computer(emu), tmp_path / "disk", job.Receiver(print, print), 60)


def test_the_console_has_the_size_of_whichever_was_last_typed_at(boot):
    console = boot(opt=[shutdown.MESSAGES_OPTION])
    console.send("\x1d\x32\x00\x64\x00")
    assert console.command("stty size").split() == ["50", "100"]
    console.type("stty size\n")
    console.expect(r"\n25 80\b")
    console.prompt()
    assert console.command("stty size").split() == ["50", "100"]
