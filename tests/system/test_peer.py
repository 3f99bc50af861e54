"""`make bench PEER=linux`."""

import re
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

from metrixlib import host
from metrixlib.host import MetrixError
from metrixlib.measuring.results import Result, Run
from metrixlib.peer import comparison, debian, kernels


@pytest.mark.parametrize("words, complaint", [
    (["--peer", "minix"], "invalid choice: 'minix'"),
    (["--peer", "linux", "--emu", "bochs"], "Bochs does not go with a peer"),
    (["--peer", "linux", "--mem", "4"], "--mem does not go with a peer"),
])
def test_a_bad_request_is_refused(metrix, words, complaint):
    done = metrix("bench", *words)
    assert done.returncode != 0 and complaint in done.stderr.decode()


@pytest.fixture
def apt_source(tmp_path, monkeypatch):
    """A folder, not yet made, that is apt's only source."""
    if not shutil.which("apt-get"):
        pytest.skip("needs apt")
    (tmp_path / "sources.list").write_text(f"deb [trusted=yes] file:{tmp_path}/source ./\n")
    (tmp_path / "apt.conf").write_text(f'Dir::Etc "{tmp_path}";\n')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setattr(debian, "FOLDER", tmp_path / "peer")
    return tmp_path / "source"


def test_an_unreachable_source_says_so_and_leaves_nothing(apt_source):
    with pytest.raises(MetrixError, match="(?s)is this host offline.*packages/ yourself"):
        debian.fetch()
    assert [path.name for path in debian.FOLDER.rglob("*")] == ["packages"]


def test_a_release_without_the_kernel_says_so(apt_source):
    apt_source.mkdir()
    (apt_source / "Packages").write_text("Package: busybox-static\nVersion: 1\nArchitecture: i386\n")
    with pytest.raises(MetrixError, match="have no linux-image-686; Debian 12"):
        debian.fetch()


def test_only_rows_that_both_kernels_counted_are_in_the_mean():
    def side(run, **counts):
        return [Result(run, "group", row, metric="instructions", value=Decimal(count))
                for row, count in counts.items()]

    metrix, linux = Run("bench", "0"), Run("bench", machine="Linux 6.1")
    ours = [*side(metrix, nop1000=1000, fast=100, slow=2000, cold=5),
            Result(metrix, "group", "cold", metric="disk.reads", value=Decimal(1)),
            Result(metrix, "group", "absent", remark="skipped: needs lab 3")]
    report = comparison.report(ours, side(linux, nop1000=1000, fast=800, slow=1000, cold=9000, absent=7))
    assert [re.findall(r"[^|` ]+", line) for line in report.splitlines() if line.startswith("| `")] == [
        ["fast", "100", "800", "8.00"], ["slow", "2,000", "1,000", "0.50"], ["cold", "5", "9,000", "-"],
        ["absent", "-", "7", "-"]]
    assert "`cold`: uses the disk" in report and "`absent`: Metrix: skipped: needs lab 3" in report
    assert report.endswith("on 1 of 2 rows. The geometric mean of the ratios is 2.00.")


@pytest.mark.full
def test_every_row_runs_on_both_kernels():
    try:
        debian.fetch()
    except MetrixError as error:
        pytest.skip(str(error))
    done = subprocess.run(["make", "-s", "bench", "PEER=linux"], cwd=host.TOP, capture_output=True, text=True,
                          env=host.environment_without_make())
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^\| `(\S+)` .*\d\.\d\d \|$", done.stdout, re.MULTILINE) == comparison.ROWS


@pytest.mark.parametrize("options", [[], ["cpu.hide_tsc=1"]], ids=["tsc", "no-tsc"])
def test_the_clock_is_right_at_the_very_moment_of_a_tick(run, guest_program, options):
    """A loop of 20 ms that starts at a tick ends at one. A wrong reading there would halve its time."""
    program = guest_program(Path(__file__).with_name("tick_edge.c"))
    result = run("/edge", put={"/edge": program}, opt=options, emu="qemu", extra=kernels.COUNTING)
    assert int(result.stdout) <= 10
