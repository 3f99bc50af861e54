"""`bench` on this host: its rows, checks, formats and arithmetic. No test looks at how long a row took."""

import csv
import ctypes
import io
import os
import random
import re
import shutil
import signal
import statistics
import subprocess

import pytest

from metrixlib import host
from metrixlib.measuring import results

PAPER = """syscall csw signocsw pipeself4 pipeself512 pipediscard4 pipediscard512 pipeback4 pipeback512
forks0 forks1k forks100k vforks0 vforks1k vforks100k execs0null execs0null-1kenv execs1knull execs1knull-1kenv
execs100knull vexecs0null vexecs1knull vexecs100knull execs0big execs1kbig execs100kbig vexecs0big vexecs1kbig
vexecs100kbig""".split()
HELPERS = ["bench-nulljob", "bench-bigjob", "sort", "grep", "dd", "ls"]


class Bench:
    """A copy of bench and its helpers, with an empty folder for its files."""

    def __init__(self, programs, folder):
        self.bin, self.scratch = folder / "bin", folder / "scratch"
        self.bin.mkdir()
        self.scratch.mkdir()
        for name in ["bench", *HELPERS]:
            shutil.copy(programs / name, self.bin)
        self.options = {"cwd": folder, "env": {"PATH": str(self.bin), "TMPDIR": "scratch"}, "text": True}

    def __call__(self, *words):
        done = subprocess.run(["bench", "-t1", *words], capture_output=True, timeout=120, **self.options)
        assert not list(self.scratch.iterdir())
        return done

    def rows(self, *words, status=0):
        done = self("-r", *words)
        assert done.returncode == status, done.stdout + done.stderr
        return [result for result in results.parse_log(done.stdout, "bench") if result.series]

    def replace(self, name, script):
        (self.bin / name).rename(self.bin / "real")
        (self.bin / name).write_text(f"#!/bin/sh\nreal={self.bin}/real\n{script}\n")
        (self.bin / name).chmod(0o755)


@pytest.fixture
def bench(build, tmp_path):
    return Bench(build("user") / "user/bin", tmp_path)


def listed(bench, *words):
    return re.findall(r"^  (\S+)", bench("-l", *words).stdout, re.MULTILINE)


def test_the_papers_rows_are_there_and_every_row_is_documented(bench):
    assert len(PAPER) == 29 and listed(bench, "bsd") == PAPER
    names = listed(bench)
    assert len(set(names)) == len(names)
    page = (host.TOP / "docs/bench.md").read_text()
    assert [name for name in names if f"`{name}`" not in page] == []


def test_linux_passes_every_check_and_no_disk_is_guessed(bench):
    rows = bench.rows()
    skipped = {row.series: row.remark for row in rows if row.remark.startswith("skipped")}
    assert skipped == {"namei-cold": "skipped: needs Metrix, to empty the caches",
                       **dict.fromkeys(listed(bench, "raw"), "skipped: name a disk to read, with -D")}
    timed = [row.series for row in rows if row.metric == "time"]
    assert timed == [name for name in listed(bench) if name not in skipped]
    assert rows[0].run.machine.startswith("Linux ")


def test_a_named_disk_is_only_read(bench, tmp_path):
    image = tmp_path / "disk.img"
    image.write_bytes(contents := random.Random(1).randbytes(3 * host.MEGABYTE))
    changed = image.stat().st_mtime_ns
    try:
        os.close(os.open(image, os.O_RDONLY | os.O_DIRECT))
    except OSError:
        pytest.skip("this filesystem cannot bypass its cache")
    rows = bench.rows("-D", "disk.img", "raw64k", "raw16m")
    assert [row.value for row in rows if row.metric == "size"] == [64, 2048]
    assert [row.remark for row in rows if row.remark] == ["scaled: the read is 2048 KB, to fit the disk"]
    assert (image.read_bytes(), image.stat().st_mtime_ns) == (contents, changed)


@pytest.mark.parametrize("name, script, row, complaint", [
    ("bench-nulljob", "exit 42", "execs0null", "a child exited with 42"),
    ("bench-nulljob", 'exec /usr/bin/env -i $real "$@"', "execs0null-1kenv", "a child exited with"),
    ("sort", "/bin/cat input", "sort", "out of order"),
    ("sort", '$real "$@" | /usr/bin/tail -n +2', "sort", "sort lost or changed lines"),
    ("sort", "echo no room; exit 2", "mix", "exited with 2: no room"),
    ("sort", "kill -9 $PPID; exec /bin/sleep 200", "sort", "killed by signal 9"),
    ("grep", '$real -m5 "$@"', "grep", "grep found 5 lines"),
    ("dd", '$real "$@" count=1', "ddwrite", "dd did not report"),
    ("ls", "echo total 0", "ls600", "ls did not print"),
])
def test_a_wrong_answer_gets_no_time_and_the_next_row_runs(bench, name, script, row, complaint):
    bench.replace(name, script)
    failure, following = bench.rows(row, "getpid", status=1)
    assert failure.failed and failure.series == row and complaint in failure.remark
    assert (following.series, following.metric) == ("getpid", "time")


def test_csv_has_the_hosts_columns_and_keeps_text_whole(bench):
    bench.replace("sort", """echo '=1+2,"x"'; exit 2""")
    (bench.bin / "grep").unlink()
    reader = csv.DictReader(io.StringIO(bench("-c", "-n2", "sort", "grep", "read1k").stdout))
    rows = [row for row in reader if row["series"]]
    assert tuple(reader.fieldnames) == results.COLUMNS[:-1]  # the host names the samples
    assert {row["format"] for row in rows} == {str(results.VERSION)}
    assert rows[0]["remark"] == f'failed: {bench.bin}/sort exited with 2: =1+2,"x"'
    assert rows[1]["remark"] == f"skipped: needs {bench.bin}/grep, which this system lacks"
    assert [(row["metric"], row["unit"]) for row in rows if row["value"]] == 2 * [
        ("time", "us"), ("size", "KB"), ("rate", "MB/s")]


@pytest.mark.parametrize("words, complaint", [
    ("getpid nonesuch", "there is no test called 'nonesuch'"),
    ("-n 0", "-n takes a number from 1 to 100, not '0'"),
    ("-t fast", "-t takes a number"),
    ("-d absent", "absent: No such file"),
    ("-d bin/ls", "bin/ls: Not a directory"),
    ("-D bin raw", "bin is not a disk"),
    ("ab a.knob 0 1", "sage: bench"),
    ("ab a.knob 0 1 getpid", "ab needs Metrix's knobs"),
])
def test_bad_arguments_are_named_before_anything_runs(bench, words, complaint):
    done = bench(*words.split())
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_file_or_process(bench, tmp_path, ending):
    os.mkfifo(started := tmp_path / "started")
    bench.replace("ls", f"exec >{started}; echo; exec /bin/sleep 100")
    with subprocess.Popen(["bench", "ls600"], stdout=subprocess.DEVNULL, **bench.options) as process:
        with open(started) as from_ls:
            from_ls.readline()
            process.send_signal(ending)
            assert process.wait(30) == -ending
            assert from_ls.read() == ""
    assert not list(bench.scratch.iterdir())


class Comparison(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("first_mean", "second_mean", "margin")]


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    library = tmp_path_factory.mktemp("student") / "student.so"
    source = host.TOP / "user/bin/bench/student.c"
    host.run_program("gcc", "-shared", "-fPIC", "-ftrapv", source, "-o", library)
    compare = ctypes.CDLL(str(library)).student_compare
    compare.restype = Comparison

    def student(first, second):
        array = ctypes.c_int64 * len(first)
        result = compare(array(*first), array(*second), len(first))
        return result.first_mean / 10, result.second_mean / 10, result.margin / 10
    return student


@pytest.mark.parametrize("spread", [30, 10**4, 10**8, 10**12])
def test_the_interval_is_ministats(student, tmp_path, spread):
    chance = random.Random(spread)
    for count in range(3, 51):  # ministat needs 3 samples, and its table ends at 100 degrees of freedom
        sides = [[start + chance.randrange(spread) for _ in range(count)] for start in (0, 5 * spread)]
        for name, samples in zip("ab", sides):
            (tmp_path / name).write_text("".join(f"{sample}\n" for sample in samples))
        report = host.run_program(host.find_program("ministat"), "-A", "a", "b", folder=tmp_path).decode()
        *means, margin = student(*sides)
        assert margin == pytest.approx(float(re.search(r"\+/- (\S+)", report)[1]), rel=0.0006, abs=0.06)
        assert means == pytest.approx(list(map(statistics.mean, sides)), rel=0, abs=0.06)


def test_the_interval_at_its_limits(student):
    assert student([7, 7], [9, 9]) == (7, 9, 0)
    assert student([0, 2000], [0, 2000])[2] == pytest.approx(4.303 * 2**0.5 * 1000, abs=0.1)
    extremes = [0, 10**13] * 50
    assert student(extremes, extremes)[2] == pytest.approx(1.972 * 5e12 * (2 / 99)**0.5, rel=1e-5)
