"""`make mutants`, on lab 2, which has mutants that are set aside as equivalent."""

import signal
import subprocess

import pytest

from metrixlib import host
from metrixlib.instructor import mutation

SEED = 77


@pytest.mark.full
def test_a_run_goes_on_after_an_interruption_and_lists_the_survivors(metrix):
    (host.BUILD / f"mutants/lab-2-seed-{SEED}.json").unlink(missing_ok=True)
    mutants, reasons = mutation.mutants(2), mutation.set_aside(2)
    equivalent = next(each for each in mutants if each.text in reasons)
    faults = [each.name for each in mutants if each.kind == "statement dropped"][:2]
    arguments = ["mutants", "--lab=2", f"--seed={SEED}", "--jobs=1",
                 f"--only={','.join([equivalent.name, *faults])}"]
    with subprocess.Popen([host.TOP / "tools/metrix", *arguments], stderr=subprocess.PIPE,
                          text=True) as first:
        assert any("the reference: scores 100" in line for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "Traceback" not in first.stderr.read()
    done = metrix(*arguments)
    assert done.returncode == 0 and b"[3/3, " in done.stderr and b"the reference" not in done.stderr
    assert done.stdout.decode() == (
        f"{equivalent.name} {equivalent.text}\n    {reasons[equivalent.text]}\n"
        "Lab 2: of 3 mutants, 2 lose points, 1 are set aside as equivalent, and 0 survive.\n")


@pytest.mark.parametrize("arguments, words", [
    (["--lab=0"], "has no mutants"), (["--lab=3", "--only=x"], "no mutant called x"),
    (["--lab=3", "--count=0"], "'0'")])
def test_bad_arguments(metrix, arguments, words):
    done = metrix("mutants", *arguments)
    assert done.returncode != 0 and words in done.stderr.decode() and b"Traceback" not in done.stderr
