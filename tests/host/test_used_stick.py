"""What `make usb` and `make 86box` do with a drive that holds somebody's work."""

import configparser
import io
import sys

import pytest

from media_support import copy_of, fat_partition, partition
from metrixlib import disk, main, tree
from metrixlib.images import fat, ramdisk, stick
from metrixlib.ufs import CLEAN_OFFSET, SUPERBLOCK_OFFSET, Volume

RUN = b"@metrix1|0|begin|suite=lab1|12345678\r\n@metrix1|1|end|12345678\r\n"
UNSAVED = RUN.replace(b"lab1", b"lab2").replace(b"\r", b"")  # as an editor might leave it


def use(image):
    """Leaves results in RESULTS.TXT and in the spool, a photo beside the one, and a file on the root."""
    stick.replace_on_fat(image, fat.RESULTS_NAME, fat.RESULTS_HEADING + RUN + fat.BLANK_LINE * 9)
    stick.replace_on_fat(image, "PHOTO.JPG", b"the screen")
    with open(image, "r+b", buffering=0) as file:
        root = Volume(file, disk.ROOT_OFFSET)
        files = root.tree()
        tree.add(files, "/root/notes", tree.Node(0o100600, b"mine", uid=7, mtime=1_700_000_000))
        tree.add(files, f"{stick.SPOOL_PATH}/1", tree.regular(UNSAVED))
        stick.rewrite_volume(file, root, files)
    return image


@pytest.fixture
def used(build, tmp_path):
    return use(copy_of(build("all") / "metrix.img", tmp_path / "stick"))


@pytest.fixture
def metrix(monkeypatch, tmp_path, capsys):
    """In this process, so that nothing is rescued into the tree. Returns the status and the output."""
    def metrix(*arguments):
        monkeypatch.setattr(sys, "argv", ["metrix", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO("yes\n"))
        return main.main(), "".join(capsys.readouterr())

    monkeypatch.setattr(stick, "RESCUE_FOLDER", tmp_path / "results")
    monkeypatch.setattr(main.signal, "signal", lambda *_: None)
    return metrix


def poke(image, position, data):
    with open(image, "r+b") as file:
        file.seek(position)
        file.write(data)


@pytest.mark.parametrize("damaged", [False, True])
def test_results_are_rescued_before_the_stick_is_overwritten(metrix, used, damaged):
    if damaged:
        poke(used, partition(used, disk.RESULTS_SLOT).offset, bytes(512))
    status, said = metrix("usb", used)
    (rescued,) = stick.RESCUE_FOLDER.iterdir()
    assert status == 0 and str(rescued) in said and rescued.read_bytes() == RUN + UNSAVED
    assert stick.find_result_lines(used) == b""


def test_a_stick_whose_results_cannot_be_rescued_is_not_overwritten(metrix, used):
    before = used.read_bytes()
    stick.RESCUE_FOLDER.write_text("a file is in the way")
    status, said = metrix("usb", used)
    assert status != 0 and str(stick.RESCUE_FOLDER) in said and used.read_bytes() == before


def summary(files):
    return {path: (node.mode, node.uid, node.mtime, node.data) for path, node in files.items()}


def test_a_program_is_added_and_nothing_is_lost(metrix, used, tmp_path):
    before, results = summary(disk.read_files(used)), stick.read_results(used)
    (tmp_path / "greet").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\necho hello\r\n")
    assert metrix("usb", "--put", tmp_path / "greet", "--put", "user/bin/cksum.c", used)[0] == 0
    after = summary(disk.read_files(used))
    assert after.pop("/bin/greet")[::3] == (0o100755, b"#!/bin/sh\necho hello\n") and after == before
    assert stick.read_results(used) == results and not any(stick.RESCUE_FOLDER.iterdir())
    assert fat.mtools("mtype", fat_partition(used), "::PHOTO.JPG") == b"the screen"
    with open(used, "rb") as file:
        packed = Volume(file, partition(used, disk.BOOT_SLOT).offset).tree()["/ramdisk.gz"].data
    assert ramdisk.unpack(packed)[0]["/bin/cksum"].data == before["/bin/cksum"][3]


def test_a_private_file_stays_private_and_whole(metrix, used, tmp_path):
    (tmp_path / "key").write_bytes(b"\0\r\n")
    (tmp_path / "key").chmod(0o600)
    used.chmod(0o644)
    assert metrix("usb", "--put", tmp_path / "key", used)[0] == 0
    with open(used, "rb") as file:
        module = Volume(file, partition(used, disk.BOOT_SLOT).offset).tree()["/ramdisk.gz"]
    for files in (disk.read_files(used), ramdisk.unpack(module.data)[0]):
        assert (files["/bin/key"].mode, files["/bin/key"].data) == (0o100700, b"\0\r\n")
    assert tree.is_private(module.mode) and tree.is_private(used.stat().st_mode)


def test_no_program_silently_takes_anothers_place(metrix, used, tmp_path):
    (tmp_path / "ls").write_text("echo mine")
    assert "would both be /bin/ls" in metrix("usb", "--put", tmp_path / "ls", "--put", "ls", used)[1]
    assert "neither a file" in metrix("usb", "--put", tmp_path / "absent/ls.sh", used)[1]


@pytest.mark.parametrize("name, data, complaint", [
    ("large", bytes(500_000), "no room for /bin/large"), ("hello.c", b"int main;", "is source"),
    ("for-linux", open(sys.executable, "rb").read(64), "not a static program for i386"),
    ("absent", None, "neither a file nor a program"), ("unclean", b"true", "was not halted")],
    ids=lambda x: str(x)[:9])
def test_what_cannot_be_added_leaves_the_stick_as_it_was(metrix, used, tmp_path, name, data, complaint):
    if data:
        (tmp_path / name).write_bytes(data)
    if name == "unclean":
        poke(used, disk.ROOT_OFFSET + SUPERBLOCK_OFFSET + CLEAN_OFFSET, b"\0")
    before = used.read_bytes()
    status, said = metrix("usb", "--put", tmp_path / name, used)
    assert status != 0 and complaint in said and used.read_bytes() == before


def test_86box_gets_a_486_whose_work_survives_the_next_build(metrix, build, tmp_path):
    folder, shipped = tmp_path / "my 486", build("all") / "metrix.img"
    for _ in range(2):
        assert metrix("86box", folder)[0] == 0
    assert (folder / "metrix.img").read_bytes() == shipped.read_bytes() and not any(folder.glob("earlier*"))
    settings = configparser.ConfigParser()
    settings.read(folder / "86box.cfg")
    sectors, heads, cylinders = map(int, settings["Hard disks"]["hdd_01_parameters"].split(",")[:3])
    assert sectors * heads * cylinders * 512 == shipped.stat().st_size
    assert (settings["Machine"]["cpu_family"], settings.has_section("Network")) == ("i486dx2", False)

    use(folder / "metrix.img")
    assert "own disk already" in metrix("86box", "--image", folder / "metrix.img", folder)[1]
    (folder / "86box.cfg").write_text(mine := (folder / "86box.cfg").read_text().replace("32768", "8192"))
    assert metrix("86box", folder)[0] == 0 and (folder / "86box.cfg").read_text() == mine
    assert (folder / "metrix.img").read_bytes() == shipped.read_bytes()
    assert stick.find_result_lines(folder / "earlier-1.img") == RUN + UNSAVED
    assert disk.read_files(folder / "earlier-1.img")["/root/notes"].data == b"mine"
