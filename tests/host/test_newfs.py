"""newfs, judged by Sleuth Kit, GRUB, blkid and makefs."""

import random
import re
import struct

import pytest

from fsck_support import expect
from ufs_editor import SUPERBLOCK, Volume, makefs, tool


@pytest.fixture
def newfs(build):
    return build("build/user/bin/newfs") / "user/bin/newfs"


@pytest.fixture
def fsck(build):
    return build("build/user/bin/fsck") / "user/bin/fsck"


@pytest.mark.parametrize("block, fragment", [(4096, 512), (8192, 1024), (16384, 2048), (32768, 4096),
                                             (4096, 4096), (8192, 4096), (8192, 2048), (32768, 32768)])
def test_other_tools_read_the_volume(newfs, fsck, tmp_path, block, fragment):
    image = tmp_path / "image"
    image.write_bytes(b"\xa5" * (10 * 2**20 + 1536))
    output = expect(0, newfs, "-b", block, "-f", fragment, "-L", "course", image)
    expect(0, fsck, "-n", image)

    found = dict(line.split("=") for line in tool("blkid", "-p", "-o", "export", image).decode().split())
    assert (found["TYPE"], found["VERSION"], found["UUID"]) == ("ufs", "1", output.split()[-1])
    assert tool("grub-fstest", image, "ls", "(loop0)/").split() == [b"lost+found/"]
    assert b"d/d 3:\tlost+found" in tool("fls", image)
    assert len(tool("icat", image, 3)) == block
    volume = Volume(image)
    assert volume.files() == {"lost+found": None}
    assert volume.data[SUPERBLOCK + 680:SUPERBLOCK + 687] == b"course\0"

    figures = {name: int(value) for name, value in
               reversed(re.findall(r"^([\w ]+): (\d+)$", tool("fsstat", image).decode(), re.M))}
    assert (figures["Block Size"], figures["Fragment Size"]) == (block, fragment)
    assert figures["Num of Avail Inodes"] == volume.ncg * volume.ipg - 4
    free = figures["Num of Avail Full Blocks"] * volume.frag + figures["Num of Avail Fragments"]
    assert free == volume.get("I", SUPERBLOCK + 40) - volume.frag - 1
    assert free == len(re.findall(rb"^\d+\|f$", tool("blkls", "-l", "-A", image), re.M))


def test_superblock_is_the_one_that_makefs_writes(newfs, tmp_path):
    (tmp_path / "tree").mkdir()
    makefs(tmp_path / "theirs", tmp_path / "tree", "64m", "bsize=8192,fsize=1024,density=4096,maxbpcg=16384")
    expect(0, newfs, "-s", "64M", tmp_path / "ours")
    ours, theirs = Volume(tmp_path / "ours"), Volume(tmp_path / "theirs")
    # All but the times, the identifier, the counts and the room for pointers.
    for start, end in [(0, 32), (36, 144), (152, 192), (208, 724), (856, 1008), (1080, 1376)]:
        fields = slice(SUPERBLOCK + start, SUPERBLOCK + end)
        assert ours.data[fields] == theirs.data[fields]
    empty_group = slice(ours.group(1) + 12, ours.group(1) + ours.cgsize)
    assert ours.data[empty_group] == theirs.data[empty_group]


@pytest.mark.parametrize("options", ["-s 300K", "-s 1440K", "-s 2049K", "-s 2200K", "-s 8M -i 512",
                                     "-s 20M -i 1M", "-s 5G -b 32K -i 1M", "-s 33M -f 512",
                                     "-s 70M -b 32K -i 512"])
def test_odd_sizes(newfs, fsck, tmp_path, options):
    expect(0, newfs, *options.split(), tmp_path / "image")
    expect(0, fsck, "-n", tmp_path / "image")
    assert b"lost+found" in tool("fls", tmp_path / "image")
    (tmp_path / "image").unlink()


def test_each_volume_has_its_own_identifier(newfs, tmp_path):
    assert len({expect(0, newfs, "-ys", "1M", tmp_path / "image").split()[-1] for _ in range(3)}) == 3


@pytest.mark.parametrize("options, status, cause", [
    ("-b 5000", 2, "powers of two"), ("-b 64K", 2, "block size must be"),
    ("-b 8K -f 512", 2, "1, 2, 4 or 8"), ("-s M", 2, "size must be"), ("-s 3000G", 1, "too large"),
    ("-b 4K -f 8K", 2, "1, 2, 4 or 8"), ("-i 0", 2, "per inode"), ("-s 12x", 2, "12x"),
    ("-s 99999999999999999999999G", 2, "size must be"), ("-s 40K", 1, "too small"),
    ("-L " + "x" * 32, 2, "label"), ("-z", 2, "usage"),
])
def test_a_bad_request_changes_nothing(newfs, tmp_path, options, status, cause):
    image = tmp_path / "image"
    image.write_bytes(b"precious" * 2**17)
    assert cause in expect(status, newfs, *options.split(), image)
    assert image.read_bytes() == b"precious" * 2**17


def with_partition(image, kind, filesystem=None):
    with open(image, "r+b") as file:
        file.seek(446)
        file.write(struct.pack("<B3xB3xII48xH", 0x80, kind, 2048, 4096, 0xAA55))
    if filesystem:
        tool(filesystem, "-q", "-E", f"offset={2048 * 512}", image, "2M")


def with_bytes(image, offset, data):
    with open(image, "r+b") as file:
        file.seek(offset)
        file.write(data)


CONTENTS = {
    "partition 1, type 83, 2 MB: an ext filesystem": lambda image: with_partition(image, 0x83, "mkfs.ext2"),
    "partition 1, type 07, 2 MB: data of a kind": lambda image: with_partition(image, 0x07),
    "a GUID partition table": lambda image: with_partition(image, 0xEE),
    "a FAT filesystem": lambda image: tool("mformat", "-i", image, "-T", 8192, "-h", 2, "-s", 32, "::"),
    "an ext filesystem": lambda image: tool("mkfs.ext4", "-q", image),
    "a swap area": lambda image: tool("mkswap", image),
    "a UFS filesystem": lambda image: makefs(image, image.parent / "tree"),
    "a UFS2 filesystem": lambda image: tool("makefs", "-t", "ffs", "-s", "4m", "-o", "version=2", image,
                                            image.parent / "tree"),
    "it holds data of a kind": lambda image: tool("mkfs.minix", image),
    "no partitions; it holds data": lambda image: with_bytes(image, 0, random.Random(1).randbytes(2**16)),
}


@pytest.mark.parametrize("shown", CONTENTS)
def test_what_is_there_is_shown_and_only_yes_erases_it(newfs, fsck, tmp_path, shown):
    image = tmp_path / "image"
    (tmp_path / "tree").mkdir()
    image.write_bytes(bytes(4 * 2**20))
    CONTENTS[shown](image)
    before = image.read_bytes()
    for answer, options in [("", []), ("no\n", []), ("\nyes\n", ["-s", "8M"])]:
        output = expect(1, newfs, *options, image, answers=answer)
        assert shown in output and "-y erases without asking" in output
        assert image.read_bytes() == before
    expect(0, newfs, image, answers="yes\n")
    expect(0, fsck, "-n", image)
    image.write_bytes(before)
    assert shown not in expect(0, newfs, "-y", image)
    expect(0, fsck, "-n", image)


@pytest.mark.parametrize("filler", [b"\xff", b"\xf6"], ids=["flash", "formatted"])
def test_a_blank_disk_needs_no_consent(newfs, tmp_path, filler):
    (tmp_path / "image").write_bytes(filler * 2**20)
    assert "lost" not in expect(0, newfs, tmp_path / "image")


def test_the_device_must_exist(newfs, tmp_path):
    assert "No such file" in expect(1, newfs, tmp_path / "missing")
    assert "not a disk" in expect(1, newfs, tmp_path)
