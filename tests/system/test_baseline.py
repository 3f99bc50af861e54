"""No operation costs more instructions under Bochs than baseline.json allows."""

import warnings

import pytest

from metrixlib import host
from metrixlib.host import MetrixError
from metrixlib.measuring import baseline
from metrixlib.measuring.baseline import Counts


def test_no_count_has_grown(system):
    recorded, now = baseline.load(), baseline.measure(system())
    if complaint := recorded.complaint(now):
        pytest.fail(complaint, pytrace=False)
    for line in recorded.moved(now, -1):
        warnings.warn(f"{line}; `{baseline.RENEW}` keeps the gain")


def test_a_kernel_without_its_name_cache_is_caught(system):
    slowed = baseline.measure(system(), ["syscall", "namei6"], ["namecache.enabled=0"])
    row, advice = baseline.load().complaint(slowed).splitlines()
    assert row.startswith("namei6: ") and f"{slowed.instructions['namei6']:,} now" in row
    assert "`make baseline`" in advice


@pytest.mark.parametrize("compiler, allowed", [("gcc 12", 2100), ("gcc 14", 2500)])
def test_the_limit_is_wider_for_another_compiler(compiler, allowed):
    recorded = Counts("gcc 12", {"csw": 2000})
    assert recorded.complaint(Counts(compiler, {"csw": allowed})) == ""
    assert recorded.complaint(Counts(compiler, {"csw": 1})) == ""
    complaint = recorded.complaint(Counts(compiler, {"csw": allowed + 1}))
    assert complaint.startswith(f"csw: 2,000 instructions in the baseline, {allowed + 1:,} now")
    assert ("this kernel by gcc 14" in complaint) == (compiler == "gcc 14")


def test_a_new_row_needs_a_baseline():
    assert "csw: not in the baseline" in Counts("gcc 12", {}).complaint(Counts("gcc 12", {"csw": 1}))


def test_the_compiler_is_known_or_nothing_is_compared(system):
    system()
    major = host.run_program("gcc", "-dumpversion").decode().split(".")[0].strip()
    assert baseline.compiler_of((host.BUILD / "user/bin/bench").read_bytes()) == f"gcc {major}"
    with pytest.raises(MetrixError, match="which gcc"):
        baseline.compiler_of((host.BUILD / "root/bin/bench").read_bytes())


@pytest.mark.parametrize("text", [
    "<<<<<<< HEAD", "[]", "{}", '{"compiler": "gcc 12", "instructions": {"a": 0}}',
    '{"compiler": "gcc 12", "instructions": {"a": "1"}}',
    '{"compiler": "an unknown compiler", "instructions": {}}'])
def test_a_damaged_file_names_the_remedy(tmp_path, text):
    (tmp_path / "baseline.json").write_text(text)
    with pytest.raises(MetrixError, match="`make baseline` writes it afresh"):
        baseline.load(tmp_path / "baseline.json")
