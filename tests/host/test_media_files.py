"""The media as outside tools see them, `make usb` on files and loop devices of our own, and `results`."""

import contextlib
import json
import lzma
import os
import random
import struct
import subprocess
import sys
import zlib

import pytest

from metrixlib import tree
from metrixlib.commands import usb
from metrixlib.files import elf
from metrixlib.host import MEGABYTE, TOP, MetrixError, environment_without_make, find_program, run_program
from metrixlib.images import device, fat, grub, kernel_pack, media, ramdisk
from metrixlib.images.menu import Kernel, Menu

IMAGE = random.Random(1).randbytes(2 * MEGABYTE + 512)


@pytest.fixture(scope="module")
def stick(build):
    return build("all") / "metrix.img"


def partitions(image):
    return json.loads(run_program(find_program("sfdisk"), "--json", image))["partitiontable"]["partitions"]


def test_the_partition_table_suits_an_old_bios(stick):
    table, sector = partitions(stick), stick.read_bytes()[:512]
    assert sector[510:] == b"\x55\xaa" and stick.stat().st_size < 64_000_000
    assert [(each["type"], each.get("bootable", False)) for each in table] == [
        ("a5", True), ("a5", False), ("6", False)]
    for slot, each in enumerate(table):
        for field, number in ((1, each["start"]), (5, each["start"] + each["size"] - 1)):
            head, mixed, low = struct.unpack_from("3B", sector, 446 + 16 * slot + field)
            assert (((mixed >> 6 << 8 | low) * 16 + head) * 63 + (mixed & 63) - 1) == number
        assert (head, mixed & 63) == (15, 63), "an Award BIOS takes the geometry from where a partition ends"
    assert table[2]["size"] >= 2 * 255 * 63, "a BIOS may hide nearly two cylinders"


@pytest.mark.parametrize("change", [
    lambda module: module.replace(grub.CLEAR_PAE, bytes(9), 1), lambda module: module + grub.CLEAR_PAE,
    lambda module: module + bytes.fromhex("0f20e3"), lambda module: module + grub.SET_PAE])
def test_a_relocator_that_uses_cr4_in_another_way_stops_the_build(change):
    with pytest.raises(MetrixError, match="relocator.mod does not use CR4 as"):
        grub.relocator_for_486(change(grub.grub_file("relocator.mod")))


def test_linux_finds_the_fat_volumes_sound(stick, tmp_path):
    results = partitions(stick)[2]
    (tmp_path / "fat").write_bytes(stick.read_bytes()[results["start"] * 512:][:results["size"] * 512])
    for volume, bits in ((tmp_path / "fat", 16), (stick.with_name("metrix-floppy.img"), 12)):
        assert f"{bits} bit entries".encode() in run_program(find_program("fsck.fat"), "-nv", volume)
    assert stick.with_name("metrix-floppy.img").stat().st_size == 1440 * 1024


def test_the_ram_disk_has_every_program_and_names_one_that_does_not_fit(build, system):
    build("multicall")
    root = system().root
    tree.add(root, "/bin/mine", tree.regular(random.Random(1).randbytes(200_000)))
    files, _ = ramdisk.unpack(ramdisk.make_ramdisk(ramdisk.shrink(root)).packed)
    assert root.keys() - files.keys() == {"/bin/bench-bigjob"}
    assert files["/etc/left-out"].data == b"/bin/bench-bigjob\n"
    assert files["/bin/mine"].data == root["/bin/mine"].data
    tree.add(root, "/bin/another", tree.regular(bytes(200_001)))
    with pytest.raises(MetrixError, match=r"there is no room for /bin/another \(196 KB\)$"):
        ramdisk.make_ramdisk(ramdisk.shrink(root))


def test_each_utility_is_itself_in_the_multi_call_binary(build):
    user = build("user", "multicall") / "user"
    for name in (user / "multicall.txt").read_text().split():
        alone, shared = (subprocess.run([*command, "--help"], capture_output=True, timeout=60)
                         for command in ([user / "bin" / name], [user / "multicall", name, f"/bin/{name}"]))
        assert vars(alone) | {"args": name} == vars(shared) | {"args": name}


def kernel_of(image):
    """An ELF file with one segment."""
    start = b"\x7fELF\1\1\1".ljust(16, b"\0") + b"\2\0\3\0\1"
    header = struct.pack("<24sIIIIHHHHHH", start, MEGABYTE, 52, 0, 0, 52, 32, 1, 0, 0, 0)
    return header + struct.pack("<8I", 1, 84, MEGABYTE, MEGABYTE, len(image), len(image) + 8192, 7, 1) + image


def test_xz_and_the_elf_headers_give_back_each_kernel_of_a_pack():
    common = random.Random(1).randbytes(300 * 1024)
    images = [common, common[:999] + bytes(512) + common[999:], common[:1024], common + common[::-1]]
    pack = kernel_pack.pack_kernels(list(map(kernel_of, images)))
    for image, sectors in zip(images, kernel_pack.block_lists(pack, len(images), 0)):
        runs = [[512 * int(number) for number in run.split("+")] for run in sectors.split(",")]
        unpacked = lzma.decompress(b"".join(pack[start:start + length] for start, length in runs))
        assert elf.flatten(unpacked, 512) == (image, 8192, MEGABYTE)
    with pytest.raises(MetrixError, match="2048 KB is too large"):
        kernel_pack.pack_kernels([kernel_of(bytes(2 * MEGABYTE))])


def test_a_floppy_that_cannot_fit_a_kernel_fails_and_names_it(tmp_path):
    kernels = [Kernel(f"k{n}", f"Kernel {n}", str(n), kernel_of(random.Random(n).randbytes(450_000)))
               for n in range(4)]
    files = {"/": tree.directory()}
    with pytest.raises(MetrixError, match='no room for the kernel "Kernel 2"'):
        media.write_floppy(tmp_path / "floppy", media.Contents(files, files, Menu(kernels)))
    assert not any(tmp_path.iterdir())


def test_the_cds_image_has_a_partition_table_too(stick):
    iso = stick.with_name("metrix.iso")
    assert [(each["type"], (each["start"] + each["size"]) % (16 * 63)) for each in partitions(iso)] == [
        ("cd", 0), ("6", 0)]
    report = run_program("xorriso", "-indev", iso, "-report_el_torito", "plain")
    assert b"El Torito boot img :   1  BIOS" in report


def write(target, folder, answer="yes\n"):
    (folder / "image").write_bytes(IMAGE)
    return subprocess.run([sys.executable, TOP / "tools/metrix", "usb", "--image", folder / "image", target],
                          input=answer, capture_output=True, text=True)


@contextlib.contextmanager
def loop_device(file, megabytes):
    file.write_bytes(bytes(megabytes * MEGABYTE))
    try:
        name = run_program(find_program("losetup"), "--find", "--show", file).decode().strip()
    except MetrixError as error:
        pytest.skip(f"no loop device: {error}")
    try:
        yield name
    finally:
        run_program(find_program("losetup"), "--detach", name)


def test_make_usb_writes_the_shipped_image(stick, tmp_path):
    (target := tmp_path / "my stick").touch()
    done = subprocess.run(["make", "usb", f"DEVICE={target}"], cwd=TOP, env=environment_without_make(),
                          input="yes\n", capture_output=True, text=True)
    assert "written and verified" in done.stdout and target.read_bytes() == stick.read_bytes(), done.stderr


@pytest.mark.parametrize("answer", ["no\n", "\n", ""])
def test_nothing_is_written_without_a_yes(tmp_path, answer):
    (tmp_path / "stick").write_bytes(b"mine")
    assert write(tmp_path / "stick", tmp_path, answer).returncode != 0
    assert (tmp_path / "stick").read_bytes() == b"mine"


@pytest.mark.parametrize("name, complaint", [("absent", "No such file"), (".", "neither a drive nor a file"),
                                             ("image", "the image itself")])
def test_what_is_no_stick_is_refused(tmp_path, name, complaint):
    assert complaint in write(tmp_path / name, tmp_path).stderr and not (tmp_path / "absent").exists()


def test_a_loop_device_is_described_written_and_verified(tmp_path):
    with loop_device(tmp_path / "backing", 4) as name:
        done = write(name, tmp_path)
    assert f"{name}: a loop device on {tmp_path}/backing, 4 MB" in done.stdout and done.returncode == 0
    assert (tmp_path / "backing").read_bytes().startswith(IMAGE)


def test_a_small_or_busy_device_is_refused(tmp_path):
    with loop_device(tmp_path / "small", 1) as name:
        assert "the image needs 2" in write(name, tmp_path).stderr
    with loop_device(tmp_path / "busy", 4) as name, open(os.open(name, os.O_RDONLY | os.O_EXCL)):
        assert "busy" in write(name, tmp_path).stderr.split(":")[-1]
    assert not any((tmp_path / "small").read_bytes() + (tmp_path / "busy").read_bytes())


def test_a_mounted_device_is_refused(tmp_path):
    with loop_device(tmp_path / "backing", 4) as name:
        run_program(find_program("mke2fs"), "-q", name)
        (tmp_path / "here").mkdir()
        if subprocess.run(["mount", "-r", name, tmp_path / "here"]).returncode != 0:
            pytest.skip("this host does not let us mount")
        try:
            for target in (name, tmp_path / "backing"):
                assert f"is mounted on {tmp_path}/here" in write(target, tmp_path).stderr
        finally:
            run_program("umount", tmp_path / "here")


@pytest.mark.parametrize("changes, complaint", [
    ({}, None), ({"removable": "0"}, "not removable.*Acme Stick"), ({"ro": "1"}, "write-protected"),
    ({"sdz1/holders/dm-0": ""}, "sdz1 is part of dm-0"), ({"partition": "1"}, "whole drive"),
    ({"../mounts": "1 1 250:1 / /media/x rw - vfat none rw"}, "sdz1 is mounted on /media/x")])
def test_a_drive_is_judged_by_what_linux_says_of_it(tmp_path, monkeypatch, changes, complaint):
    files = {"dev": "250:0", "size": "2048", "removable": "1", "device/vendor": "Acme  ", "../mounts": "",
             "device/model": "Stick\n", "sdz1/partition": "1", "sdz1/dev": "250:1"}
    for name, text in (files | changes).items():
        (tmp_path / "sdz" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sdz" / name).write_text(text)
    monkeypatch.setattr(device, "MOUNTS", tmp_path / "mounts")
    with pytest.raises(MetrixError, match=complaint) if complaint else contextlib.nullcontext():
        assert device.examine_drive(tmp_path / "sdz") == device.Target("Acme Stick", MEGABYTE)


def test_verifying_finds_one_wrong_byte(tmp_path):
    (tmp_path / "stick").write_bytes(IMAGE[:-1] + bytes([IMAGE[-1] ^ 1]))
    with open(tmp_path / "stick", "rb") as file, pytest.raises(MetrixError, match="megabyte 2 does not read"):
        usb.verify(file.fileno(), IMAGE)


def run_lines(stage, value):
    fields = [f"begin|suite=lab1|stage={stage}|machine=i486", f"result|warm|path|||time|us|{value}|", "end"]
    bodies = [f"@metrix1|{serial}|{text}" for serial, text in enumerate(fields)]
    return [f"{body}|{zlib.crc32(body.encode()):08x}\r\n" for body in bodies]


def test_an_interrupted_run_does_not_cost_the_others(metrix, tmp_path):
    lines = [*run_lines(1, "2.00"), *run_lines(2, "9.00")[:2], " " * 300, *run_lines(0, "8.00")]
    (tmp_path / "RESULTS.TXT").write_bytes(fat.RESULTS_HEADING + "".join(lines).encode() + fat.BLANK_LINE)
    done = metrix("results", tmp_path / "RESULTS.TXT", "--machine", "<my PC>", "--page", tmp_path / "a.html")
    assert done.returncode == 1 and b"RESULTS.TXT:7: the results are cut short" in done.stderr
    assert b"4.00x" in done.stdout and "&lt;my PC&gt;" in (tmp_path / "a.html").read_text()


def test_results_says_why_there_are_none(metrix, stick, image):
    assert b"`halt` or `reboot` saves them" in metrix("results", stick).stderr
    assert b"no partition for results" in metrix("results", image()).stderr
