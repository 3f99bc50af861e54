"""The image boots: without our launcher, at every stage, and on small and large PCs."""

import contextlib
import os
import re
import select
import shutil
import subprocess

import pytest

from metrixlib.host import MetrixError

PAGES_PER_MEGABYTE = 256


def gauge(run, name, **options):
    return int(re.search(rf"^gauge {name} (\d+)", run("cat /dev/kstat", **options).stdout, re.MULTILINE)[1])


def test_plain_qemu_boots_the_image(build, tmp_path):
    shutil.copy(build("all") / "metrix.img", tmp_path)
    command = "qemu-system-i386 -drive file=metrix.img,format=raw -nic none -display none -serial stdio"
    with contextlib.ExitStack() as stack:
        qemu = stack.enter_context(
            subprocess.Popen(command.split(), cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        stack.callback(qemu.kill)
        seen = b""
        for typed, awaited in ((b"", b"# "), (b"uname | wc -c\r", b"7\r\n")):
            os.write(qemu.stdin.fileno(), typed)
            while awaited not in seen:
                assert select.select([qemu.stdout], [], [], 60)[0] and qemu.poll() is None, seen
                seen += os.read(qemu.stdout.fileno(), 4096)
            seen = b""


@pytest.mark.parametrize("stage, solved", [(0, 0), (1, 1), (2, 2), (3, 3), (None, 4)])
def test_every_stage_boots(run, stage, solved):
    assert gauge(run, "system.stage", stage=stage) == solved


def test_a_486_with_4_megabytes(run):
    assert 2 * PAGES_PER_MEGABYTE < gauge(run, "memory.total", pc="486", mem=4) <= 4 * PAGES_PER_MEGABYTE


@pytest.mark.parametrize("machine", ["--emu=bochs", "--pc=486"])
def test_a_shell_in_2_megabytes(metrix, machine):
    command = "seq 3000 | sort -r >/tmp/f; head -n 1 /tmp/f; kstat sched.turn_ticks; cat /dev/kstat"
    output = metrix("run", machine, "--mem=2", "--opt=sched.turn_ticks=7", "--", command).stdout.decode()
    assert re.match(r"999\nsched.turn_ticks +7 ", output)
    assert int(re.search(r"^gauge memory.total (\d+)", output, re.MULTILINE)[1]) < 2 * PAGES_PER_MEGABYTE


def test_over_4_gigabytes(run):
    assert 700 * PAGES_PER_MEGABYTE < gauge(run, "memory.total", mem=5000) <= 768 * PAGES_PER_MEGABYTE


def test_the_keyboard_and_screen_reach_the_shell(boot):
    console = boot()
    console.type("echo Typed$?_here\n")
    console.expect("Typed0_here\n")
    console.prompt()
    assert "Typed0_here" in console.screen().splitlines()


def test_a_panic_fits_on_the_screen(boot):
    console = boot()
    console.send("echo debug.panic=1 >/dev/kstat\r")
    console.expect(r"System stopped\.")
    assert re.search(r"^panic: .*syscall.*^System stopped\.", console.screen(), re.DOTALL | re.MULTILINE)


def test_reboot_comes_back_to_the_same_files(boot):
    console = boot()
    console.send("echo before >/note; reboot\r")
    console.expect("Restarting")
    console.prompt()
    assert console.command("cat /note") == "before\n"


def test_a_boot_that_cannot_go_on_says_why(run):
    with pytest.raises(MetrixError, match="(?s)could not go on.*cannot run /nonesuch"):
        run("true", opt=["init=/nonesuch"])
