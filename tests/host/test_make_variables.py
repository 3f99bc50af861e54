"""Every target of make against every variable: it has an effect, or is refused. So it is with options."""

import re
import subprocess

import pytest

from metrixlib.host import TOP, environment_without_make

VALUES = {"ALONE": "1", "ASSIGN": "5", "AT": "namei", "CHECK": "1", "CMD": "true", "COUNT": "3",
          "DEVICE": "stick", "DIR": "out", "EMU": "qemu", "ENTRY": "bench", "FILE": "a.zip", "GUI": "1",
          "HANDOUT": "out", "OPT": "0", "SERVE": "1",
          "LAB": "1", "NIC": "ne2000", "PARTS": "boot", "PEER": "linux", "PROFILE": "1", "PROGRAM": "cat",
          "PUT": "ls", "SEED": "7", "STAGE": "1", "SYSLINUX": "1", "TEST": "create", "TESTS": "getpid",
          "UNSOLVED": "6", "V": "1", "WITHOUT": "net"}
MAKEFILES = "".join(path.read_text() for pattern in ("Makefile", "mk/*.mk", "labs/*/build.mk")
                    for path in sorted(TOP.glob(pattern)))
TARGETS = re.findall(r"^([\w-]+):.* ## ", MAKEFILES, re.MULTILINE)  # those that `make help` lists


def make(*arguments, top=TOP, **environment):
    return subprocess.run(["make", *arguments], cwd=top, env=environment_without_make() | environment,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)


def ask(expression):
    """Reads the table alone, which is quick."""
    return make("-f", "mk/variables.mk", "--eval", f"answer: ; @echo {expression}", "answer").stdout.split()


@pytest.fixture(scope="module")
def takers():
    return {name: ask(f"$(call takers,{name})") for name in VALUES}


def test_the_table_has_every_target_and_this_file_every_variable():
    assert set(ask("$(TARGETS)")) >= set(TARGETS) and set(ask("$(VARIABLES)")) <= set(VALUES)


@pytest.mark.parametrize("target", TARGETS)
def test_a_variable_that_the_target_does_not_take_is_refused(target, takers):
    for name, value in VALUES.items():
        if takers[name] and target not in takers[name]:
            done = make("-n", target, f"{name}={value}")
            assert done.returncode == 2 and not done.stdout
            assert f"`make {target}` does not take {name}. These do: {' '.join(takers[name])}." in done.stderr


@pytest.mark.parametrize("target", [
    pytest.param(target, marks=[] if target == "debug" else [pytest.mark.full]) for target in TARGETS])
def test_a_variable_that_the_target_takes_changes_what_it_does(target, takers):
    def plan(*variables):
        done = make("-nB", target, *(["DEVICE=another"] if target == "usb" else []), *variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    usual = plan()
    for name, value in VALUES.items():
        # The next test has the two that reach a second make through the environment.
        if target in takers[name] and name != "V" and not (name == "WITHOUT" and "metrix.elf" not in usual):
            changed = plan(f"{name}={value}")
            assert changed != usual or re.search(rf"\$\{{?{name}\b", changed), name


@pytest.fixture
def tree(tmp_path):
    """The real makefiles, and a tools/metrix that prints what it is given."""
    for name in ("Makefile", "mk"):
        subprocess.run(["cp", "-r", TOP / name, tmp_path], check=True)
    (tmp_path / "tools").mkdir()
    (tmp_path / "kern/net").mkdir(parents=True)
    (tmp_path / "tools/packages.sh").touch()
    (tmp_path / "tools/metrix").write_text(
        "import os, sys; print(*sys.argv[1:], *(name for name in ('V', 'WITHOUT') if os.environ.get(name)))")
    return tmp_path


def test_each_of_several_goals_gets_only_what_it_takes(tree):
    done = make("-j1", "clean", "debug", "grade", "LAB=1", "CHECK=1", "WITHOUT=net", "V=1", top=tree)
    assert done.stdout.splitlines() == ["debug --check --lab 1 V WITHOUT", "grade --lab 1"]
    assert "CHECK is for the other goals: `make grade` does not take it" in done.stderr


def test_another_programs_variable_is_named_and_set_aside(tree):
    done = make("grade", "LAB=1", top=tree, PROFILE="dev", WITHOUT="docs")
    assert (done.returncode, done.stdout) == (0, "grade --lab 1\n")
    assert "ignoring the environment's PROFILE" in done.stderr


@pytest.mark.parametrize("line, complaint", [
    ("build/metrix.elf CHECK=1", "does not take CHECK"),
    ("build/metrix.elf OPT=0", "does not take OPT"),
    ("kernel OPT=1", 'OPT is "1", but must be 0 or not given'),
    ("kernel OPT=0 PROFILE=1", "does not go with PROFILE"),
    ("build/stage-1/metrix.elf STAGE=2", "does not take STAGE"),
    ("usb DEVICE=stick PUT=ls ENTRY=bench", "does not take ENTRY with PUT"),
    ("kernel WITHOUT=nett", "no such folder"),
])
def test_other_ways_to_be_ignored_are_refused(tree, line, complaint):
    done = make("-n", *line.split(), top=tree)
    assert done.returncode == 2 and complaint in done.stderr


def test_v_shows_the_commands_of_a_make_that_our_tools_start(tree):
    (tree / "user/bin").mkdir(parents=True)
    (tree / "user/bin/hello.sh").touch()
    assert "chmod +x" in make("-s", "build/user/bin/hello", top=tree, V="1", METRIX_LOCK_HELD="1").stderr


def test_clean_keeps_measurements(tree):
    for name in ("measure/lab-1.csv", "bench/bench.csv", "results/results.csv", "user/a.o", "my kern/a"):
        (tree / "build" / name).parent.mkdir(parents=True)
        (tree / "build" / name).touch()
    assert "still in build/measure" in make("clean", top=tree).stdout and (tree / "kern").exists()
    assert sorted(path.name for path in tree.glob("build/*/*")) == ["bench.csv", "lab-1.csv", "results.csv"]


@pytest.mark.parametrize("line, complaint", [
    ("run --usb ehci -- true", "needs --boot usb"),
    ("usb --image a.img --put ls stick", "not allowed with"),
    ("grade --lab 1 --kernel a.elf --unsolved 5", "does not go with --kernel"),
    ("grade --lab 1 --checking-kernel a.elf", "needs --kernel"),
    ("test --full --trust -- --version", "not allowed with"),
])
def test_an_option_that_would_be_ignored_is_refused(metrix, line, complaint):
    done = metrix(*line.split())
    assert done.returncode != 0 and complaint in done.stderr.decode()
