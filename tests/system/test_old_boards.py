"""What of an old board an emulator can be made to show, and hwinfo. The rest is in host/test_board.py."""

import random
import re

import pytest

from metrixlib.host import MEGABYTE

F00F_PROBE = r"""
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct __attribute__((packed)) { unsigned short limit; volatile char *gates; } table;

    __asm__("sidt %0" : "=m"(table));
    return table.gates[8 * atoi(argv[1])];
}
"""


def test_hwinfo_agrees_with_qemu_and_junk_in_memory_does_no_harm(boot, tmp_path):
    (tmp_path / "ram").write_bytes(random.Random(1).randbytes(8 * MEGABYTE))
    console = boot(mem=8, opt=["ide.multiple=4"], extra=[
        "-object", f"memory-backend-file,id=junk,size=8M,mem-path={tmp_path / 'ram'}",
        "-machine", "memory-backend=junk"])
    text = console.command("hwinfo")
    ours = re.findall(r"^pci \S+ (\w{4}:\w{4})", text, re.M)
    assert ours and ours == re.findall(r"PCI device (\w{4}:\w{4})", console.monitor("info pci"))
    assert 7000 < sum(map(int, re.findall(r"^memory: .*, (\d+) KB", text, re.M))) < 8192
    for line in [r"kernel: Metrix .*", r"boot line: .*root=\w{16} .*ide.multiple=4.*",
                 r"cpu: GenuineIntel, family 5, model 4, stepping 3, FPU, TSC at \d+ kHz", "pci: mechanism 1",
                 f"disk hda: {console.image.stat().st_size // 512} sectors, QEMU HARDDISK",
                 r"disk hda1: \d+ sectors from \d+", "com1: 115200 8N1, 16-byte FIFO",
                 "keyboard: PS/2, US layout", "display: colour text"]:
        assert re.search(f"^{line}$", text, re.M), text

    # Read-only pages bind the kernel, and the interrupt table is on one.
    registers = console.monitor("info registers")
    assert int(re.search(r"CR0=(\w+)", registers)[1], 16) & 1 << 16
    table = re.search(r"IDT= +(\w+)", registers)[1]
    assert re.search(rf"^0*{table}: \w+ \S+-\s*$", console.monitor("info tlb"), re.M)


def test_a_bare_486_and_the_order_of_the_boot_messages(run):
    result = run("hwinfo -l", pc="486", opt=["cpu.hide_cpuid=1", "cpu.hide_fpu=1"])
    assert "cpu: no CPUID, no FPU, no TSC\n" in result.stdout and "pci: none\n" in result.stdout
    assert re.search("(?s)cpu: .*memory: probing.*clock: probing.*keyboard: .*com1: .*pci: probing.*"
                     "ide: probing.*root: looking", result.console)
    assert "ide: probing" in result.stdout


@pytest.mark.full
def test_a_page_fault_on_the_invalid_opcode_gate_is_taken_for_f00f(run, guest_program, tmp_path):
    """No emulator has the bug, but touching the gate raises the fault that a Pentium would."""
    (tmp_path / "probe.c").write_text(F00F_PROBE)
    result = run("for gate in 5 6 7; do /probe $gate; echo $?; done",
                 put={"/probe": guest_program(tmp_path / "probe.c")})
    assert result.stdout.split() == ["139", "132", "139"]
