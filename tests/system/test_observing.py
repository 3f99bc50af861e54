"""trace, kstat COMMAND, vmstat, iostat and top."""

import re
from pathlib import Path

import pytest

SCRIPT = r"""
cd /tmp
trace -o odd load odd; echo $? >status
trace -o as-linux load linux; trace -c -o linux-totals load linux
echo precious >input; ln input alias
trace -o alias cat input 2>replacing; kprof -o input cat input 2>>replacing
trace -t -o family sh -c 'echo hi | cat >/dev/null; sleep 0.05; kill -9 $$' 2>/dev/null; echo $? >>status
trace -c -o totals load getpid 500 >/dev/null
yes >/dev/null & trace -o alone sleep 0.05; kill $!; wait
cp /bin/cat secret; chmod 4755 secret; echo password >hidden; chmod 600 hidden
load student trace ./secret hidden 2>student >shown
trace -o root load student ./secret hidden >/dev/null
cp /bin/cat sealed; chmod 711 sealed; load student trace ./sealed /etc/passwd 2>unread >/dev/null
trace -o /dev/null trace true 2>nested
load getpid 20000 >cost
trace -o /dev/null sh -c 'kill -9 $PPID; load getpid 100' >orphan 2>/dev/null; sleep 0.1
load getpid 20000 >>cost

load stat 1; kstat load stat 0 2>none; kstat load stat 50 2>fifty
kstat -n sh -c 'kstat sched.turn_ticks=5; exit 3' 2>knob; echo $? >>status
kstat id >/dev/null 2>id; kstat disk >group
(sleep 0.1; dd if=/dev/hda of=/dev/null bs=32k count=32 2>/dev/null) & iostat 0.5 2 >iostat; wait
yes >/dev/null & yes >/dev/null &
sleep 0.1; vmstat 0.3 2 >vmstat; top -b -d 0.6 >top
vmstat 0 2>refusals; iostat x 2>>refusals; top -d -1 2>>refusals; true
"""


@pytest.fixture(scope="module", params=[pytest.param({}, id="pentium"),
                                        pytest.param({"stage": 0, "opt": ["cpu.hide_cpuid=1"]},
                                                     id="starter-without-tsc", marks=pytest.mark.full)])
def saved(request, run, guest_program):
    load = guest_program(Path(__file__).with_name("profile_load.c"))
    result = run(SCRIPT, put={"/bin/load": load}, emu="bochs", **request.param)
    return lambda name: result.file("/tmp/" + name).decode()


def changes(text):
    return {line.split()[0]: int(line.split()[1]) for line in text.splitlines()}


def columns(text):
    heading, *_, last = text.splitlines()
    return dict(zip(heading.split(), map(float, last.split()), strict=True))


def test_trace_decodes_arguments_and_survives_bad_ones(saved):
    assert [re.sub(r"^\d+ | <\d+>$", "", line) for line in saved("odd").splitlines()[-6:]] == [
        r'open("/tmp/a \"b\"\n\033", O_WRONLY|O_CREAT|O_EXCL|O_LARGEFILE, 0640) = 3',
        "close(3) = 0",
        "unlink(0xc0100000) = -1 EFAULT (Bad address)",
        "write(1, 0x4, 10) = -1 EFAULT (Bad address)",
        "syscall_9999() = -1 ENOSYS (Function not implemented)",
        "exit(38) = ?"]
    assert saved("status").split() == ["38", "137", "3"]


def test_trace_shows_the_calls_of_programs_for_linux(saved):
    opened, listened, refused, last = saved("as-linux").splitlines()[-4:]
    assert "O_RDONLY|O_CLOEXEC" in opened and re.search(r"SYS_LISTEN, .* = -1 ENOTSOCK", listened)
    assert re.search(r"reboot\(.* = -1 EINVAL", refused) and saved("as-linux").count("reboot") == 1
    assert last.endswith(" exit_group(7) = ?")
    assert re.search(r"^ +1 +0 .* exit_group$", saved("linux-totals"), re.M)


def test_a_report_does_not_replace_the_commands_input(saved):
    assert saved("input") == "precious\n" and saved("replacing").count("will not replace it") == 2


def test_trace_owns_up_to_its_last_losses_and_shows_a_halt(boot, guest_program):
    console = boot(put={"/bin/load": guest_program(Path(__file__).with_name("profile_load.c"))})
    console.command("trace -o /tmp/flood load flood 100 &")
    console.command("until ps | grep -q ' T .*trace'; do sleep 0.1; done; "
                    "while ps | grep -q ' [RS] .*load'; do sleep 0.1; done; kill -CONT $!; wait")
    assert re.search(r"trace: \d+ calls were lost", console.command("tail -n 1 /tmp/flood"))
    console.send("trace load halt\r")
    assert re.search(r"reboot\(.*\) = \?\n", console.expect("System halted"))


def test_trace_follows_children_and_nobody_else(saved):
    text = saved("family")
    writer, reader = (re.search(rf'^(\d+) [\d.]+ {call}, "hi\\n", \d+\) = 3 ', text, re.M)[1]
                      for call in (r"write\(1", r"read\(0"))
    assert writer != reader and re.search(rf"wait4\(-1, \[exited 0\], .*\) = {reader} ", text)
    assert 'execve("/bin/sleep", ["sleep", "0.05"], ' in text and ", SIGKILL) = 0" in text
    assert 50000 <= int(re.search(r"nanosleep\(\{0, 50000000\}, .*\) = 0 <(\d+)>", text)[1]) < 65000
    assert len({line.split()[0] for line in saved("alone").splitlines()}) == 1
    assert re.search(r"^ +500 +0 .* getpid$", saved("totals"), re.M)
    assert "traced already" in saved("nested")


def test_only_root_sees_into_a_set_id_program(saved):
    assert saved("shown") == "password\n" and "password" in saved("root")
    assert "password" not in saved("student") and saved("student").endswith("only root may trace\n")


def test_only_root_sees_into_a_program_that_cannot_be_read(saved):
    assert "open(" not in saved("unread") and saved("unread").endswith("only root may trace\n")


def test_a_killed_tracer_leaves_calls_as_fast_as_before(saved):
    before, after = map(int, saved("cost").split())
    assert after == pytest.approx(before, rel=0.02) and int(saved("orphan")) > 0


def test_kstat_counts_the_command_and_not_itself(saved):
    none, fifty = changes(saved("none")), changes(saved("fifty"))
    assert (none["namei.paths"], fifty["namei.paths"]) == (1, 51)  # exec's, and those of stat
    assert fifty["syscall.count"] == 51 and fifty["process.execs"] == 1
    assert not {"process.forks", "fork.pages_shared", "file.open"} & fifty.keys()
    assert changes(saved("knob"))["sched.turn_ticks"] == 3
    assert "process.execs" in saved("id") and saved("group").startswith("disk.")


def test_iostat_and_vmstat_see_known_loads(saved):
    disk, system = columns(saved("iostat")), columns(saved("vmstat"))
    assert disk["rKB/s"] == pytest.approx(1024 / 0.5, rel=0.1) and disk["id"] > 50
    assert (system["r"], system["id"], system["in"]) == (2, 0, 0)
    assert saved("refusals").count("is not a number of seconds") == 3


def test_top_shares_the_processor_between_two_busy_processes(saved):
    for line in saved("top").splitlines()[4:6]:
        assert line.endswith(" yes") and 30 < float(line.split()[5]) < 65


def test_top_fills_the_screen_and_gives_the_terminal_back(boot):
    console = boot()
    settings = console.command("stty -a")
    console.send("top -d 100\r")
    console.expect(r" init.*\n(.*\n)*\x1b\[J")
    console.send("m")
    console.expect(r"\x1b\[J")
    screen = console.screen().splitlines()
    assert screen[0].startswith("up 0:") and screen[3].endswith("COMMAND")
    sizes = [int(line.split()[4]) for line in screen[4:] if line]
    assert len(sizes) == 3 and sizes == sorted(sizes, reverse=True)
    console.send("q")
    console.prompt()
    assert console.command("stty -a") == settings
