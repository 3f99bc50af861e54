"""Making and reading disks on the host, and keeping the user's. Sleuth Kit and blkid are the judges."""

import random
import re
import stat
import subprocess

import pytest

from metrixlib import disk, tree
from metrixlib.host import MEGABYTE, MetrixError, find_program
from metrixlib.images import kept
from metrixlib.tree import Node, directory, regular
from metrixlib.ufs import Volume


def make_tree(files):
    root = {"/": directory()}
    for path, node in files.items():
        tree.add(root, path, node if isinstance(node, Node) else regular(node))
    return root


def system_of(files, kernel=b"kernel"):
    return disk.System(b"loader", kernel, make_tree(files))


def described(root):
    return {path: vars(node) for path, node in root.items()}


def sleuth(program, image, *arguments):
    return subprocess.check_output([program, "-o", str(disk.ROOT_OFFSET // 512), image, *arguments])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "disk.img"


def test_every_kind_of_file_comes_back(path):
    linked = regular(b"twice", 0o4711)
    system = system_of({
        "/big": random.Random(1).randbytes(17 * MEGABYTE),  # reaches the doubly indirect block
        "/odd/a b\n#*[\\\udcff=": b"odd", "/odd/" + "n" * 255: b"", "/odd/..x": b"dots",
        "/one": linked, "/odd/two": linked,
        "/short": Node(stat.S_IFLNK | 0o777, b"a b"), "/long": Node(stat.S_IFLNK | 0o777, b"x" * 60),
        "/fifo": Node(stat.S_IFIFO | 0o600), "/hdd": Node(stat.S_IFBLK | 0o640, device=0x1640),
        "/theirs": Node(stat.S_IFREG, b"no permissions", uid=70000, gid=7, mtime=1_700_000_000),
    })
    disk.write_disk(path, system)
    found = disk.read_system(path)
    assert described(found.root) == described(system.root)
    assert found.root["/one"] is found.root["/odd/two"] and found.kernel == b"kernel"
    inode = re.search(rb"(\d+):\tbig", sleuth("fls", path))[1]
    assert sleuth("icat", path, inode) == system.root["/big"].data


def test_the_same_files_give_the_same_bytes_and_others_another_identifier(tmp_path):
    files = {f"/bin/{number}": b"%d" % number for number in range(40)}
    identifiers = []
    for name, contents in (("a", files), ("bb", dict(reversed(files.items()))), ("c", {"/bin/0": b"x"})):
        disk.write_disk(tmp_path / name, system_of(contents), megabytes=4)
        blkid = [find_program("blkid"), "-p", "-O", str(disk.ROOT_OFFSET), "-s", "UUID", "-o", "value"]
        identifiers.append(subprocess.check_output([*blkid, tmp_path / name]).strip())
        assert b"multiboot /metrix.elf root=" + identifiers[-1] in (tmp_path / name).read_bytes()
    assert (tmp_path / "a").read_bytes() == (tmp_path / "bb").read_bytes()
    assert identifiers[0] != identifiers[2]


@pytest.mark.parametrize("option", ["knob", "a=1; reboot", "a=$b", "a=1\nb=2", "=1"])
def test_a_boot_option_cannot_be_a_grub_command(path, option):
    with pytest.raises(MetrixError, match="not NAME=VALUE"):
        disk.write_disk(path, system_of({}), [option], 2)


def test_a_damaged_volume_gives_an_error_and_nothing_worse(path):
    disk.write_disk(path, system_of({f"/d{n % 3}/f{n}": bytes(n * 300) for n in range(20)}), megabytes=2)
    good = path.read_bytes()
    in_use = [at for at in range(disk.ROOT_OFFSET, 3 * MEGABYTE) if good[at]]
    choices, refused = random.Random(2), 0
    with open(path, "r+b", buffering=0) as image:
        for at in choices.sample(in_use, 500):
            image.seek(at)
            image.write(bytes([choices.choice([0, 2, ord("/"), 0xFF])]))
            try:
                assert all(name == tree.normalize(name) for name in Volume(image, disk.ROOT_OFFSET).tree())
            except MetrixError:
                refused += 1
            image.seek(at)
            image.write(good[at:at + 1])
    assert refused > 0


@pytest.mark.parametrize("source, target, result", [
    ("in/file", "/new/name", "/new/name"), ("in/file", "/tmp", "/tmp/file"), ("in/file", "new/", "/new/file"),
    ("in", "/tmp", "/tmp/file"), ("in", "/tmp/", "/tmp/in/file"), ("in", "/", "/in/file"),
])
def test_where_put_places_things(tmp_path, source, target, result):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/file").write_text("text")
    root = make_tree({"/tmp": directory(0o1777)})
    tree.put(root, tmp_path / source, target)
    assert [path for path, node in root.items() if node.data == b"text"] == [result]
    assert root["/tmp"].mode == stat.S_IFDIR | 0o1777


def test_get_does_not_write_through_a_link_from_an_earlier_run(tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("mine")
    for node in (Node(stat.S_IFLNK | 0o777, bytes(precious)), regular(b"theirs")):
        tree.get({"/out": directory(), "/out/file": node}, "/out", str(tmp_path / "out"))
    assert (precious.read_text(), (tmp_path / "out/file").read_text()) == ("mine", "theirs")


class TestKeptDisk:
    BUILT = {"/bin/ls": b"ls 1", "/bin/gone": b"gone", "/etc/rc": b"rc 1", "/etc/profile": b"profile 1"}

    @pytest.fixture(autouse=True)
    def used_disk(self, path):
        """A disk on which the user has made a file and edited two of the build's."""
        kept.prepare(path, system_of(self.BUILT), [])
        used = disk.read_system(path)
        used.root |= {"/notes": regular(b"mine"), "/etc/rc": regular(b"my rc")}
        used.root["/etc/profile"] = regular(b"my")
        disk.write_disk(path, used)

    def test_a_new_kernel_leaves_the_filesystem_untouched(self, path):
        root = slice(disk.ROOT_OFFSET, disk.ROOT_OFFSET + disk.ROOT_MEGABYTES * MEGABYTE)
        before = path.read_bytes()[root]
        kept.prepare(path, system_of(self.BUILT, b"new kernel"), [])
        assert disk.read_system(path).kernel == b"new kernel" and path.read_bytes()[root] == before

    def test_new_programs_arrive_and_nothing_of_the_users_is_lost(self, path):
        built = {"/bin/ls": b"ls 2", "/bin/new": b"new", "/etc/rc": b"rc 2", "/etc/profile": b"profile 1"}
        kept.prepare(path, system_of(built), [])
        files = {name: node.data for name, node in disk.read_files(path).items() if node.data}
        del files[kept.SHIPPED_PATH]
        assert files == built | {"/notes": b"mine", "/etc/rc.old": b"my rc", "/etc/profile": b"my"}

    def test_a_deleted_program_comes_back(self, path):
        used = disk.read_system(path)
        del used.root["/bin/ls"]
        disk.write_disk(path, used)
        kept.prepare(path, system_of(self.BUILT), [])
        assert disk.read_files(path)["/bin/ls"].data == b"ls 1"

    def test_an_unreadable_disk_is_reported_and_left_alone(self, path):
        path.write_bytes(b"junk" * MEGABYTE)
        with pytest.raises(MetrixError, match="move that file away"):
            kept.prepare(path, system_of(self.BUILT), [])
        assert path.read_bytes() == b"junk" * MEGABYTE


def test_the_shipped_root(image):
    root = disk.read_files(image())
    assert root["/bin/["] is root["/bin/test"]
    assert root["/tmp"].mode == stat.S_IFDIR | 0o1777
    assert (root["/dev/hdd4"].kind, root["/dev/hdd4"].device) == (stat.S_IFBLK, 22 << 8 | 68)
    assert [path for path, node in root.items()
            if node.kind == stat.S_IFLNK or node.uid or node.gid] == ["/home/student"]
