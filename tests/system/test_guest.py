"""Runs the guest tests on Metrix: one boot for each machine, and one pytest test for each case."""

import functools
from dataclasses import dataclass

import pytest

import guest_cases
from metrixlib.host import MetrixError

LABS = ["symlinks", "namecache", "vfork", "rusage"]
SOLVED = r"needs a kernel without lab \d"
TEST_DISK_MEGABYTES = 2

# QEMU's clock then counts instructions, as Bochs's does, so a busy host cannot upset the cases about time.
QEMU = dict(emu="qemu", extra=["-icount", "shift=4"])
QEMU_486 = dict(QEMU, pc="486")


@dataclass
class Setting:
    options: dict
    programs: list
    fair_reasons: str  # for skipping a case
    full: bool = False


def at_stage(stage, programs, full):
    unsolved = "|".join(f"needs lab {lab}" for lab in range(stage + 1, len(LABS) + 1))
    solved = "|".join(f"needs a kernel without lab {lab}" for lab in range(1, stage + 1))
    return Setting(dict(QEMU, stage=stage), programs, f"{unsolved}|{solved}|needs a knob .*", full)


SETTINGS = {
    "bochs": Setting(dict(emu="bochs"), guest_cases.PROGRAMS, SOLVED),
    # Each case reads its program afresh, and QEMU's PIO is slow, so this one reads no more than it needs.
    "qemu486": Setting(dict(QEMU_486, opt=["cpu.hide_cpuid=1", "cluster.limit=4"]), guest_cases.PROGRAMS,
                       SOLVED, full=True),
    "4mb": Setting(dict(QEMU_486, mem=4, opt=["cpu.hide_cpuid=1", "cpu.hide_fpu=1"]),
                   ["files", "pipes", "fork", "exec", "signals", "memory", "fpu", "vfork", "exhaustion"],
                   f"{SOLVED}|needs an FPU|needs 32 MB"),
    "unoptimised": Setting(dict(QEMU, optimised=False), guest_cases.PROGRAMS, SOLVED, full=True),
    "unoptimised-check": Setting(dict(QEMU, optimised=False, check=True), guest_cases.PROGRAMS, SOLVED,
                                 full=True),
    "stage0": at_stage(0, [*LABS, "rename", "exec", "wait"], full=False),
    **{f"stage{stage}": at_stage(stage, guest_cases.PROGRAMS, full=True) for stage in (1, 2, 3)},
}


@pytest.fixture(scope="module")
def programs(build):
    return lambda names: {f"/tests/{name}": build("guest-tests") / "tests/guest" / name for name in names}


@pytest.fixture(scope="module")
def output_on(run, programs, scratch_disk):
    """Returns a function that gives a machine's output. What stops a machine is added to its output."""
    @functools.cache
    def output_on(machine):
        setting = SETTINGS[machine]
        command = f"for name in {' '.join(setting.programs)}; do TEST_DISK=/dev/hdb /tests/$name; done 2>&1"
        try:
            return run(command, put=programs(setting.programs), timeout=600,
                       disk=scratch_disk(TEST_DISK_MEGABYTES, formatted=False), **setting.options).stdout
        except MetrixError as error:
            return f"{error.output}\nThe machine stopped: {error}"
    return output_on


@pytest.mark.parametrize("machine, name", [
    pytest.param(machine, name, marks=[pytest.mark.full] if setting.full else [])
    for machine, setting in SETTINGS.items() for name in guest_cases.names(setting.programs)
])
def test_on_metrix(machine, name, output_on):
    guest_cases.judge(name, output_on(machine), SETTINGS[machine].fair_reasons)


def test_a_leak_fails_its_case(run, programs):
    result = run("/tests/harness wrong_leak", put=programs(["harness"]))
    assert result.status == 1
    assert "the check for leaks\n  expected: process.count back at" in result.stdout
