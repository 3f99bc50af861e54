"""Hosts unlike this one, made of stand-ins for their programs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import PurePosixPath

import pytest

from course_support import tree
from metrixlib import disk, emulators, host
from metrixlib.commands import doctor
from metrixlib.host import TOP, MetrixError, environment_without_make
from metrixlib.instructor.redact import source_names


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Returns a function that puts a shell script first on the PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CROSS", raising=False)

    def stand_in(name, script=""):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    return stand_in


def output(*command):
    return subprocess.run(command, cwd=TOP, env=environment_without_make(), stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True).stdout


def test_an_arm_host_finds_a_cross_compiler(stand_in):
    stand_in("uname", "echo aarch64")
    if not output("sh", "-c", "command -v i686-elf-gcc"):
        assert "| i686-linux-gnu-gcc " in output("make", "-n", "try-compiler")
    stand_in("i686-elf-gcc")
    assert "| i686-elf-gcc " in output("make", "-n", "try-compiler")


def test_a_missing_cross_compiler_is_named():
    assert "MISSING  build: nonesuch-gcc" in output("make", "doctor", "CROSS=nonesuch-")


def test_no_package_is_installed_for_a_mistyped_cross(stand_in, monkeypatch):
    stand_in("apt-get", "echo installing")
    monkeypatch.setenv("CROSS", "nonesuch-")
    said = output("sh", "tools/packages.sh", "install", "build")
    assert 'CROSS is "nonesuch-"' in said and "installing" not in said


def test_a_venv_hands_over_to_the_distributions_python(tmp_path):
    """The venv cannot import chardet, which reading a file in Windows-1252 takes, nor tabulate."""
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python, sheet = tmp_path / "venv/bin/python3", tmp_path / "results.csv"
    assert "No module named" in output(python, "-c", "import chardet")
    sheet.write_text("suite,machine,test,series,x,metric,unit,value\nbench,Bochs,calls,café,,time,us,2\n",
                     encoding="cp1252")
    said = output(python, "tools/metrix", "compare", sheet, sheet)
    assert re.search(r"^café +time \(µs\) +2 +2 +same$", said, re.MULTILINE), said


def test_another_python_hands_over_to_the_distributions(tmp_path):
    """It pretends to be too old to go on by itself."""
    old = shutil.copy("/usr/bin/python3", tmp_path)
    pretend = "import sys; sys.version_info = (3, 8); del sys.argv[0]; exec(open(sys.argv[0]).read())"
    assert output(old, "-c", pretend, "tools/metrix", "run", "--help").startswith("usage: tools/metrix run")


def test_a_missing_module_is_named():
    """With -S, Python looks for no modules but its own."""
    said = output("/usr/bin/python3", "-S", "tools/metrix", "usb", "--put", "/bin/sh", "nonesuch")
    assert re.fullmatch(r"metrix: \S+ lacks the module elftools; `make doctor` names .*\n", said)


def test_a_compiler_without_m32_is_named(stand_in):
    stand_in("gcc", "echo \"unrecognized command-line option '-m32'\" >&2; exit 1")
    with pytest.raises(MetrixError, match="gcc cannot make 486 code; set CROSS"):
        doctor.CHECKS["compiler"]()


@pytest.mark.parametrize("check, program, banner, complaint", [
    ("bochs", "bochs", "Bochs x86 Emulator 2.6.11", "2.6 is too old; 2.7 or later"),
    ("bochs", "bochs", "Bochs x86 Emulator 2.8", "without its debugger"),
    ("qemu", "qemu-system-i386", "QEMU emulator version 4.2.1", "4.2 is too old; 6.0 or later"),
    ("make", "make", "GNU Make 3.81", "3.81 is too old"),
    ("nasm", "nasm", "Segmentation fault", "shows no version")])
def test_the_doctor_names_a_tool_that_will_not_do(stand_in, monkeypatch, check, program, banner, complaint):
    stand_in(program, f"echo {banner}")
    monkeypatch.setattr(emulators, "bochs_has_debugger", emulators.bochs_has_debugger.__wrapped__)
    with pytest.raises(MetrixError, match=complaint):
        doctor.CHECKS[check]()


def test_grub_is_found_under_fedoras_names(tmp_path, monkeypatch):
    loader = disk.make_loader()
    (tmp_path / "grub2-mkimage").symlink_to(host.find_program("grub-mkimage", "grub2-mkimage"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert disk.make_loader() == loader


def test_an_efi_host_is_told_that_it_lacks_grubs_bios_files(tmp_path, monkeypatch):
    (tmp_path / "lib/grub/x86_64-efi").mkdir(parents=True)
    monkeypatch.setattr(host, "PREFIXES", [tmp_path])
    with pytest.raises(MetrixError, match="i386-pc/boot.img is not installed; `make doctor`"):
        disk.make_loader()


def test_windows_and_macos_can_hold_every_file():
    names = {str(path) for file in map(PurePosixPath, source_names()) for path in (file, *file.parents)}
    assert len({name.lower() for name in names}) == len(names)
    reserved = re.compile(r'(^|/)(con|prn|aux|nul|com\d|lpt\d)(\.|$)|[<>:"\\|?*]', re.IGNORECASE)
    assert list(filter(reserved.search, names)) == []


def test_the_students_devcontainer_installs_all_that_their_commands_ask_for():
    files = tree()
    command = json.loads(files[".devcontainer/devcontainer.json"])["onCreateCommand"]
    script, (_, *groups) = files[command.split()[1]].decode(), command.split()[2:]

    def packages(groups):
        return {package for group in groups for package in re.findall(rf"^\t\t{group} (\S+) ", script, re.M)}

    tools = b"".join(files[f"tools/metrixlib/commands/{name}.py"] for name in ("run", "debug", "measure"))
    asked = {group for call in re.findall(r"host\.install\((.*)", tools.decode())
             for group in re.findall(r'"(\w+)"', call)}
    asked |= set(re.search(r"\$\(INSTALL\) (.*)", files["mk/grade.mk"].decode())[1].split())
    assert {"debug", "report", "grade"} <= asked and packages(asked) <= packages(groups)
    assert "bubblewrap" not in packages(groups)
