"""Runs the guest tests on your kernel. Those of a lab are skipped until `make begin LAB=n`."""

import functools
import os

import pytest

import guest_cases
from metrixlib.host import MetrixError

FAIR_REASONS = r"needs (a kernel without )?lab \d|needs a knob .*"
TEST_DISK_MEGABYTES = 2
STAGE = int(os.environ["TEST_STAGE"]) if os.environ.get("TEST_STAGE") else None  # make's STAGE


@pytest.fixture(scope="module")
def output_of(build, run, scratch_disk):
    """Returns a function that gives a program's output. Each has a boot of its own, so a panic costs one."""
    @functools.cache
    def output_of(program):
        # With -icount, QEMU's clock counts instructions, so a busy host cannot upset the cases about time.
        try:
            return run(f"TEST_DISK=/dev/hdb /{program} 2>&1", stage=STAGE, extra=["-icount", "shift=4"],
                       put={f"/{program}": build("guest-tests") / "tests/guest" / program},
                       disk=scratch_disk(TEST_DISK_MEGABYTES, formatted=False)).stdout
        except MetrixError as error:
            return f"{getattr(error, 'output', '')}\nThe machine stopped: {error}"
    return output_of


@pytest.mark.parametrize("name", guest_cases.names(guest_cases.PROGRAMS))
def test_on_metrix(name, output_of):
    guest_cases.judge(name, output_of(name.partition(".")[0]), FAIR_REASONS)
