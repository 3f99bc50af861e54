"""What release 0.1 stored still opens, and what its manual told users to type still exists."""

import csv
import json
import re
import shutil
import stat
import subprocess

import pytest

from course_support import Clone
from metrixlib import disk, host
from metrixlib.emulators.job import EMULATOR_OPTIONS
from metrixlib.grading.repeat import read_saved
from metrixlib.images import kept
from metrixlib.instructor.redact import source_names
from metrixlib.main import make_parser
from metrixlib.source.repository import write_files
from metrixlib.ufs import Volume
from stored_files import STORED, decompressed, unzipped

NUMBERS = "".join(f"{number}\n" for number in range(1, 30001)).encode()
LOOK = "cat soft; seq 30000 | cmp - numbers && echo more >>notes && cat hard"
SEEN = "kept\nkept\nmore\n"

# Each target, with the variables that 0.1's manual gives it.
MAKE = """\
all STAGE=1 UNSOLVED=5 CHECK=1 WITHOUT=net V=1
all PROFILE=1 WITHOUT=usermode
run CMD=ls EMU=qemu STAGE=1 CHECK=1
run PROFILE=1 UNSOLVED=7
debug AT=kmain CMD=ls PROGRAM=cat STAGE=1 EMU=qemu NIC=pro100 GUI=1
usb DEVICE=stick ENTRY=bench SYSLINUX=1
bench TESTS=getpid STAGE=1 EMU=qemu PEER=linux
scaling PARTS=boot
grade LAB=1 TEST=create SEED=1 STAGE=1 UNSOLVED=5
measure LAB=1
begin LAB=1 AT=HEAD
submit LAB=1
adopt FILE=solution.zip ALONE=1
handout DIR=students STAGE=1 ASSIGN=5
solution LAB=1 HANDOUT=students
gradescope LAB=1
""".splitlines() + """baseline book clean disk dist doctor guest-tests help kernel lab-tests lab0 lint ports
pro100-fake speed-page syslinux test test-full test-trust user build/user/bin/ls""".split()

# These have gone from lab 1's reference solution. No page of 0.1's manual names them.
UNDOCUMENTED = {"counter symlink.inline_reads", "counter symlink.block_reads"}

DEBUGGER = ["process", "ps", "stack 1", "pagetable", "cache pages", "cache vnodes", "cache names", "counters",
            "help console", "type ls", "r", "sreg", "creg", "page 0xc0100000", "xp 0", "u", "ptime",
            "print-stack", 'lb "namei"', "info tab", "info gdt", "info idt 0x80", "bochs s 100",
            "help metrix", 'break sys_open if $running("cat")']


def assert_has_the_work(files, top):
    notes = files[f"{top}/notes"]
    assert (notes.data, stat.S_IMODE(notes.mode), files[f"{top}/hard"].data) == (b"kept\n", 0o600, b"kept\n")
    assert files[f"{top}/soft"].kind == stat.S_IFLNK and files[f"{top}/numbers"].data == NUMBERS


def test_a_kept_disk_gets_the_new_programs_and_keeps_the_work(system, boot, tmp_path, capsys):
    path, today = decompressed("kept.img", tmp_path), system()
    kept.prepare(path, today, EMULATOR_OPTIONS)
    files = disk.read_files(path)
    assert_has_the_work(files, "/root/work")
    assert files["/bin/sh"].data == today.root["/bin/sh"].data and not capsys.readouterr().err
    assert boot(reuse=path).command(f"cd /root/work; {LOOK}") == SEEN


@pytest.mark.parametrize("name", ["volume.img", "newfs.img"])
def test_a_volume_is_read_checked_and_written(run, tmp_path, name):
    with open(path := decompressed(name, tmp_path), "rb") as image:
        assert_has_the_work(Volume(image).tree(), "")
    check = "fsck -n /dev/hdb >&2"
    result = run(f"{check} && mount /dev/hdb /mnt && (cd /mnt; {LOOK}) && umount /mnt && {check}", disk=path)
    assert (result.status, result.stdout) == (0, SEEN), result.stderr


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def reported(metrix, source, folder):
    done = metrix("report", source, "--page", folder / "page.html", "--csv", folder / "all.csv")
    assert done.returncode == 0 and "<svg" in (folder / "page.html").read_text(), done.stderr
    return rows_of((folder / "all.csv").read_text(encoding="utf-8-sig"))


@pytest.mark.parametrize("name", ["serial.log", "RESULTS.TXT"])
def test_every_result_line_is_reported(metrix, tmp_path, name):
    source = STORED / name if (STORED / name).exists() else decompressed(name, tmp_path)
    lines = [line.split("|") for line in source.read_text().splitlines() if "|result|" in line]
    rows = reported(metrix, source, tmp_path)
    assert len(lines) > 50
    assert [(row["test"], row["series"], row["metric"], row["value"]) for row in rows] \
        == [(line[3], line[4], line[7], line[9]) for line in lines]


def test_every_cell_of_a_measurement_is_reported_and_read_by_the_grader(metrix, tmp_path):
    write_files(tmp_path, unzipped(STORED / "lab-1.zip"))
    source = tmp_path / "labs/01-symlinks/measurement.csv"
    stored = rows_of(source.read_text(encoding="utf-8-sig"))
    rows = reported(metrix, source, tmp_path)
    assert len(stored) > 50 and [{title: row[title] for title in stored[0]} for row in rows] == stored
    after = [row for row in stored if row["stage"] == "1" and row["value"]]
    figures = read_saved(source.read_bytes(), "measurement.csv")
    assert sorted(str(value) for value in figures.values() if value is not None) \
        == sorted(row["value"] for row in after)


@pytest.mark.full
def test_private_tests_pass_or_are_refused_with_the_step(tmp_path):
    write_files(tmp_path, {name: (host.TOP / name).read_bytes() for name in source_names()})
    private, instructor = "labs/01-symlinks/instructor/private", Clone(tmp_path)
    shutil.copytree(STORED / "private", tmp_path / private, dirs_exist_ok=True)
    tests = "private-case,private-stored,private-counted,private-rename"
    grade = ["tools/metrix", "grade", "--lab=1", "--stage=1", "--output=results.json"]
    instructor.command(*grade, f"--test={tests}")
    verdicts = {test["name"]: test["extra_data"]["verdict"]
                for test in json.loads(instructor.read("results.json"))["tests"]}
    assert verdicts == dict.fromkeys([*tests.split(","), "leaks"], "ok")

    # 0.1's own checks used these, though its manual does not show them.
    instructor.edit(f"{private}/checks.py", 'trial.shell("ls /bin/sh")', "trial.guest.bochs.read_memory")
    report = instructor.command(*grade, "--test=private-counted", fails=True)
    assert re.search(r"read_memory.*\nNot graded: a private test .*CHANGELOG.md", report), report
    instructor.append(f"{private}/tests/mine.c", '#include "kern/gone.h"\n')
    write_files(tmp_path, {"class/ann.zip": (STORED / "lab-1.zip").read_bytes()})
    for command in (grade, ["tools/metrix", "grade-class", "class"]):
        report = instructor.command(*command, fails=True)
        assert re.search(r"kern/gone.h.*: a private test's program.*CHANGELOG.md", report, re.DOTALL), report


@pytest.mark.parametrize("line", MAKE)
def test_make_has_each_target_and_takes_its_variables(line):
    done = subprocess.run(["make", "--question", *line.split()], cwd=host.TOP, stdin=subprocess.DEVNULL,
                          env=host.environment_without_make(), capture_output=True, text=True)
    assert done.returncode in (0, 1) and not done.stderr, done.stderr  # 1 means that it has work to do


@pytest.mark.parametrize("line", (STORED / "options.txt").read_text().splitlines(),
                         ids=lambda line: line.split()[0])
def test_each_subcommand_has_its_options(line, capsys):
    name, *options = line.split()
    with pytest.raises(SystemExit) as ending:
        make_parser(name).parse_args([name, "--help"])
    assert ending.value.code == 0
    assert set(options) <= set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))


def test_each_counter_gauge_and_knob_is_there(run):
    today = {" ".join(line.split()[:2]) for line in run("cat /dev/kstat", check=True).stdout.splitlines()}
    assert set((STORED / "kstat.txt").read_text().splitlines()) - today == UNDOCUMENTED


def test_each_program_and_device_is_there(system, run, tmp_path):
    old, today = disk.read_files(decompressed("kept.img", tmp_path)), system().root
    shipped = {path: node for path, node in old.items() if path.startswith(("/bin/", "/dev/"))}
    assert shipped.keys() - today.keys() == set()
    assert [path for path, node in shipped.items() if today[path].device != node.device] == []
    # A job has no controlling terminal.
    devices = [path for path, node in shipped.items() if node.kind == stat.S_IFCHR and path != "/dev/tty"]
    result = run("".join(f"true <{path}\n" for path in devices))
    assert len(devices) > 12 and not result.stderr, result.stderr


@pytest.mark.full
def test_the_debugger_has_each_command():
    """Its status is not 0 if any of them failed."""
    done = subprocess.run(["timeout", "180", "make", "-s", "debug", "AT=sys_open", "CMD=cat /etc/motd"],
                          cwd=host.TOP, input="\n".join(DEBUGGER) + "\n", env=host.environment_without_make(),
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0 and done.stdout.count("(metrix) ") >= len(DEBUGGER), done.stdout
