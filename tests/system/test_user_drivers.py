"""The IDE driver as a process, with the root on its disk. Lab 7's grader tries each way that it can fail."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from metrixlib import disk, host

USER_IDE = "driver.user_ide=1"
KEPT_COPIES = 24  # the faster the host, the more rounds it takes, and they must not fill the disk
full = pytest.mark.full


def statistics(text):
    return {name: int(value) for name, value in re.findall(r"^(?:counter|gauge) (\S+) (\d+)", text, re.M)}


def check_root(build, image, folder):
    (folder / "root").write_bytes(image.read_bytes()[disk.ROOT_OFFSET:])
    done = subprocess.run([build("grading-tools") / "host/fsck", "-n", folder / "root"], text=True,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def killer(guest_program):
    return guest_program(Path(__file__).with_name("driver_killer.c"))


@pytest.mark.parametrize("kills, emu, dma, more", [
    (10, "qemu", 2, {}),
    *(pytest.param(100, *machine, marks=full) for machine in [
        ("qemu", 2, {}), ("qemu", 0, {}), ("bochs", 2, {}), ("bochs", 0, {}), ("qemu", 2, {"check": True}),
        ("qemu", 0, {"pc": "486", "mem": 4}), ("qemu", 2, {"stage": 0})])])
def test_kills_during_a_copy_lose_nothing(run, build, killer, tmp_path, kills, emu, dma, more):
    source = random.Random(7).randbytes(3 * host.MEGABYTE + 777)
    copy = f"/copy$((ROUND % {KEPT_COPIES}))"
    each_round = f"cp /source {copy} && sync && kstat memory.drop_caches=1 && cmp /source {copy}"
    result = run(f"/killer ide {kills} '{each_round}' && cat /dev/kstat", emu=emu, timeout=600, root_size=120,
                 opt=[USER_IDE, f"ide.dma={dma}"], put={"/source": source, "/killer": killer}, **more)
    assert result.status == 0, result.stderr
    copies = min(int(re.search(r"^(\d+) rounds", result.stdout, re.M)[1]), KEPT_COPIES)
    assert [result.file(f"/copy{number}") == source for number in range(copies)] == [True] * copies
    check_root(build, result.image, tmp_path)

    seen = statistics(result.stdout)
    assert seen["driver.restarts"] >= kills and seen["driver.reissued"] >= kills / 2
    assert (seen["disk.errors"], seen["driver.crashes"], seen["driver.bad_replies"]) == (0, 0, 0)
    assert (seen["ide.dma_commands"] > 0) == bool(dma)


def test_other_programs_still_have_no_ports_and_all_their_calls(run, killer):
    result = run("ps; /killer port; echo status $?; trace cat /etc/motd", opt=[USER_IDE],
                 put={"/killer": killer})
    assert re.search(r"^ +2 +1 root .* ide$", result.stdout, re.M)
    assert "status 139" in result.stdout and "/etc/motd" in result.stderr


@full
def test_the_drivers_memory_is_given_back_when_they_stay_in_the_kernel(run):
    inside, outside = (statistics(run("cat /dev/kstat", opt=opt).stdout) for opt in ([], [USER_IDE]))
    assert (inside["driver.starts"], outside["driver.starts"]) == (0, 1)
    assert inside["memory.total"] >= outside["memory.total"] + 8
