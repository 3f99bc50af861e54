"""Every crash says where: panics, hangs and leaks by source line, and a program's fault in dmesg."""

import os
import pty
import random
import re
import select
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from made_up_labs import LEAKS, grade, knob, shell, write_lab
from metrixlib import host
from metrixlib.disk import read_system
from metrixlib.emulators import Computer, job
from metrixlib.emulators.machine import Machine, Panic, Timeout
from metrixlib.emulators.source_lines import Annotator, Symbols
from metrixlib.files import elf
from metrixlib.grading.kernel import Kernel
from metrixlib.instructor import workshop

BUGGY = "kern/sys/buggy.c"
# A comment names each line that a report must give.
BUGS = r'''
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/file.h"
#include "kern/fs/namei.h"
#include "kern/vm/heap.h"

#define APART __attribute__((noinline))

static void act(void);
KNOB_WITH_HOOK(how, "debug.sabotage", 0, 0, 99, "misbehave", act);

static volatile int count, *volatile nowhere = (int *)0xdead0000;
static struct wait_queue never = WAIT_QUEUE_INIT(never);

static inline __attribute__((always_inline)) void poke(void)
{
    *nowhere = 1; /* poke */
}

static APART void crash(void)
{
    log_printf("now\n");
    poke(); /* crash */
    log_printf("never\n");
}

static APART void work_long(void)
{
    for (volatile int i = 0; i < 100000; i++)
        count++;
}

static APART void circle(void)
{
    while (count != -1) /* test */
        work_long(); /* body */
}

static APART struct vnode *borrow(struct vnode *vnode)
{
    return vnode_hold(vnode); /* borrow */
}

static APART void keep(struct vnode *vnode)
{
    vnode_hold(vnode); /* keep */
    count++;
}

static void act(void)
{
    struct vnode *vnode;

    if (how == 1)
        crash(); /* act-crash */
    if (how == 3)
        interrupts_disable();
    if (how == 2 || how == 3)
        circle(); /* act-circle */
    if (how == 4)
        wait_on(&never); /* sleep */
    if (how == 5) {
        /* The newest reference, and the only one of another file, are given back. */
        vnode_get(root_vnode->mount, 150 + count, &vnode);
        vnode_release(borrow(root_vnode));
        keep(vnode);
        borrow(vnode);
        vnode_release(vnode);
        vnode_release(vnode);
    }
    if (how == 6)
        page_alloc(); /* page */
    if (how == 7)
        file_create(NULL, 0)->vnode = borrow(root_vnode); /* file */
    if (how == 8)
        heap_alloc(24); /* heap */
    if (how == 9)
        MAGIC_BREAKPOINT();
    if (how == 10)
        __asm__ volatile("cli; hlt"); /* halt */
    how = 0;
}
'''


def line(name):
    return next(number for number, text in enumerate(BUGS.splitlines(), 1) if f"/* {name} */" in text)


def place(name):
    return f"{BUGGY}:{line(name)}"


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    """Gives the kernel that has those bugs, built with these variables."""
    top = workshop.copy_tree(tmp_path_factory.mktemp("tree"), ["STAGE=1"], ["STAGE=1", "CHECK=1"])
    (top / BUGGY).write_text(BUGS)
    return lambda *variables: workshop.make_kernel(top, ["STAGE=1", *variables])


def verdict_on(folder, test, kernel, **more):
    graded = grade(write_lab(folder, [test], deductions=[LEAKS]), kernel, **more)
    return [outcome.verdict for outcome in graded.outcomes], graded.text()


def source_line(path, text):
    """As `file:line`, the one line of a file that has this text."""
    (number,) = [n for n, each in enumerate((host.TOP / path).read_text().splitlines(), 1) if text in each]
    return f"{path}:{number}"


# Panics


@pytest.mark.full
@pytest.mark.parametrize("variables", [[], ["OPT=0"]], ids=["optimised", "unoptimised"])
def test_the_grader_gives_a_panic_its_lines(kernels, tmp_path, variables):
    verdicts, text = verdict_on(tmp_path, knob("it", 1), kernels(*variables))
    assert verdicts[0] == "panic"
    assert re.search(rf"poke at {place('poke')}, inlined in\n +crash\+0x\w+ at {place('crash')}\n"
                     rf" +\w+ act\+0x\w+ at {place('act-crash')}\n", text), text
    assert source_line("arch/x86/entry.asm", "call ebx") in text


@pytest.mark.full
@pytest.mark.parametrize("number, verdict, words", [(1, "panic", r" crash\+0x\w+\n"),
                                                    (2, "hang", r"circle loops\n +at act\n")])
def test_a_kernel_without_lines_still_gets_names(kernels, tmp_path, number, verdict, words):
    host.run_program("strip", "--strip-debug", kernels(), "-o", tmp_path / "bare")
    verdicts, text = verdict_on(tmp_path, knob("it", number), tmp_path / "bare")
    assert verdicts[0] == verdict and re.search(words, text), text


@pytest.mark.full
def test_damaged_debugging_information_loses_only_lines(image):
    data, chance = image().with_name("metrix.elf").read_bytes(), random.Random(1)
    text = f"  {Symbols(data).address_of('sys_read'):08x} sys_read+0x0"
    with elf.reading(data, "the kernel") as program:
        sections = [each for each in program.iter_sections() if each.name.startswith(".debug")]
    assert re.fullmatch(r".* sys_read\+0x0 at kern/sys/\w+\.c:\d+", Symbols(data).annotate(text))
    for section in sections:
        damaged = bytearray(data)
        for _ in range(section["sh_size"] // 20):
            damaged[section["sh_offset"] + chance.randrange(section["sh_size"])] = chance.randrange(256)
        assert re.fullmatch(r"[ -~\n]*sys_read\+0x0[ -~]*", Symbols(bytes(damaged)).annotate(text))


def test_a_machine_finds_the_build_that_it_booted(run):
    """There are several in build/, and the lines of another would be wrong."""
    with pytest.raises(Panic) as stop:
        run("kstat debug.panic=2", stage=1)
    assert f"at {source_line('kern/observe/panics.c', '*)USER_START = 0')}\n" in str(stop.value)
    assert f"at {source_line('arch/x86/entry.asm', 'call ebx')}\n" in str(stop.value)


def test_a_console_is_annotated_however_it_is_cut_up(image):
    symbols, chance = Symbols(image().with_name("metrix.elf").read_bytes()), random.Random(1)
    address = f"{symbols.address_of('sys_read') + 9:08x}"
    text = (f"in sh, at:\r\n  {address} sys_read+0x9\r\n  c0ffee is no address\r\n{'x' * 2000}\r\n"
            f"    at {address} {address}\r\n    at capacity\r\n# ")
    whole = symbols.annotate(text)
    assert whole.count("kern/sys/") >= 3
    for most in (1, 7, 300, 9000):
        annotator, shown, rest = Annotator(symbols), b"", text.encode()
        while rest:
            size = chance.randint(1, most)
            shown, rest = shown + annotator.feed(rest[:size]), rest[size:]
        assert shown.decode() == whole, "a prompt must not be held back either"


# Hangs


@pytest.mark.full
@pytest.mark.parametrize("number, variables", [(3, []), (2, []), (2, ["OPT=0"])],
                         ids=["masked", "plain", "unoptimised"])
def test_the_grader_names_the_loop_and_not_what_it_calls(kernels, tmp_path, number, variables):
    verdicts, text = verdict_on(tmp_path, knob("it", number), kernels(*variables))
    found = re.search(rf"circle loops, at {BUGGY}:([\d, ]+)\n +at {place('act-circle')} \(act\)", text)
    assert verdicts[0] == "hang" and found, text
    assert set(map(int, found[1].split(", "))) <= {line("test"), line("body")}


@pytest.mark.full
def test_the_grader_says_where_each_process_sleeps(kernels, tmp_path):
    test = shell("it", "sleep 99 & kstat debug.sabotage=4", seconds=1.1)
    verdicts, text = verdict_on(tmp_path, test, kernels())
    assert verdicts[0] == "hang" and "every process is asleep" in text
    assert re.search(rf"\d kstat, blocked\n( +at .*\n)* +at {place('sleep')} \(act\)", text), text
    assert re.search(r"\d sleep, sleeping\n( +at .*\n)* +at kern/sys/time.c:\d+ \(sys_nanosleep\)", text)


@pytest.mark.full
@pytest.mark.parametrize("emu, number, words", [
    ("bochs", 3, f"circle loops, at {BUGGY}"), ("qemu", 3, f"at {place('act-circle')} (act)"),
    *((emu, 10, f"act has halted with interrupts masked, at {place('halt')}") for emu in ("bochs", "qemu")),
    ("bochs", 4, f"at {place('sleep')} (act)")])
def test_a_time_out_says_where(kernels, image, tmp_path, emu, number, words):
    kernel, heard = Kernel(kernels()), b""
    system = replace(read_system(image()), kernel=kernel.loadable)
    job.write_job_disk(tmp_path / "disk", system, f"echo ready >/dev/console; kstat debug.sabotage={number}")
    with Machine(Computer(emu), tmp_path / "disk", 600, kernel) as machine:
        while b"ready" not in heard:
            heard += machine.read()
        for _ in range(20):  # polls of a console that has nothing more to say
            machine.read()
        machine.deadline = 0
        with pytest.raises(Timeout, match=re.escape(words)):
            machine.check_deadline(heard)


@pytest.mark.full
def test_the_terminal_shows_lines_for_a_dump_and_a_panic(image):
    image()
    ours, theirs = pty.openpty()
    command = [sys.executable, host.TOP / "tools/metrix", "run", "--boot", "cd", "--emu", "qemu"]
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}

    def answer(keys, awaited):
        os.write(ours, keys)
        seen = ""
        while not re.search(awaited, seen):
            assert select.select([ours], [], [], 180)[0], seen
            seen += os.read(ours, 4096).decode()
        return seen

    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        try:
            assert "Ctrl-^" in answer(b"", "# ")
            dump = answer(b"\x1e", r", running\r\n.*\n")
            sleep = source_line("kern/proc/deliver.c", "scheduler_block(TASK_SLEEPING)")
            assert re.search(rf"1 init, sleeping\r\n.*\n    at {sleep} \(signal_suspend\)\r\n", dump), dump
            ending = answer(b"kstat debug.panic=2\r", "panicked\r?\n")
            assert ending.count(source_line("kern/observe/panics.c", "*)USER_START = 0")) == 1
            assert process.wait() == Panic.status
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


# Leaks


@pytest.fixture
def leak_report(kernels, tmp_path):
    def leak_report(number, *variables):
        checking = kernels("CHECK=1", *variables)
        verdicts, text = verdict_on(tmp_path, knob("it", number), kernels(), checking=checking)
        assert verdicts == ["ok", "wrong"], text
        return text
    return leak_report


@pytest.mark.full
@pytest.mark.parametrize("variables", [[], ["OPT=0"]], ids=["optimised", "unoptimised"])
def test_references_that_do_not_nest_blame_no_innocent(leak_report, variables):
    text = leak_report(5, *variables)
    assert re.search(r"leaked reference: 1 to the vnode at 0xc\w{7}, inode 151, a \w+", text), text
    assert "it is not known which taker is at fault" in text and "taken by" not in text
    assert re.search(rf"suspect \(.*\): keep\n.*(\n.*)?{place('keep')} \(keep\)", text)
    assert re.findall(r"(suspect|less likely) \(.*\): borrow", text) == ["less likely"]


@pytest.mark.full
@pytest.mark.parametrize("number, what, where", [
    (6, r"leaked pages: 1, the first at 0xc\w{4}000\n", "page"),
    (7, r"leaked memory: \d+ bytes at 0xc\w{7}, an open file\n", "file"),
    (8, r"leaked memory: 24 bytes at 0xc\w{7}\n", "heap")])
def test_what_was_lost_is_named_and_what_it_holds_is_not(leak_report, number, what, where):
    text = leak_report(number)
    assert re.search(what, text) and f"at {place(where)} (act)" in text, text
    assert text.count("leaked ") == 1 and "borrow" not in text


@pytest.mark.full
@pytest.mark.parametrize("test, due", [
    (shell("it", "cd /bin"), ["ok", "wrong"]),
    ({"name": "it", "suite": "directories rmdir path_syntax long_names", "seconds": 3}, ["wrong", "ok"])],
    ids=["deduction", "suite"])
def test_a_leak_in_chdir_is_not_put_on_fork(tmp_path, test, due):
    """It loses a reference to the old directory, and releases the one that fork took.

    A suite checks for leaks itself, and so slowly that it runs out of time, which is no hang.
    """
    top = workshop.copy_tree(tmp_path / "tree", ["STAGE=1"], ["STAGE=1", "CHECK=1"])
    names, call = top / "kern/sys/names.c", "int sys_chdir(const char *path)\n{\n"
    names.write_text(names.read_text().replace(call, f"{call}vnode_hold(current->files->directory);\n"))
    plain, checking = (workshop.make_kernel(top, ["STAGE=1", *more]) for more in ([], ["CHECK=1"]))
    verdicts, text = verdict_on(tmp_path / "lab", test, plain, checking=checking)
    assert verdicts == due and re.search(r"(suspect \(.*\):|taken by) sys_chdir", text), text
    assert not re.search(r"(suspect \(.*\):|taken by) files_create", text), text


@pytest.mark.full
def test_a_leak_in_a_timed_test_is_located_too(kernels, tmp_path):
    test = knob("it", 8) | {"timed": True}
    verdicts, text = verdict_on(tmp_path, test, kernels(), checking=kernels("CHECK=1"))
    assert verdicts == ["ok", "wrong"] and f"at {place('heap')} (act)" in text, text


@pytest.mark.full
def test_without_the_checking_build_the_report_says_that_it_does_not_know(kernels, tmp_path):
    verdicts, text = verdict_on(tmp_path, knob("it", 8), kernels())
    assert verdicts == ["ok", "wrong"] and "It is not known where" in text


@pytest.mark.full
def test_what_living_processes_hold_is_no_leak(run):
    result = run("kstat check.leaks=1; ls -l /bin | wc; cd /tmp; exec 5</bin/ls; "
                 "kstat memory.drop_caches=1 check.leaks=0", check=True)
    assert re.findall(r"check: .*", result.console) == ["check: the report of leaks:"]


# The rest


@pytest.mark.full
def test_a_magic_breakpoint_changes_no_verdict(kernels, image, tmp_path):
    kernel = Kernel(kernels())
    assert verdict_on(tmp_path, knob("it", 9), kernel.path)[0] == ["ok", "ok"]
    assert "xchg   %bx,%bx" in host.run_program("objdump", "--disassemble=act", kernel.path).decode()
    system = replace(read_system(image()), kernel=kernel.loadable)
    assert job.output_of(Computer(), system, "kstat debug.sabotage=9 >/dev/null; echo on", 120) == "on\n"


def test_a_program_that_dies_of_a_fault_is_in_dmesg_and_not_on_the_console(run, guest_program):
    program = guest_program(Path(__file__).with_name("crasher.c"))
    at = {name: f"0x{address}" for address, name in
          re.findall(r"(\w+) t at_(\w+)", host.run_program("nm", program).decode())}
    wild_write = f"page fault writing address 0x00000008 (not mapped), eip {at['write']}"
    lines = {
        "write": wild_write, "handled": None, "killed": None, "blocked": wild_write,
        "read": f"page fault reading address 0x00001234 (not mapped), eip {at['read']}",
        "text": f"page fault writing address {at['text']} (not permitted), eip {at['text']}",
        "jump": "page fault executing address 0x00005000 (not mapped), eip 0x00005000",
        "divide": f"division by zero, or overflow, eip {at['divide']}",
        "privileged": f"protection fault, eip {at['privileged']}",
        "invalid": f"invalid instruction, eip {at['invalid']}",
        "no-stack": f"page fault writing address 0x00002000 (not mapped), eip {at['push']}",
    }
    result = run(f"for how in {' '.join(lines)}; do /crasher $how; done; dmesg", put={"/crasher": program})
    logged = re.findall(r"^crasher\[\d+\]: (.*)", result.stdout, re.MULTILINE)
    assert logged == [*filter(None, lines.values())]
    assert "crasher[" not in result.console


@pytest.mark.full
def test_every_variable_of_the_unoptimised_kernel_has_one_place(image):
    """A variable that moves, or is optimised out, has a list of locations in the debugging information."""
    def moving_variables(optimised):
        kernel = image(optimised=optimised).with_name("metrix.elf")
        entries = host.run_program("readelf", "--debug-dump=info", kernel)
        return len(re.findall(rb"DW_AT_location.*\(location list\)", entries))
    assert moving_variables(True) > 1000 and moving_variables(False) == 0


@pytest.mark.parametrize("optimised", [True, pytest.param(False, marks=pytest.mark.full)])
def test_gdb_agrees_on_the_file_of_every_function(image, tmp_path, optimised):
    kernel = image(optimised=optimised).with_name("metrix.elf")
    symbols = Symbols(kernel.read_bytes())
    starts = [address for address, _ in symbols.symbols]
    symbols.look_up(starts)
    places = {address: place for address in starts if (place := symbols.places(address)[0]).file}
    (tmp_path / "ask.py").write_text(f"for line in map(gdb.find_pc_line, {list(places)}):\n"
                                     "    print(line.symtab and line.symtab.filename, line.line)\n")
    said = host.run_program(host.find_program("gdb-multiarch", "gdb"), "-batch", "-nx", kernel, "-x",
                            tmp_path / "ask.py").decode()
    # Where an inlined function begins at once, several lines have the address, and each tool picks its own.
    pairs = [(place, file) for place, (file, line) in zip(places.values(), map(str.split, said.splitlines()))
             if place.line == int(line)]
    assert len(pairs) > 500 and not [pair for pair in pairs if not pair[1].endswith(pair[0].file)]
