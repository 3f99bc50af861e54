"""The Makefile's rules, tried on a tree that is small enough to build in a moment."""

import os
import shutil
import struct
import subprocess
import time

import pytest

from metrixlib.host import TOP, environment_without_make

SMALL_TREE = {
    "boot/entry.asm": "section .multiboot\n%include 'boot/header.inc'\nglobal start\nstart: ret\n",
    "boot/header.inc": "dd 0x1BADB002, 0, -0x1BADB002\n",
    "boot/kernel.ld": (TOP / "boot/kernel.ld").read_text(),
    "kern/core/name.h": "#define NAME first\n",
    "kern/core/labs.c": '#include "kern/core/name.h"\nvoid NAME(void) {}\n' + "".join(
        f"#ifdef SOLVED_{lab.upper()}\nvoid lab_{lab}(void) {{}}\n#endif\n"
        for lab in ("symlinks", "namecache", "vfork", "rusage")),
    "user/lib/start.c": "int main(void); void _start(void) { main(); }\n",
    "user/bin/true.c": "int main(void) { return 0; }\n",
}


class Project:
    def __init__(self, top):
        self.top = top
        shutil.copytree(TOP / "mk", top / "mk")
        shutil.copy(TOP / "Makefile", top)
        for path, text in SMALL_TREE.items():
            self.write(path, text)

    def write(self, path, text):
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).write_text(text)

    def date(self, pattern, seconds):
        for path in self.top.glob(pattern):
            os.utime(path, (seconds, seconds))

    def make(self, *arguments, fails=False, **variables):
        done = subprocess.run(["make", *arguments], cwd=self.top, env=environment_without_make() | variables,
                              capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        return done

    def functions(self, path="build/metrix.elf"):
        lines = subprocess.check_output(["nm", "-n", self.top / path], text=True).splitlines()
        return {name: int(address, 16) for address, kind, name in map(str.split, lines) if kind in "Tt"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "a project")


def test_each_make_shows_each_of_the_compilers_messages_once(project):
    project.write("kern/core/bad.h", "static int f(void) { int idle; return missing; }\n")
    for name in "abcd":
        project.write(f"kern/core/{name}.c", f'#include "kern/core/bad.h"\nint {name} = own_{name};\n')
    for _ in range(2):
        said = project.make("-k", "-j4", "kernel", fails=True, LC_ALL="C").stderr
        for words in ("'missing' undeclared", "unused variable 'idle'", "In function 'f'",
                      *(f"'own_{name}' undeclared" for name in "abcd")):
            assert said.count(words) == 1, said


def test_a_warning_inside_a_macro_is_shown_for_each_use(project):
    project.write("kern/core/less.h", "#define LESS(a, b) ((a) < (b))\n")
    project.write("kern/core/a.c", '#include "kern/core/less.h"\n' + "".join(
        f"int {name}(int a, unsigned b) {{ return LESS(a, b); }}\n" for name in "fg"))
    assert project.make("kernel").stderr.count("[-Wsign-compare]") == 2


def test_a_build_is_silent_and_a_second_has_nothing_to_do(project):
    done = project.make("kernel", "user")
    assert done.stdout + done.stderr == ""
    project.make("-q", "build/metrix.elf", "build/user/bin/true")


@pytest.mark.parametrize("stage", range(5))
def test_a_stage_solves_the_first_labs(project, stage):
    project.make("kernel", f"STAGE={stage}")
    labs = {name for name in project.functions(f"build/stage-{stage}/metrix.elf") if name.startswith("lab_")}
    assert labs == set(["lab_symlinks", "lab_namecache", "lab_vfork", "lab_rusage"][:stage])


@pytest.mark.parametrize("stage", ["5", "-1", "two", "1 2"])
def test_other_stages_are_refused(project, stage):
    assert "must be 0, 1, 2, 3 or 4" in project.make("kernel", f"STAGE={stage}", fails=True).stderr


def test_headers_flags_and_deleted_sources_cause_a_rebuild(project):
    project.write("drivers/extra/extra.c", "void extra(void) { int unused; }\n")
    assert "warning: unused" in project.make("kernel").stderr
    assert "error: unused" in project.make("kernel", "WERROR=1", fails=True).stderr
    project.make("kernel")
    (project.top / "drivers/extra/extra.c").unlink()
    project.make("kernel")
    assert "extra" not in project.functions()
    project.write("kern/core/name.h", "#define NAME second\n")
    project.make("kernel")
    assert "second" in project.functions()


class TestClocks:
    """Setting the clock back is the same as finding every file dated in the future."""

    LONG_AGO, TOMORROW = 1_000_000_000, time.time() + 86400

    def test_after_the_clock_is_set_back_an_edit_reaches_every_variant(self, project):
        for stage in (0, 1):
            project.make("kernel", "user", f"STAGE={stage}")
        project.date("**/*", self.TOMORROW)
        project.write("kern/core/name.h", "#define NAME second\n")
        project.write("user/bin/true.c", "int main(void) { return }\n")
        for stage in (0, 1):
            assert project.make("kernel", f"STAGE={stage}").stderr == ""
            assert "second" in project.functions(f"build/stage-{stage}/metrix.elf")
        assert "true.c:1" in project.make("user", fails=True).stderr

    def test_after_the_clock_is_set_back_other_flags_cause_a_rebuild(self, project):
        project.write("drivers/extra/extra.c", "void extra(void) {}\n")
        project.make("kernel")
        project.date("build/**/*", self.TOMORROW)
        project.make("kernel", "WITHOUT=extra")
        assert "extra" not in project.functions()

    def test_a_restored_file_of_the_same_size_and_date_is_noticed(self, project):
        project.date("**/*", self.LONG_AGO)
        for name in ("first", "other", "first"):
            project.write("kern/core/name.h", f"#define NAME {name}\n")
            project.date("kern/core/name.h", self.LONG_AGO)
            project.make("clean" if not (project.top / "build").exists() else "kernel", "kernel")
            assert name in project.functions()

    def test_an_edit_in_the_same_tick_as_the_build_is_noticed(self, project):
        project.make("kernel")
        project.write("kern/core/name.h", "#define NAME second\n")
        project.date("**/*", int(time.time()))
        project.make("kernel")
        assert "second" in project.functions()

    def test_sources_from_the_future_are_built_once(self, project):
        project.date("**/*", self.TOMORROW)
        assert project.make("kernel").stderr == ""
        project.make("-q", "build/metrix.elf")

    def test_an_ordinary_edit_in_a_copied_tree_compiles_one_file(self, project, tmp_path):
        project.date("**/*", self.LONG_AGO)
        project.make("kernel")
        project.date("build/**/*", self.LONG_AGO + 60)
        project.top = shutil.copytree(project.top, tmp_path / "copy")
        project.write("kern/core/name.h", "#define NAME second\n")
        project.write("kern/core/name.h~", "an editor's backup")
        project.date("kern/core/name.h~", self.LONG_AGO)
        commands = project.make("kernel", "V=1").stdout
        assert "-c kern/core/labs.c" in commands and "boot/entry.asm -o" not in commands

    def test_results_are_not_taken_for_products(self, project):
        project.make("kernel")
        kept = ["build/measure/lab-1.csv", "build/peer/kernel/vmlinuz"]
        for path in kept:
            project.write(path, "precious")
        project.date("**/*", self.TOMORROW)
        project.make("kernel")
        assert all((project.top / path).exists() for path in kept)


def test_a_broken_multiboot_header_stops_the_build(project):
    project.make("kernel")
    project.write("boot/header.inc", "dd 0x1BADB002, 1, -0x1BADB002\n")
    assert "no valid Multiboot header" in project.make("kernel", fails=True).stderr
    assert not (project.top / "build/metrix.elf").exists()


def test_a_section_beyond_the_kernels_end_stops_the_build(project):
    """The page allocator would hand it out."""
    project.write("kern/core/new.asm", "section .bss\nresb 4\nsection .novel nobits alloc write\nresb 8192\n")
    assert "is misplaced; name its sections" in project.make("kernel", fails=True).stderr


def test_the_kernel_carries_the_names_of_its_functions(project):
    project.make("kernel")
    subprocess.check_call("objcopy -O binary -j .rodata build/metrix.elf table".split(), cwd=project.top)
    expected = b"".join(struct.pack("<I", address) + name.encode() + b"\0"
                        for name, address in project.functions().items())
    assert (project.top / "table").read_bytes() == expected


@pytest.mark.parametrize("name, code", [
    ("cmove", "0x0f,0x44,0xc1"), ("endbr32", "0xf3,0x0f,0x1e,0xfb"), ("nop", "0x0f,0x1f,0x00"),
    ("cmpxchg8b", "0xf0,0x0f,0xc7,0x08"), ("rdtsc", "0x0f,0x31"), ("cr4", "0x0f,0x20,0xe0"),
])
def test_instructions_that_a_486_lacks_stop_the_build(project, name, code):
    source = f'int main(void) {{ __asm__ volatile(".byte {code}"); return 0; }}\n'
    project.write("kern/main.c", source)
    project.write("user/bin/new.c", source)
    for target in ("kernel", "user"):
        message = project.make(target, fails=True).stderr
        assert "main uses" in message and name in message


def test_a_guarded_function_may_read_the_tsc(project):
    project.write("arch/tsc.c", 'void tsc_read(void) { __asm__ volatile(".byte 0x0f,0x31"); }\n')
    project.make("kernel")
    assert "tsc_read" in project.functions()


@pytest.mark.parametrize("goal", ["kernel", "run", "grade"])
def test_a_mistyped_cross_is_named(project, goal):
    [line] = project.make(goal, "CROSS=nonesuch-", fails=True).stderr.splitlines()
    assert 'CROSS is "nonesuch-", but there is no nonesuch-gcc' in line


def test_clang_under_the_name_gcc_is_refused(project, tmp_path):
    if not (clang := shutil.which("clang")):
        pytest.skip("needs clang")
    (tmp_path / "gcc").symlink_to(clang)
    [line] = project.make("kernel", PATH=f"{tmp_path}:{os.environ['PATH']}", fails=True).stderr.splitlines()
    assert "gcc is really clang" in line and "apt-get install gcc" in line


def test_an_old_make_is_named(project):
    assert "4.2 or later is needed" in project.make("kernel", "MAKE_VERSION=3.81", fails=True).stderr


def test_the_environment_does_not_steer_the_build(project, tmp_path):
    project.write("kern/types.c", "#include <stdint.h>\n")
    (tmp_path / "stdint.h").write_text("#error another project's header\n")
    done = project.make("kernel", CC="false", CFLAGS="-m64", CPATH=str(tmp_path),
                        NASMENV="--bad", POSIXLY_CORRECT="1", CCACHE_DIR="/dev/null/x", TMPDIR="/nonesuch")
    assert done.stderr == "" and "lab_rusage" in project.functions()


def test_a_variable_from_the_environment_counts_and_is_named(project):
    [line] = project.make("kernel", STAGE="1").stderr.splitlines()
    assert line.endswith("run: unset STAGE") and (project.top / "build/stage-1/metrix.elf").exists()
    assert "unset PROFILE" in project.make("kernel", PROFILE="dev", fails=True).stderr


def test_cmd_is_passed_on_verbatim(project):
    project.write("tools/packages.sh", "")
    project.write("tools/metrix", "import sys; print(*sys.argv[1:], sep='|', end='')")
    command = """echo $HOME $(shell touch x) $$ `pwd` "a  b" 'c,d' \\ # %\n)"""
    assert project.make("run", f"CMD={command}", "STAGE=0").stdout == f"run|--stage|0|--|{command}"
    assert not (project.top / "x").exists()


class TestPackages:
    """tools/packages.sh on a host that lacks shellcheck, with stand-ins for the programs that install it."""

    @pytest.fixture(autouse=True)
    def bare_host(self, tmp_path):
        self.bin = tmp_path
        for name in ("sh", "cat", "uname", "awk", "cut", "paste", "env", "cp"):
            (tmp_path / name).symlink_to(shutil.which(name))
        for name in ("clang-format", "cppcheck", "flake8", "mypy"):
            self.program(name, "")
        self.program("id", "echo 1000")

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        os.chmod(self.bin / name, 0o755)

    def install(self):
        done = subprocess.run(["sh", TOP / "tools/packages.sh", "install", "lint"], cwd=self.bin,
                              env={"PATH": str(self.bin)}, capture_output=True, text=True)
        assert done.stdout == ""
        return done.returncode, done.stderr

    def test_installs_through_sudo_and_only_once(self):
        self.program("sudo", 'echo SUDO; "$@"')
        self.program("apt-get", 'case "$*" in *" install shellcheck") cp mypy shellcheck;; esac')
        assert self.install() == (0, "metrix: installing shellcheck (through sudo)\nSUDO\nSUDO\n")
        assert self.install() == (0, "")

    def test_names_the_package_elsewhere(self):
        status, message = self.install()
        assert status == 1 and "(Debian package shellcheck)" in message

    def test_notices_a_failed_installation(self):
        self.program("id", "echo 0")
        self.program("apt-get", "exit 100")
        status, message = self.install()
        assert status == 1 and "did not succeed" in message
