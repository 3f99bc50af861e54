"""The checking build: each report, and that the ordinary kernel has none of it."""

import re

import pytest

from metrixlib import host
from metrixlib.emulators.machine import Panic

# The numbers are those of check.mistake.
PANICS = {
    1: "double free: free_twice frees memory that free_twice has freed",
    2: r"write to freed memory at 0xc\w{7}: byte 20 of 40, "
       "allocated by write_after_free and freed by write_after_free",
    3: r"page fault reading address 0xfbfbfbfb\n.*\n.* read_after_free",
    4: "overrun: a write went past the 40 bytes that write_past_end allocated",
    5: "double free: release_page_twice frees memory that release_page_twice has freed",
    6: r"write to freed memory at 0xc\w{4}000: byte 0 of 4096, "
       "allocated by write_to_free_page and freed by write_to_free_page",
    7: r"kernel stack overflow.*\n.*\n.* use_huge_frame",
    10: "leaked lock: forget_to_unlock took a lock that is still held when the system call returns",
    11: "deadlock: lock_twice wants a lock that lock_twice took in the same task",
    12: "deadlock: lock_forwards wants a lock that lock_backwards took in a task that waits for this one",
    13: "sleeping in an interrupt: doze_in_timer waits",
}


@pytest.mark.parametrize("mistake", [pytest.param(number, marks=() if number == 1 else pytest.mark.full)
                                     for number in PANICS])
@pytest.mark.parametrize("optimised", [True, pytest.param(False, marks=pytest.mark.full)])
def test_a_mistake_is_reported_with_its_function(run, mistake, optimised):
    with pytest.raises(Panic) as stop:
        run(f"kstat check.mistake={mistake}", check=True, optimised=optimised, timeout=60)
    assert re.search(PANICS[mistake], str(stop.value))


def test_leaks_are_named_and_nothing_else_is(run):
    result = run("kstat check.leaks=1 check.mistake=8 check.mistake=9 "
                 "memory.drop_caches=1 check.leaks=0; dmesg", check=True)
    log = re.sub(r"0xc\w{7}", "X", result.stdout)
    assert re.findall(r"check: +((?:leaked|probably|allocated) [^<\n]*)", log) == [
        "leaked reference: 1 to the vnode at X, inode 2, a directory", "probably taken by leak_vnode ",
        "leaked memory: 40 bytes at X", "allocated by leak_object "]


def test_the_ordinary_kernel_has_none_of_it(image):
    def checkers(check):
        names = host.run_program("nm", image(None, check=check).with_name("metrix.elf")).decode()
        return re.findall(r"check_(?:lock|object|page)_\w+|ledger\w*", names)
    assert checkers(True) and not checkers(False)


def test_a_writer_that_is_preempted_at_the_console_gets_its_interrupts_back(run):
    result = run("yes >/dev/null & dd if=/dev/zero of=/dev/console bs=200k count=1; kill $!; "
                 "kstat sched.preemptions", check=True)
    assert "1+0 records out" in result.stdout + result.stderr
