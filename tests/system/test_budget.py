"""`make budget` counts what docs/budget.md says that it counts."""

from pathlib import Path

import pytest

from metrixlib.budget import cold_read, lines
from metrixlib.budget.lines import Function
from metrixlib.source.lines import Lines, count
from metrixlib.host import TOP, MetrixError
from metrixlib.main import make_parser

C_FILE = """\
/* A comment. */
static int
first(int number)
{
    /* Why. */

    return number;
}

static inline void second(void) {}

void third(void)
{
#ifdef SOLVED_VFORK
    answer();
#endif
#ifdef SOLVED_CLUSTERING
    elective();
#endif
}
"""

ASSEMBLY_FILE = """\
section .text
entry:
    push eax ; why
.again:
    jmp .again

; About the next one.
leave_now:
    ret
section .data
    dd 0
"""


def test_code_comments_and_blank_lines_are_told_apart_and_equal_files_both_count():
    text = b"/* One\n * comment. */\n\nint x; /* beside code */\n"
    assert count({"a/x.c": text, "b/x.c": text, "boot/grub.cfg": b"boot\n"}) == {
        "a/x.c": Lines(code=1, comment=2, blank=1), "b/x.c": Lines(code=1, comment=2, blank=1)}
    assert Lines(code=3, comment=1, blank=9).comment_share == 0.25


def test_the_course_kernel_has_the_electives_but_no_answers_and_no_optional_part():
    optional = ["kern/net/inet/tcp.c", "kern/proc/threads/futex.c", "kern/observe/a.h", "drivers/usb/a.c"]
    files = {name: C_FILE.encode() for name in ["kern/proc/fork.c", "kern/vm/swap.c", *optional]}
    course = lines.course_kernel(files)
    assert sorted(course) == ["kern/proc/fork.c", "kern/vm/swap.c"]
    assert b"elective()" in course["kern/proc/fork.c"] and b"answer()" not in course["kern/proc/fork.c"]


def test_subfolders_count_towards_their_folder():
    counts = {"kern/net/inet/tcp.c": Lines(5), "kern/net/socket.c": Lines(2), "kern/main.c": Lines(1)}
    assert lines.by_folder(counts) == {"kern": Lines(1), "kern/net": Lines(7)}


@pytest.mark.parametrize("file, text, expected", [
    ("a.c", C_FILE, {"first": 4, "second": 1, "third": 4}),
    ("a.asm", ASSEMBLY_FILE, {"entry": 4, "leave_now": 2})])
def test_a_function_is_counted_from_its_name_to_its_end_in_the_starter(tmp_path, file, text, expected):
    (tmp_path / file).write_text(text)
    starter = lines.starter_text(tmp_path, file)
    counts = lines.count_functions(lines.functions_in(file, starter), {file: starter})
    assert {function.name: code for function, code in counts.items()} == expected


def test_a_function_that_a_macro_defines_is_one_line():
    defined = lines.functions_in("a.c", C_FILE)
    assert cold_read.function_at(defined, "first", "a.c", 7).name == "first"
    assert cold_read.function_at(defined, "made", "a.c", 9) == Function("a.c", 9, 9, "made")


@pytest.mark.full
def test_clock_interrupts_that_arrive_are_left_out(monkeypatch, tmp_path):
    """With the first mark before the program's sleep, some twenty of them do."""
    source = Path(cold_read.__file__).with_suffix(".asm").read_text().replace("xchg bx, bx\n", "\n", 1)
    (tmp_path / "program.asm").write_text(source.replace("_start:\n", "_start:\nxchg bx, bx\n"))
    monkeypatch.setattr(cold_read, "__file__", tmp_path / "program.py")
    names = {function.name for function in cold_read.cold_read(TOP)}
    assert {"sys_nanosleep", "sys_read", "interrupt_dispatch"} <= names and "clock_tick" not in names
    monkeypatch.setattr(cold_read, "CLOCK_INTERRUPT", "never")
    assert "clock_tick" in {function.name for function in cold_read.cold_read(TOP)}


@pytest.mark.full
def test_the_read_is_followed_from_the_trap_to_the_disk_and_repeats():
    read = cold_read.cold_read(TOP)
    names, files = [function.name for function in read], {function.file for function in read}
    assert names[0] == "syscall_entry" and names.index("sys_open") < names.index("sys_read")
    assert "outb" in names  # which is always inlined
    assert "interrupt_dispatch" in names and any(file.startswith("drivers/ide/") for file in files)
    assert not {"sys_nanosleep", "sys_exit"} & set(names)
    assert all(read.values()) and cold_read.cold_read(TOP) == read


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    arguments = make_parser("budget").parse_args(["budget", "--tree", str(tmp_path)])
    with pytest.raises(MetrixError, match="not a checkout of Metrix"):
        arguments.main(arguments)


def test_the_tree_is_within_its_budget(capsys):
    arguments = make_parser("budget").parse_args(["budget"])
    assert arguments.main(arguments) == 0, capsys.readouterr().out
