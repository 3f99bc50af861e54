"""`help COMMAND`, for every program and every built-in of the shell."""

import re

import pytest

from metrixlib.host import TOP

BUILTINS = re.findall(r'^\t\{ "(\S+)", builtin_', (TOP / "user/bin/sh/builtins.c").read_text(), re.MULTILINE)
ENTRIES = re.findall(r"\n\n(\S+): ", (TOP / "user/etc/help").read_text())
ASK_FOR_ALL = "for name in $(ls /bin) " + " ".join(BUILTINS) + '; do help "$name" 2>&1; echo "<$?>"; done'


def check_answers(output, programs):
    answers = re.findall(r"(.*?)<(\d+)>\n", output, re.DOTALL)
    names = [*sorted(programs), *BUILTINS]
    assert "cd" in names and len(answers) == len(names), output
    for name, (text, status) in zip(names, answers):
        lines = text.splitlines()
        assert status == "0" and lines[0].startswith(f"{name}: "), text
        assert lines[1].split()[:2] == ["usage:", name] and text.count("usage:") == 1, text
        assert len(lines) <= 23, text


@pytest.fixture
def programs(system):
    return {path.removeprefix("/bin/") for path in system().root if path.startswith("/bin/")}


def test_every_command_is_explained(run, programs):
    check_answers(run(ASK_FOR_ALL).stdout, programs)


@pytest.mark.full
def test_every_command_is_explained_on_the_ram_disk_in_4_mb(metrix, programs):
    done = metrix("run", "--boot", "floppy", "--pc", "486", "--mem", "4", "--", ASK_FOR_ALL)
    check_answers(done.stdout.decode(), programs - {"bench-bigjob"})


def test_each_entry_is_for_one_command_and_fits_the_screen(programs):
    assert sorted(ENTRIES) == sorted({*programs, *BUILTINS, "if", "for", "while", "until", "case"})
    assert max(map(len, (TOP / "user/etc/help").read_text().splitlines())) <= 80


def test_another_name_is_an_error_and_is_not_run(run):
    result = run("help mine nothing '*' -x /bin/yes", put={"/bin/mine": "#!/bin/sh\necho ran\n"})
    assert result.status == 1 and result.stdout == "yes: prints y, or TEXT, for ever\nusage: yes [TEXT...]\n"
    assert result.stderr.splitlines() == ["help: /etc/help has no entry for 'mine'", *(
        f"help: there is no command '{name}'; `ls /bin` lists the programs"
        for name in ("nothing", "*", "-x"))]
