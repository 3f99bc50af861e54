"""Going backwards in `make debug`. What the machine showed on its way forwards says what is right."""

import random
import re
import subprocess
import sys

import pytest

from course_support import Clone, tree
from debugging import Session, functions, make_debug
from metrixlib import host

STATE = "ptime", "info registers", "x/8wx $esp", "print syscall_count"
LOAD = "CMD=cp /bin/sh /tmp/f; sync; kstat memory.drop_caches=1; sleep 0.05; cmp /bin/sh /tmp/f && echo same"


def state(session):
    return [re.sub(r"^\$\d+", "", session.ask(command)) for command in STATE]


def retrace(session, command, times):
    """Gives the command so many times, and then undoes each."""
    trail = []
    for _ in range(times):
        trail.append(state(session))
        session.ask(command)
    for left in reversed(trail):
        session.ask(f"reverse-{command}")
        assert state(session) == left


def test_steps_and_runs_backwards_meet_the_states_that_were_left():
    with Session("AT=sys_sync", LOAD) as session:
        retrace(session, "stepi", 15)

        session.ask("break disk_complete")
        session.ask("break sys_nanosleep")
        stops = [state(session)]
        while "sys_nanosleep" not in session.ask("continue"):
            stops.append(state(session))
        assert len(stops) > 5
        for left in reversed(stops):
            session.ask("reverse-continue")
            assert state(session) == left

        # The disk has gone back too, or the copy would be written over a volume that already has it.
        session.ask("delete")
        assert "first instruction" in session.ask("reverse-continue")
        assert session.ask("continue").count("same") == 1


def test_a_watchpoint_finds_the_line_that_wrote():
    with Session("AT=sys_sync", "CMD=sync") as session:
        calls = session.number("syscall_count")
        session.ask("watch syscall_count")
        for back in 1, 2:
            assert "inc dword [syscall_count]" in session.ask("reverse-continue")
            assert session.number("syscall_count") == calls - back
        assert f"New value = {calls - 1}" in session.ask("stepi")
        assert f"New value = {calls - 2}" in session.ask("reverse-stepi")

        session.ask("delete")
        session.ask("break sys_open")
        session.ask("condition $bpnum $running(\"init\")")
        assert "sys_open" in session.ask("reverse-continue") and "(init)" in session.ask("process")


@pytest.mark.full
def test_lines_and_calls_are_undone_in_the_unoptimised_kernel():
    with Session("AT=sys_chdir if $running(\"sh\")", "OPT=0", "CMD=cd /tmp") as session:
        session.ask("delete")
        retrace(session, "next", 3)
        session.ask("next")
        session.ask("reverse-step")
        assert functions(session.ask("backtrace"))[:2] == ["namei", "sys_chdir"]
        assert "namei(path" in session.ask("reverse-finish")


def test_typed_input_is_replayed_and_a_change_makes_another_future():
    with Session("AT=kmain") as session:
        session.ask("break sys_sync")
        session.ask("type echo $((6 * 7)) >/tmp/f; cat /tmp/f; sync")
        assert "\n42\n" in session.ask("continue")
        first = state(session)
        assert "kmain" in session.ask("reverse-continue")
        session.ask("type echo later >>/tmp/f; cat /tmp/f; sync")  # this must wait for the present
        assert "42" not in session.ask("continue").replace(".c:42", "") and state(session) == first

        session.ask('tbreak sys_write if $running("cat")')
        session.ask("reverse-continue")
        session.ask("set *(char *) buffer = '9'")
        assert session.ask("continue").startswith("92\n")
        changed = state(session)
        assert "\n42\n" in session.ask("continue")
        session.ask("reverse-continue")
        assert state(session) == changed


def test_magic_breakpoints_stop_the_machine_both_ways(guest_program, tmp_path):
    (tmp_path / "magic.c").write_text('#include "mk/magic_breakpoint.h"\n'
                                      "int main(void) { MAGIC_BREAKPOINT(); MAGIC_BREAKPOINT(); return 0; }")
    program = guest_program(tmp_path / "magic.c")
    done = subprocess.run([sys.executable, host.TOP / "tools/metrix", "debug", f"--put={program}:/bin/magic",
                           "--", "magic"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          timeout=120, input="continue\nptime\ncontinue\nptime\nreverse-continue\nptime\n")
    assert done.returncode == 0, done.stdout
    first, second, again = map(int, re.findall(r"ptime: (\d+)", done.stdout))
    assert done.stdout.count("Magic breakpoint") == 3 and first == again == second - 1


@pytest.mark.full
def test_interrupts_do_not_divert_steps_backwards():
    """The shell is made to count on the spot, with inc eax and a jump back to it."""
    with Session("AT=main", "PROGRAM=sh", "CMD=:") as session:
        for command in ("delete", "set *(int *) $pc = 0xfdeb40", "tbreak interrupt_dispatch if irq == 0",
                        "continue", "tbreak interrupt_dispatch if irq == 0", "continue", "bochs s 1500"):
            session.ask(command)
        time, count = session.time(), session.number("$eax")
        session.ask("reverse-stepi 1500")
        assert session.number("$pc") < 0xC0000000 and session.number("$eax") == count - 750
        assert time - session.time() > 1500 + 50, "no interrupt was passed"


@pytest.mark.full
def test_a_rep_is_undone_in_one_step_unless_it_writes_a_watched_word():
    with Session("AT=get_zero_page", "CMD=:") as session:
        session.ask("delete")
        while "rep stos" not in session.ask("x/i $pc") or session.number("$ecx") != 1024:
            session.ask("stepi")
        before, page = state(session), session.number("$edi")
        session.ask("bochs s 1024")
        session.ask("reverse-stepi")
        assert state(session) == before
        session.ask(f"set *(int *) {page + 400} = 7")
        session.ask("bochs s 1024")
        session.ask(f"watch *(int *) {page + 400}")
        assert "New value = 7" in session.ask("reverse-stepi") and session.number("$edi") == page + 400


@pytest.mark.full
def test_any_path_to_a_moment_finds_the_same_state():
    """It wanders far enough for checkpoints to be dropped."""
    chance = random.Random(1)
    with Session("AT=sys_sync", LOAD.replace("sleep 0.05", "ls -lR / >/dev/null; sleep 1")) as session:
        session.ask("break sys_open")
        session.ask("break disk_complete")
        states = []
        for _ in range(60):
            states.append(state(session))
            session.ask("continue")
        position = len(states)
        for _ in range(12):
            goal = chance.randrange(len(states))
            for _ in range(abs(goal - position)):
                session.ask("continue" if goal > position else "reverse-continue")
            position = goal
            assert state(session) == states[goal]


@pytest.mark.full
def test_a_write_by_dma_is_found_though_bochs_does_not_see_it():
    with Session('AT=sys_write if $running("cat")', "CMD=cat /etc/motd") as session:
        assert "Welcome" in session.ask("x/s buffer")
        pages = re.findall(r"^(0x\w+) ", session.ask("cache pages 1000"), re.MULTILINE)
        numbers = [session.number(f"(struct page *) {page} - page_array") for page in pages]
        addresses = [0xC0000000 + 4096 * number for number in numbers]
        cached = next(address for address in addresses if "Welcome" in session.ask(f"x/s {address}"))
        session.ask("delete")
        session.ask(f"watch *(int *) {cached}")
        assert "a device did, by DMA" in session.ask("reverse-continue")
        assert "Welcome" not in session.ask(f"x/s {cached}")
        session.ask("delete")
        session.ask("bochs s 1")
        assert "Welcome" in session.ask(f"x/s {cached}")


@pytest.mark.full
def test_a_triple_fault_stops_before_the_instruction_that_causes_it():
    out = make_debug(["delete", "set idt[8] = idt[255]", "set $esp = 4", "continue", "x/i $pc",
                      "reverse-stepi", "backtrace 1"], "AT=sys_sync", "CMD=sync")
    assert "causes a triple fault" in out[4] and re.search(r"<sys_sync>:\spush", out[5])
    assert functions(out[7]) == ["syscall_entry"]


@pytest.mark.full
def test_bochs_own_commands_leave_a_past_that_can_be_visited():
    with Session("AT=sys_sync", LOAD) as session:
        start = state(session)
        session.ask('lb "sys_nanosleep"')
        for command in ["bochs n"] * 12 + ['info device "pit"', "bochs s 30000"]:
            session.ask(command)
        assert "sys_nanosleep" in session.ask("continue")
        session.ask("tbreak sys_reboot")
        session.ask("continue")
        end = state(session)
        while state(session) != start:
            assert "first instruction" not in session.ask("reverse-continue")
        session.ask("bochs n")
        session.ask("delete")
        session.ask("tbreak sys_reboot")
        session.ask("continue")
        assert state(session) == end
        assert "power_off" in session.ask("bochs s 100000000")
        last = state(session)
        assert all("would end Bochs" in session.ask(command) for command in ("bochs s 100000000", "bochs q"))
        assert state(session) == last


COPIED_ON_WRITE = """#include <sys/wait.h>
#include <unistd.h>
volatile int word, other;
__attribute__((noinline)) void mark(void) { __asm__ volatile(""); }
int main(void)
{
    word = 2;
    if (fork() == 0) { word = 9; sleep(1); _exit(0); }
    other = 3;
    word = 3;
    mark();
    return wait(NULL) < 0;
}
"""


@pytest.mark.full
def test_a_watchpoint_follows_a_page_that_is_copied_and_a_step_back_undoes_the_fault(tmp_path):
    student = Clone.of(tree(), tmp_path / "student")
    (student.top / "user/bin/cow.c").write_text(COPIED_ON_WRITE)
    with Session("AT=mark", "CMD=cow", top=student.top) as session:
        session.ask("delete")
        session.ask("watch word")
        assert "word = 3;" in session.ask("reverse-continue")
        assert "other = 3;" in session.ask("reverse-next")
        assert "fork()" in session.ask("reverse-next")
        assert "word = 2;" in session.ask("reverse-continue")
        assert "gets its page table" in session.ask("reverse-continue")
        assert [re.search(r"New value = (\d)", session.ask("continue"))[1] for _ in range(2)] == ["2", "3"]
        session.ask("delete")
        session.ask("awatch syscall_count")
        assert "inc dword [syscall_count]" in session.ask("reverse-continue")


@pytest.mark.full
def test_a_command_runs_again_after_a_change_before_its_start():
    out = make_debug(["delete", "tbreak kmain", "reverse-continue", "set var syscall_count = 1", "bochs c"],
                     "AT=main", "CMD=echo hello")
    assert "hello\nSystem halted." in out[5]


def test_qemu_says_that_it_cannot():
    out = make_debug(["reverse-continue", "reverse-step", "record", "backtrace 1"], "EMU=qemu", status=2)
    assert all("QEMU does not repeat a run exactly" in text for text in out[1:4])
    assert functions(out[4]) == ["kmain"]
