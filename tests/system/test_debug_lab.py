"""`make debug LAB=n TEST=name`: the grader's own machine in the debugger, and an editor's way in."""

import json
import re
import shlex
import subprocess

import pytest

from course_support import Clone, tree
from debugging import Session, functions, make_debug
from metrixlib import host


def test_the_line_under_a_failed_test_leads_into_the_call_that_went_wrong():
    graded = subprocess.run(["make", "-s", "grade", "LAB=1", "STAGE=0", "TEST=create"], cwd=host.TOP,
                            env=host.environment_without_make(), capture_output=True, text=True).stdout
    variables = re.search(r"debug: +make debug (.*)", graded)[1].split()
    target, link = re.search(r"at: +symlink\('(\w+)', '(\w+)'\)", graded).groups()
    out = make_debug(["backtrace", "tbreak sys_symlink", "continue", "set var syscall_count = 0"], *variables,
                     status=2)
    assert f"symlink('{target}', '{link}')" in out[0] and "about to make the call" in out[0]
    assert functions(out[1])[0] == "case_play"
    assert re.search(rf'sys_symlink \(.*"{target}".*"{link}"', out[3])
    assert "cannot be changed" in out[4]


@pytest.mark.full
def test_a_failed_expectation_is_the_first_stop_and_at_comes_before_it():
    variables = "LAB=3", "STAGE=2", "TEST=shares", "SEED=1"
    out = make_debug(["reverse-next", "reverse-next"], *variables)
    file, line = re.search(r"at: +(\S+):(\d+): ", out[0]).groups()
    assert re.search(rf"expectation fails here.*case_shares \(\) at {file}:{line}\n", out[0], re.DOTALL)
    assert f"{file}:{int(line) - 1}\n" in out[2]

    out = make_debug(["process", "delete", "continue"], *variables, "AT=sys_vfork")
    assert "(borrow)" in out[1] and f"{file}:{line}\n" in out[3]


@pytest.mark.full
def test_a_test_that_passes_stops_in_its_program_or_in_the_boot():
    out = make_debug(["delete", "continue", "continue"], "LAB=3", "TEST=shares")
    assert re.search(r"^ok .*Breakpoint 1, main \(", out[0], re.MULTILINE | re.DOTALL)
    assert "ends here, and passes" in out[2] and "The grader's run ends here" in out[3]
    out = make_debug([], "LAB=3", "TEST=shares", "AT=kmain")
    assert re.search(r"starts from the boot.*kmain \(\)", out[0], re.DOTALL)


@pytest.mark.full
def test_a_run_passes_between_the_machines_of_one_test():
    with Session("LAB=1", "TEST=stored", "SEED=1", "AT=sys_symlink") as session:
        first = session.time()
        session.ask("disable")
        session.ask("tbreak kmain")
        assert "switches on a machine again" in session.ask("continue")
        session.ask("enable")
        assert "sys_symlink" in session.ask("reverse-continue")
        while "first instruction" not in session.ask("reverse-continue"):
            earliest = session.time()
        assert earliest == first


@pytest.mark.full
@pytest.mark.parametrize("lab, test", [(3, "waits"), (3, "ticks"), (4, "dodger"), (5, "read-errors"),
                                       (7, "restart"), (2, "boot-line")])
def test_a_replay_repeats_whatever_the_grader_did(lab, test):
    """These sleep, move the clock's interrupt, write to a disk from the host, and boot several times."""
    out = make_debug(["delete", "continue"], f"LAB={lab}", f"TEST={test}", "SEED=1")
    assert "ends here, and passes" in out[2], out


@pytest.mark.full
def test_a_replay_that_goes_astray_is_not_shown(tmp_path):
    """The recorder is made to forget the grader's answers, so that the guest gives each message twice."""
    student = Clone.of(tree(), tmp_path / "student")
    student.edit("tools/metrixlib/grading/debugger.py", 'startswith("set")', 'startswith("setpmem")')
    said = student.command("sh", "-c", "echo backtrace | make -s debug LAB=3 TEST=waits SEED=1", fails=True)
    assert "did not repeat its earlier run" in said and "#0" not in said


@pytest.mark.full
def test_a_magic_breakpoint_and_a_fault_of_the_tests_program(tmp_path):
    student = Clone.of(tree(), tmp_path / "student")
    student.edit("kern/sys/names.c", "\tmode_t old = ", "\tMAGIC_BREAKPOINT();\n\tmode_t old = ")
    student.edit("labs/03-vfork/tests/borrow.c", "expect_equal(shared, child);", "*(volatile int *)8 = 1;")
    out = make_debug(["backtrace 1", "continue"], "LAB=3", "TEST=shares", top=student.top)
    assert "Magic breakpoint" in out[0] and functions(out[1]) == ["sys_umask"]
    assert "faults at this instruction" in out[2] and "*(volatile int *)8 = 1;" in out[2]


@pytest.mark.full
@pytest.mark.parametrize("test", ["hits", "old-directories"], ids=["timed", "suite"])
def test_a_leak_opens_the_spare_machine_that_its_report_is_of(tmp_path, test):
    student = Clone.of(tree(2), tmp_path / "student")
    student.edit("kern/sys/names.c", "set_directory(dir);", "set_directory(vnode_hold(dir));")
    out = make_debug(["cache vnodes 100"], "LAB=2", f"TEST={test}", top=student.top)
    address, inode = re.search(r"to the vnode at (\w+), inode (\d+)", out[0]).groups()
    assert re.search(rf"^{address} +{inode} ", out[1], re.MULTILINE)


@pytest.mark.full
def test_a_test_on_the_fake_card_opens_that_program():
    said = make_debug([], "LAB=6", "UNSOLVED=6", "TEST=send")[0]
    assert "FAILED" in said and functions(said)[:2] == ["fail", "send"]


@pytest.mark.full
def test_the_unoptimised_kernel_is_graded_in_all_but_speed(metrix):
    said = metrix("grade", "--lab", "3", "--unoptimised", "--test", "shares,gain").stdout.decode()
    assert len(re.findall(r"^ok +\d+/", said, re.MULTILINE)) == 2, said
    out = make_debug(["backtrace 3"], "LAB=3", "TEST=shares", "OPT=0", "AT=namei")
    assert functions(out[1])[0] == "namei" and "<optimized out>" not in out[1]


@pytest.mark.parametrize("arguments, complaint", [
    (["--test", "hits"], "which lab?"),
    (["--lab", "2"], "which test? Give TEST=name; lab 2 has offset, "),
    (["--lab", "2", "--test", "hit"], "lab 2 has no test called 'hit'"),
    (["--lab", "2", "--test", "hits", "--emu", "qemu"], "does not go with EMU=qemu"),
    (["--lab", "2", "--test", "hits", "ls"], "does not go with CMD"),
])
def test_mistakes_are_named_before_building(metrix, arguments, complaint):
    done = metrix("debug", *arguments)
    assert (done.returncode, done.stdout) == (125, b"") and complaint in done.stderr.decode()


@pytest.mark.full
def test_the_launch_configuration_of_vs_code():
    """gdb gets the commands, in its machine interface, that the C/C++ extension makes of the two files."""
    def read(name):
        text = (host.TOP / ".vscode" / name).read_text()
        return json.loads(text.replace("${workspaceFolder}", str(host.TOP)))

    (launch,), (task,) = read("launch.json")["configurations"], read("tasks.json")["tasks"]
    assert launch["preLaunchTask"] == task["label"]
    command = shlex.split(task["command"].replace("${input:variables}", "CMD='sync; echo done'"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["timeout", "200", *command], cwd=host.TOP, stdin=subprocess.DEVNULL,
                          env=host.environment_without_make(), **pipes) as server:
        is_ready = re.compile(task["problemMatcher"]["background"]["endsPattern"]).search
        assert any(map(is_ready, server.stdout))
        assert open(launch["program"], "rb").read(4) == b"\x7fELF"
        with subprocess.Popen(["timeout", "100", launch["miDebuggerPath"], "--interpreter=mi"], cwd="/",
                              stdin=subprocess.PIPE, **pipes) as gdb:
            def ask(line, awaited="^done"):
                print(line, file=gdb.stdin, flush=True)
                answer = next(said for said in gdb.stdout if said.startswith((awaited, "^error")))
                assert answer.startswith(awaited), answer
                return answer

            for step in launch["customLaunchSetupCommands"]:
                ask(step["text"])
            assert 'func="kmain"' in ask(f"-{launch['launchCompleteCommand']}", "*stopped")
            ask("-break-insert sys_sync")
            assert f'fullname="{host.TOP}/kern/sys/mounts.c"' in ask("-exec-continue", "*stopped")
            assert 'func="syscall_entry"' in ask("-stack-list-frames")
            assert 'func="syscall_entry"' in ask('-interpreter-exec console "reverse-stepi"', "*stopped")
            ask("-break-delete")
            assert "exited-normally" in ask("-exec-continue", "*stopped")
            ask("-gdb-exit", "^exit")
        assert "done\n" in server.stdout.read()
    assert server.returncode == 0
