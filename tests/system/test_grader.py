"""The grader's machinery, on made-up labs and on a kernel that can be told to crash."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from made_up_labs import LEAKS, grade, knob, shell, write_lab
from metrixlib import host
from metrixlib.grading import grader, rubric
from metrixlib.instructor import workshop
from metrixlib.measuring import results

SABOTAGE = r'''
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/vm/heap.h"

static void act(void);
KNOB_WITH_HOOK(how, "debug.sabotage", 0, 0, 9, "misbehave", act);

static __attribute__((noinline)) void spin_for_ever(void)
{
    for (;;)
        __asm__ volatile("");
}

static void act(void)
{
    static const char no_table[6];
    static void *once;
    static bool damaged;

    if (how == 1)
        __asm__ volatile("lidt %0; int3" : : "m"(no_table));
    if (how == 2)
        spin_for_ever();
    if (how == 3)
        __asm__ volatile("cli; hlt");
    if (how == 4)
        heap_alloc(16);
    if (how == 5 && !once)
        once = heap_alloc(16);
    if (how == 6)
        damaged = true;
    if (how == 7 && damaged)
        panic("found damage");
}
'''


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    top = workshop.copy_tree(tmp_path_factory.mktemp("tree"), ["STAGE=1"])
    (top / "kern/core/sabotage.c").write_text(SABOTAGE)
    return workshop.make_kernel(top, ["STAGE=1"])


@pytest.mark.parametrize("test, verdict, words", [
    (knob("it", 2, "debug.panic"), "panic", r"panic: (.|\n)*demonstrate_panic\S* at kern/\S+\.c:\d"),
    (knob("it", 1), "triple fault", "the processor shut down"),
    (knob("it", 2), "hang", r"0.3 s of the guest's time\n.*spin_for_ever loops, at kern/\S+\.c:\d"),
    pytest.param(knob("it", 3), "hang", "the kernel: act", marks=pytest.mark.full),
    pytest.param(shell("it", "sleep 100", seconds=1), "hang", "is asleep", marks=pytest.mark.full),
    pytest.param({"name": "it", "check": "impostor"}, "wrong", "runs to its end", marks=pytest.mark.full),
    pytest.param({"name": "it", "check": "dirty"}, "wrong", "fsck -n on the host", marks=pytest.mark.full),
], ids=["panic", "triple-fault", "spin", "halted", "asleep", "prints-ok", "dirty-volume"])
def test_a_failure_is_named_and_costs_no_other_test(kernel, tmp_path, test, verdict, words):
    tests = [test, shell("dependent", "true", needs=["it"]), shell("next", "true")]
    graded = grade(write_lab(tmp_path, tests), kernel)
    assert [outcome.verdict for outcome in graded.outcomes] == [verdict, "not run", "ok"], graded.text()
    assert re.search(words, graded.text()) and graded.text().endswith("Score: 90/100\n")
    assert "rule:     the rule of it" in graded.text()
    assert "repeat:   make grade LAB=1 SEED=1 TEST=it" in graded.text()


@pytest.mark.full
def test_a_loop_is_given_up_on_early_and_a_busy_kernel_is_not(kernel, tmp_path):
    busy = shell("busy", "cat /dev/zero >/dev/null & sleep 2; kill $!", seconds=4)
    loops = [knob(name, 2) | {"seconds": 12} for name in ("first", "second")]
    first, second, last = grade(write_lab(tmp_path, [*loops, busy]), kernel).outcomes
    assert [each.verdict for each in (first, second, last)] == ["hang", "hang", "ok"]
    assert re.search(r"within 1.2 s of running\n.*spin_for_ever loops", first.detail)
    assert re.search(r"where it has looped before\n.*spin_for_ever loops", second.detail)


@pytest.mark.full
def test_a_machine_that_the_small_loader_does_not_suit_is_whole(kernel, tmp_path):
    checks = '''
def large(trial):
    trial.start(megabytes=128)
    trial.between("free megabytes", trial.counter("memory.free") // 256, 110, 128)

def wordy(trial):
    trial.start(options=["fork.copy_on_write=0"] * 25)
    trial.expect("the knob", trial.counter("fork.copy_on_write"), 0)
'''
    write_lab(tmp_path, [{"name": name, "check": name} for name in ("large", "wordy")], checks)
    assert (graded := grade(tmp_path, kernel)).flawless, graded.text()


@pytest.mark.full
def test_tests_do_not_harm_each_other(kernel, tmp_path):
    graded = grade(write_lab(tmp_path, [
        knob("turn", 0, "fork.copy_on_write"), knob("allocate-once", 5),
        shell("turned-back", "kstat fork.copy_on_write | grep -q ' 1'"),
        {"name": "cut", "check": "power_cut"}],
        deductions=[LEAKS]), kernel)
    assert graded.flawless, graded.text()


def test_damage_that_only_a_later_test_shows_costs_points(kernel, tmp_path):
    graded = grade(write_lab(tmp_path, [knob("damage", 6), knob("victim", 7), shell("next", "true")]), kernel)
    assert [outcome.verdict for outcome in graded.outcomes] == ["ok", "panic", "ok"], graded.text()
    assert re.search(r"after: +damage\. It passes on a new machine(.|\n)*found damage", graded.text())
    assert "TEST=damage,victim\n" in graded.text()


@pytest.mark.full
def test_score_and_partial_results(kernel, tmp_path):
    write_lab(tmp_path, [{"name": "half", "check": "half"}, knob("leaky", 4)],
              deductions=[LEAKS, shell("old", "false", points=3, rule="as before")])
    private = write_lab(tmp_path / rubric.PRIVATE, [shell("secret", "true")])
    seen = []

    def progress(graded):
        graded.write(tmp_path / "results.json")
        seen.append(json.loads((tmp_path / "results.json").read_text()))

    grade(private.parents[1], kernel, progress=progress)
    assert [(test["name"], test["score"], test["max_score"]) for test in seen[-1]["tests"]] == [
        ("half", 2.5, 5), ("leaky", 95, 95), ("old", -3, 0), ("secret", 100, 100), ("leaks", -7, 0)]
    assert [each["score"] for each in seen] == [0, 1.2, 48.8, 47.2, 97.2, 93.8]
    assert [each["extra_data"]["complete"] for each in seen] == [False] * 5 + [True]
    assert "heap.objects" in seen[-1]["tests"][-1]["output"]


@pytest.mark.full
def test_a_seed_repeats_to_the_tick(kernel, tmp_path):
    write_lab(tmp_path, [shell("work", "cksum /bin/* >sums; sync")])
    first, other = (grade(tmp_path, kernel, seed).outcomes[0].detail for seed in (1, 2))
    assert grade(tmp_path, kernel, 1).outcomes[0].detail == first != other


@pytest.mark.full
def test_a_kernel_that_does_not_boot_scores_0_and_runs_no_more_tests(tmp_path):
    top = workshop.copy_tree(tmp_path, ["STAGE=1"])
    main = top / "kern/main.c"
    main.write_text(main.read_text().replace("ide_init();", 'panic("no disks today");'))
    graded = grade(write_lab(top / "lab", [shell("one", "true"), shell("two", "true")]),
                   workshop.make_kernel(top, ["STAGE=1"]))
    assert [outcome.verdict for outcome in graded.outcomes] == ["panic", "not run"]
    assert "no disks today" in graded.text() and graded.score == 0


@pytest.mark.full
def test_a_saved_measurement_is_repeated(run, tmp_path):
    measured = results.parse_log(run("measure -r 1 warm", emu="bochs", stage=1).stdout, "the run")
    grader.build_tools(loaded := rubric.load(1))
    saved = tmp_path / "labs/01-symlinks/measurement.csv"

    def verdict():
        kernel = workshop.built_here(["STAGE=1"])
        return grader.grade(loaded, kernel, tmp_path, 1, ["measurement"]).outcomes[0]

    for tenths, expected in ((11, "ok"), (5, "wrong")):
        results.write_csv(saved, [replace(each, value=each.value * tenths / 10) if each.unit == "us" else each
                                  for each in measured])
        assert (outcome := verdict()).verdict == expected and "missing" not in outcome.detail, outcome.detail
    saved.write_bytes(b"\xff not a table")
    assert "the file that `make measure` wrote" in verdict().detail


def make_grade_with_typo(top, folder, *variables):
    workshop.copy_tree(top, ["STAGE=1"])
    for name in ("tools", "labs", "user", "tests/guest"):
        shutil.copytree(host.TOP / name, top / name, dirs_exist_ok=True)
    (top / folder / "typo.c").write_text("int typo = missing_name;\n")
    return subprocess.run(["make", "grade", "LAB=1", "STAGE=1", *variables], cwd=top, capture_output=True,
                          text=True,
                          env=host.environment_without_make())


@pytest.mark.full
def test_without_a_checking_build_the_tests_that_need_it_are_not_graded(tmp_path):
    done = make_grade_with_typo(tmp_path, "kern/observe/check", "TEST=create,failures")
    assert re.search(r"^ok +5/5 +create\nNOT GRADED +0/5 +failures$", done.stdout, re.MULTILINE), done.stdout
    assert re.search(r"`make CHECK=1 kernel` fails:(.|\n)*typo.c.*missing_name", done.stdout)
    assert "these were not graded: failures\n" in done.stdout


@pytest.mark.full
def test_a_build_error_scores_0(tmp_path):
    done = make_grade_with_typo(tmp_path, "kern/fs")
    assert re.search(r"Build error:\n(.|\n)*typo.c.*missing_name", done.stdout), done.stderr
    assert done.stdout.endswith("Score: 0/100\n")
    assert json.loads((tmp_path / "build/grade/lab-1.json").read_text())["score"] == 0


@pytest.mark.parametrize("arguments, words", [
    ([], "which lab"), (["--lab", 99], "there is no lab 99"),
    (["--lab", 1, "--test", "x"], "no test called 'x'"),
    (["--lab", 1, "--test", "create", "--kernel", os.devnull], "is not a kernel")])
def test_bad_arguments(metrix, arguments, words):
    done = metrix("grade", *arguments)
    said = (done.stdout + done.stderr).decode()
    assert done.returncode != 0 and words in said and "Traceback" not in said


@pytest.mark.parametrize("tests, more, words", [
    ([shell("a", "", need=[])], {}, "unknown field 'need'"),
    ([shell("a", "", needs=["b"]), shell("b", "")], {}, "needs only tests above it"),
    ([shell("a", ""), shell("a", "")], {}, "a new name"),
    ([shell("a", "", points=6), shell("b", "")], {}, "add up to 101"),
    ([{"name": "a", "check": "absent"}], {}, "no function absent"),
    ([shell("a", "", timed=True, checking=True)], {}, "timed does not run on the checking build"),
    ([{"name": "a"}], {}, "one of case, check and suite"),
    ([shell("a", "")], {"format": 2}, "has format 2"),
])
def test_a_bad_rubric_is_refused(tmp_path, tests, more, words):
    with pytest.raises(host.MetrixError, match=words):
        rubric.read_rubric(1, write_lab(tmp_path, tests, **more))
