"""The real network drivers against strict fake cards; and broken drivers, to show that the fakes notice.

Lab 6's wrong solutions do the same for drivers/net/pro100_frames.c.
"""

import functools
import json
import subprocess

import pytest

from metrixlib.host import TOP

LAB = TOP / "labs/06-pro100"
FAKES = {"pro100": sorted(LAB.glob("fake/*.c")),
         "ne2000": [LAB / "fake/machine.c", LAB / "fake/stack.c", *TOP.glob("tests/host/ne2000/*.c")]}
RUBRIC = json.loads((LAB / "rubric.json").read_text())
SCENARIOS = {
    "pro100": [scenario for test in RUBRIC["tests"] + RUBRIC["deductions"] if test["check"] == "fake"
               for scenario in test.get("with", {}).get("scenarios", [test["name"]])] + ["wake-on-lan"],
    "ne2000": ["traffic", "dead-line", "wrong-line", "errors", "overflow", "junk-headers", "watchdog"]}

# The file, its text, what replaces that, the scenario, and part of the rule that must be named.
MISTAKES = [
    ("pro100_chip.c", "RESET_US 20", "RESET_US 5", "send", "20 us after a reset"),
    ("pro100_chip.c", "HALF_CLOCK_US 4", "HALF_CLOCK_US 1", "send", "EEPROM gets 4 us"),
    ("pro100_chip.c", "WIDEST_ADDRESS 8", "WIDEST_ADDRESS 6", "large-eeprom", "own address"),
    ("pro100_chip.c", "MDI_POLLS 200", "MDI_POLLS 0", "send", "MDI is ready"),
    ("pro100_chip.c", "PHY_ADDRESSES 32", "PHY_ADDRESSES 2", "large-eeprom", "MII mode"),
    ("pro100_chip.c", "if (!pro100_await_acceptance(chip))", "if (0)", "send", "reads 0 before"),
    ("pro100.c", "chip, COMMAND_RU_BASE", "chip, COMMAND_CU_BASE", "send", "within one page"),
    ("pro100.c", "COMMAND_RU_BASE", "COMMAND_RU_BASE | COMMAND_CU_BASE", "send", "separate writes"),
    ("pro100.c", "0x32", "0x30", "send", "fixed bits"),
    ("pro100.c", "pro100_run(chip, chip->setup, BLOCK_SET_ADDRESS)", "true", "send", "and address come"),
    ("pro100.c", "(chip->may_lock_up)", "(0)", "lock-up", "multicast set-up"),
    ("pro100.c", " | DUPLEX_NO_WAKE_ON_LAN", "", "wake-on-lan", "ignores wake-on-LAN"),
    ("card.c", "card->interrupts_needed = INTERRUPTS_TO_REGAIN_TRUST;", "", "wrong-line", "delivered soon"),
    ("ne2000.h", "END_RING_PAGE 0x80", "END_RING_PAGE 0xc0", "traffic", "only 16 KB"),
    ("ne2000.h", "if (chip->is_isa)", "if (0)", "traffic", "1 us between"),
    ("ne2000.c", "hardware_delay(STOPPING_US)", "hardware_delay(1000)", "overflow", "1.6 ms"),
    ("ne2000.c", "if (causes & NE_OVERFLOW)", "ne_write(chip, NE_CAUSES, NE_OVERFLOW); if (0)", "overflow",
     "whenever its ring has room"),
    ("ne2000.c", "if (must_send_again)", "if (0)", "overflow", "accepts is sent"),
    ("ne2000.c", "if (chip->is_sending || ", "if (", "traffic", "left alone until"),
    ("ne2000.c", "NE_SEND_LENGTH, length", "NE_SEND_LENGTH, length - 4", "dead-line", "expected: "),
    ("ne2000.c", "await_cause(chip, NE_REMOTE_DONE)", "true", "traffic", "remote DMA is done"),
    ("ne2000.c", "if (length % 2)", "if (0)", "traffic", "remote DMA"),
    ("ne2000.c", "i < 3", "i < 1", "errors", "counters are read"),
]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """With a `folder`, the files under its drivers/net/ take the place of the real ones."""
    def compile_all(sources, *options):
        output = tmp_path_factory.mktemp("objects")
        subprocess.run(["gcc", "-c", "-g", "-O1", "-DSOLVED_PRO100", "-DOUTSIDE_KERNEL",
                        "-I", TOP / "tests/fakes", *options, "-I", TOP, *sources], cwd=output, check=True)
        return list(output.iterdir())

    @functools.cache
    def fake(card):
        return compile_all([*FAKES[card], TOP / "tests/fakes/kstat.c"], "-Wall", "-Wextra", "-Werror")

    @functools.cache
    def build(card, folder=TOP):
        sources = [folder / "drivers/net/card.c", *folder.glob(f"drivers/net/{card}*.c")]
        checks = {"pro100": ["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"],
                  "ne2000": ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]}[card]
        program = tmp_path_factory.mktemp("program") / card
        subprocess.run(["gcc", *compile_all(sources, "-I", folder, *checks), *fake(card),
                        *(checks if card == "ne2000" else []), "-o", program], check=True)
        return program
    return build


def run(program, scenario, seed):
    done = subprocess.run([program, scenario, str(seed)], capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(n, marks=pytest.mark.full) for n in range(3, 9))])
@pytest.mark.parametrize("card", SCENARIOS)
def test_driver_keeps_the_rules(build, card, seed):
    for scenario in SCENARIOS[card]:
        said = run(build(card), scenario, seed)
        assert said.startswith(f"passed {scenario} {seed}\n"), f"{scenario}:\n{said}"


@pytest.mark.full
@pytest.mark.parametrize("name, old, new, scenario, rule", MISTAKES, ids=[f"{f[0]}-{f[1]}" for f in MISTAKES])
def test_fake_names_the_broken_rule(build, tmp_path, name, old, new, scenario, rule):
    (folder := tmp_path / "drivers/net").mkdir(parents=True)
    for file in TOP.glob("drivers/net/*"):
        text = file.read_text()
        assert file.name != name or old in text
        (folder / file.name).write_text(text.replace(old, new) if file.name == name else text)
    said = run(build("pro100" if name.startswith("pro100") else "ne2000", tmp_path), scenario, 1)
    assert said.startswith("expected: ") and rule in said.splitlines()[0], said


def test_confined_program_can_only_compute_and_print(tmp_path):
    (tmp_path / "probe.c").write_text(r"""
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
            printf("%d %d %d", open("probe.c", O_RDONLY) >= 0, creat("made", 0600) >= 0, kill(0, 0) == 0);
        }""")
    subprocess.run(["gcc", "-static", "probe.c", "-o", "probe"], cwd=tmp_path, check=True)
    subprocess.run(["gcc", LAB / "confine.c", "-o", "confine"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["./confine", "./probe"], cwd=tmp_path) == b"0 0 0"
    assert subprocess.check_output(["./probe"], cwd=tmp_path) == b"1 1 1"
