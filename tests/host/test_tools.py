"""Parts of tools/metrix that need no booted machine."""

import pytest

from guest_cases import judge
from metrixlib import emulators
from metrixlib.commands.test import count, skips
from metrixlib.emulators.job import Receiver
from metrixlib.source import layers


@pytest.mark.parametrize("piece_size", [1, 3, 100])
def test_a_kernel_message_inside_a_frame_spoils_neither(piece_size):
    stream = b"caf\xc3\xa9\n\xf8\xff\xf9\x9a\x86hda: error\n\xa4\x8a\xff\xfa\xbf\xb0\xff\xfb\x80\xb0\xffend"
    stdout, stderr = bytearray(), bytearray()
    receiver = Receiver(stdout.extend, stderr.extend)
    for start in range(0, len(stream), piece_size):
        receiver.feed(stream[start:start + piece_size])
    assert (stdout, stderr, receiver.status) == (b"hi\n", b"\xff", 3)
    assert receiver.console.decode() == "café\nhda: error\nend"


@pytest.mark.parametrize("source, header, allowed", [
    ("kern/fs/a.c", "kern/vm/b.h", True), ("kern/vm/a.c", "kern/fs/b.h", False),
    ("kern/main.c", "drivers/ide/b.h", True), ("kern/sys/a.c", "drivers/ide/b.h", False),
    ("drivers/ide/a.c", "kern/sys/b.h", False), ("drivers/ide/a.c", "drivers/pci/b.h", True),
    ("arch/x86/a.c", "kern/proc/b.h", False), ("kern/lib/a.c", "abi/b.h", True),
    ("user/bin/a.c", "kern/ufs/format.h", True), ("user/bin/a.c", "kern/core/b.h", False),
    ("kern/vm/a.c", "../fs/b.h", False), ("kern/new/a.c", "abi/b.h", False),
])
def test_layers(tmp_path, source, header, allowed):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    included = (tmp_path / source).parent / header if header.startswith("..") else tmp_path / header
    included.parent.mkdir(parents=True, exist_ok=True)
    included.touch()
    assert len(list(layers.violations(tmp_path, [source]))) == (0 if allowed else 1)


def test_errors_count_as_failures_and_skips_as_nothing(tmp_path):
    cases = "".join(f"<testcase>{tag}</testcase>" for tag in ("", "<error/>", "<failure/>", "<skipped/>"))
    (tmp_path / "report").write_text(f"<testsuite>{cases}</testsuite>")
    assert count(tmp_path / "report") == (1, 2)


def test_skips_are_counted_by_their_reason(tmp_path):
    cases = "".join(f'<testcase><skipped message="{reason}"/></testcase>' for reason in "aba")
    (tmp_path / "report").write_text(f"<testsuite><testcase/>{cases}</testsuite>")
    assert skips(tmp_path / "report") == {"a": 2, "b": 1}


def test_a_panic_is_shown_for_only_one_of_the_cases_that_it_cost():
    failures = [str(pytest.raises(pytest.fail.Exception, judge, name, "panic: here", "").value)
                for name in ("made.one", "made.two")]
    assert failures == ["made.one gave no verdict. The output ends:\npanic: here",
                        "made.two gave no verdict. The cause is under made.one."]


def test_a_bios_that_crashes_is_noticed(tmp_path):
    # lidt [cs:0], which loads an empty table, and then an interrupt: a triple fault at the reset vector.
    (tmp_path / "rom").write_bytes(bytes(0xFFF0) + b"\x2e\x0f\x01\x1e\x00\x00\xcc".ljust(16, b"\0"))
    assert not emulators.rom_works(tmp_path / "rom")
    assert emulators.rom_works(emulators.bochs_rom())


@pytest.mark.parametrize("arguments, message", [
    ("--emu bochs --pc 486", "no 486 model"), ("--mem 5000", "at most 2048 MB"), ("--mem 0", "megabytes"),
    ("--stage 5", "invalid choice"), ("--put nocolon", "HOST:GUEST"), ("--timeout -1", "invalid seconds"),
    ("--put /nonesuch:/x", "/nonesuch: No such file"), ("--disk /nonesuch", "/nonesuch: No such file"),
    ("--put /dev/null:/x", "not a file"), (f"--put {__file__}:/bin/sh/x", "/bin/sh is not a directory"),
])
def test_bad_options_are_explained(metrix, arguments, message):
    done = metrix("run", *arguments.split(" ", 1 if "--put" in arguments else -1), "--", "true")
    assert done.returncode in (2, 125) and done.stdout == b""
    assert message in done.stderr.decode() and b"Traceback" not in done.stderr
