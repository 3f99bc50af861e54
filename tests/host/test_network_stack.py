"""The real network stack on the host, under sanitizers, over a bad cable: see network/machine.h."""

import platform
import re
import subprocess

import pytest

from metrixlib.host import TOP

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a host that runs i386 programs")

PAGES = 8192
MB = 1 << 20
SEEDS = pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 12))])


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    program = tmp_path_factory.mktemp("network") / "scenarios"
    patterns = ["kern/net/**/*.c", "kern/core/timer.c", "kern/vm/pressure.c",
                "tests/fakes/kstat.c", "tests/host/network/*.c"]
    sources = [path for pattern in patterns for path in TOP.glob(pattern) if path.name != "socketcall.c"]
    subprocess.run(["gcc", "-m32", "-g", "-O1", "-no-pie", "-fsanitize=address,undefined", "-Wall", "-Wextra",
                    "-Werror", "-fno-sanitize-recover=all", "-ffreestanding", "-I", TOP / "tests/fakes",
                    "-I", TOP, "-DWITHOUT_OBSERVE", "-DWITHOUT_COMPAT", *sources, "-o", program,
                    "-ffunction-sections", "-Wl,--gc-sections"],  # so unused functions need no stand-ins
                   check=True)

    def scenario(*arguments):
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return {name: int(value) for name, value in re.findall(r"([\w.]+)=(\d+)", done.stdout)}
    return scenario


@pytest.fixture
def transfer(scenario):
    """Both ends of each stream send `size` bytes, and check every byte that they get."""
    def transfer(seed, size, rounds=1, streams=1, loss=0, reordering=0, duplication=0, naps=0, failures=0,
                 loopback=0, exhaustion=0):
        figures = scenario("transfer", seed, rounds, streams, size, loss, reordering, duplication, naps,
                           failures, loopback, exhaustion)
        assert figures["tcp.bytes_in"] == 2 * rounds * streams * size
        return figures
    return transfer


def test_a_good_cable_is_kept_full_and_nothing_is_sent_twice(transfer):
    figures = transfer(1, 6 * MB)
    assert figures["tcp.retransmissions"] == 0
    assert figures["milliseconds"] < 1300  # of the virtual clock; 12 MB take 1050 on this cable


@SEEDS
def test_five_percent_lost(transfer, seed):
    figures = transfer(seed, 2 * MB, loss=5)
    assert figures["tcp.fast_retransmits"] > 20 and figures["tcp.out_of_order"] > 100


@SEEDS
def test_reordered_and_duplicated(transfer, seed):
    figures = transfer(seed, 2 * MB, reordering=20, duplication=10)
    assert figures["tcp.out_of_order"] > 100 and figures["tcp.duplicates"] > 100


@SEEDS
def test_everything_at_once_with_slow_readers_and_failing_memory(transfer, seed):
    figures = transfer(seed, MB // 4, streams=10, loss=5, reordering=10, duplication=5, naps=30, failures=2)
    assert figures["net.pages_refused"] > 0 and figures["tcp.window_probes"] > 0


@pytest.mark.parametrize("loopback", [0, 1])
def test_a_hundred_at_once_stay_within_the_share_of_memory(transfer, loopback):
    figures = transfer(1, MB // 8, streams=100, naps=5, loopback=loopback)
    assert PAGES * 12 // 100 <= figures["most_pages"] <= PAGES * 12 // 100 + 4 * 200 + 16


@SEEDS
@pytest.mark.parametrize("loopback", [0, 1])
def test_streams_keep_moving_when_programs_have_taken_all_memory(transfer, seed, loopback):
    figures = transfer(seed, MB // 4, streams=10, loss=2, reordering=5, naps=30, loopback=loopback,
                       exhaustion=1)
    assert figures["memory.waits"] > 0


def test_ten_thousand_in_a_row(transfer):
    assert transfer(1, 100, rounds=10_000, loss=1)["tcp.connections"] >= 20_000


@pytest.mark.parametrize("name", ["closing", "resetting", "connecting", "window", "fragments", "slower-path",
                                  "lost-syn", "loss-after-probes", "window-taken-back"])
def test_scenario(scenario, name):
    assert "most_pages" in scenario(name, 1)


@SEEDS
def test_a_million_malformed_frames(scenario, seed):
    figures = scenario("fuzz", seed, 1_000_000)
    assert all(figures[f"{layer}.malformed"] > 100 for layer in ("arp", "ip", "icmp", "udp", "tcp"))
    assert figures["ip.reassembled"] > 100 and figures["tcp.duplicates"] > 10_000
    assert figures["most_pages"] < PAGES // 4
