"""`bench` on Metrix, and `tools/metrix bench`."""

import csv
import re

import pytest

from metrixlib import host
from metrixlib.measuring.results import parse_log

SMALL_486 = {"pc": "486", "mem": 4, "opt": ["cpu.hide_cpuid=1", "cpu.hide_fpu=1"]}


def saved(metrix, path, *words):
    done = metrix("bench", "--output", path, *words)
    assert done.returncode == 0, done.stderr.decode()
    with open(path, newline="") as file:
        return done, list(csv.DictReader(file))


def test_bochs_repeats_exactly_and_the_loop_costs_nothing(metrix, tmp_path):
    words = ["--counters", "nop1000", "csw", "forks0", "namei6", "raw4k"]
    done, rows = saved(metrix, tmp_path / "first.csv", *words)
    saved(metrix, tmp_path / "second.csv", *words)
    assert (tmp_path / "first.csv").read_bytes() == (tmp_path / "second.csv").read_bytes()
    assert b"<svg" in (tmp_path / "first.html").read_bytes()
    figures = {(row["series"], row["metric"]): float(row["value"]) for row in rows if row["value"]}
    assert figures["nop1000", "instructions"] == pytest.approx(1000, abs=2)
    assert figures["csw", "sched.switches"] == pytest.approx(1, abs=0.01)
    assert figures["forks0", "process.forks"] == 1
    assert figures["namei6", "namei.components"] == 6
    assert figures["raw4k", "disk.sectors_read"] == 8
    assert ("raw4k", "disk.writes") not in figures
    assert b"test 5 of 5: raw4k" in done.stderr and b"instructions, not cycles" in done.stdout


def test_qemu_keeps_every_repetition(metrix, tmp_path):
    done, rows = saved(metrix, tmp_path / "qemu.csv", "--emu", "qemu", "getpid")
    assert [(row["machine"], row["metric"]) for row in rows if row["value"]] == 5 * [("QEMU Pentium", "time")]
    assert b"median of 5 runs" in done.stdout


@pytest.mark.full
def test_the_starter_on_a_small_486_scales_skips_and_tidies_up(run, scratch_disk):
    spare = scratch_disk(1)
    before = spare.read_bytes()
    result = run("readlink -f /tmp/../bin; readlink -f /absent/file || echo refused; kstat -k >/knobs; "
                 "bench -r -t1 -D /dev/hdb && kstat -k | cmp - /knobs && rmdir /tmp",
                 stage=0, root_size=8, disk=spare, **SMALL_486)
    rows = [row for row in parse_log(result.stdout, "output") if row.series]
    assert [(row.series, row.remark) for row in rows if row.failed] == []
    assert result.status == 0, result.stderr
    assert result.stdout.startswith("/bin\nrefused\n")  # bench resolves its paths in the same way
    skipped = {row.series: row.remark for row in rows if row.remark.startswith("skipped")}
    vforks = {row.series for row in rows if row.series.startswith("v")}
    assert len(vforks) == 9
    needs = "skipped: needs lab {}, which is not solved in this kernel".format
    assert skipped == {"namei-symlink": needs(1), "getrusage": needs(4), **dict.fromkeys(vforks, needs(3))}
    assert {row.series for row in rows if row.metric == "time"} == {row.series for row in rows} - set(skipped)

    size, = (row.value for row in rows if (row.series, row.metric) == ("read64m", "size"))
    file, buffer = (row.remark for row in rows if row.series == "read64m" and row.remark)
    assert size < 8192 and file == f"scaled: the file is {size} KB, to fit the disk"
    assert re.fullmatch(r"scaled: the buffer is (256|512) KB, to fit memory", buffer)
    assert spare.read_bytes() == before


@pytest.mark.full
def test_ab_agrees_with_ministat_and_restores_its_knob(boot, tmp_path):
    console = boot(pc="486")
    knobs = console.command("kstat -k")
    report = console.command("bench -n 4 ab fork.copy_on_write 0 1 forks100k")
    runs = re.findall(r"^ +\d +([\d.]+) +([\d.]+)$", report, re.MULTILINE)
    assert len(runs) == 4
    # ministat prints an interval only if it finds a difference, so B is moved far away.
    for side, shift in enumerate([0, 10**6]):
        (tmp_path / str(side)).write_text("".join(f"{float(run[side]) + shift}\n" for run in runs))
    judged = host.run_program(host.find_program("ministat"), "-A", "0", "1", folder=tmp_path).decode()
    difference, margin = map(float, re.search(r"B - A = (\S+) \+/- (\S+) us", report).groups())
    assert margin == pytest.approx(float(re.search(r"\+/- (\S+)", judged)[1]), rel=0.001, abs=0.001)
    assert difference == pytest.approx(sum(float(b) - float(a) for a, b in runs) / 4, abs=0.001)

    rows = parse_log(console.command("bench -rk -n 2 ab fork.copy_on_write 0 1 forks100k"), "console")
    assert [row.x for row in rows if row.metric == "time"] == [0, 1, 1, 0]
    copied = [row.x for row in rows if row.metric == "fork.pages_copied" and row.value >= 25]
    assert copied == [0, 0]

    assert "no knob called 'memory.free'" in console.command("bench ab memory.free 0 1 getpid")
    assert "'x' is invalid" in console.command("bench ab fork.copy_on_write 0 x getpid")
    assert "failed: setting fork.copy_on_write to 2" in console.command("bench ab fork.copy_on_write 0 2 csw")

    # The watcher speaks once the knob has changed, so that Control-C comes in the middle of a run.
    console.command("(until kstat -k | grep -q 'copy_on_write  *0'; do :; done; echo 'now' set) &")
    console.send("bench -t 10000 ab fork.copy_on_write 0 1 csw\r")
    console.expect("now set")
    console.send("\x03")
    console.prompt()
    console.command("wait")
    assert console.command("kstat -k") == knobs
    assert console.command("ls /tmp") == "" and "bench" not in console.command("ps")


@pytest.mark.full
def test_two_whole_runs_give_identical_csv(metrix, tmp_path):
    _, rows = saved(metrix, tmp_path / "first.csv")
    saved(metrix, tmp_path / "second.csv")
    assert (tmp_path / "first.csv").read_bytes() == (tmp_path / "second.csv").read_bytes()
    assert not [row for row in rows if "skipped" in row["remark"] or "fit the disk" in row["remark"]]


def test_a_knob_that_the_kernel_ignores_is_named(metrix, tmp_path):
    options = "--emu", "qemu", "--opt", "ide.dam=0"
    done = metrix("bench", *options, "--output", tmp_path / "a.csv", "getpid")
    assert done.returncode == 125 and b"ide.dam=0 ignored" in done.stderr and not list(tmp_path.iterdir())
    assert b"ide.dam=0 ignored: there is no such knob" in metrix("run", *options, "--", "true").stderr
