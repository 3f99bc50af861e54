"""Nothing is lost or exposed when files pass between this host and an image. fsck and Sleuth Kit judge."""

import os
import random
import re
import resource
import shutil
import stat
import subprocess
import sys

import pytest

from metrixlib import disk, host, tree
from metrixlib.files import sparse
from metrixlib.files.sparse import BLOCK_SIZE, Sparse
from metrixlib.host import MEGABYTE, MetrixError
from metrixlib.images import kept, safekeeping
from metrixlib.tree import Node, directory, regular
from metrixlib.ufs import CLEAN_OFFSET, ENTRY, INODE, SUPERBLOCK_OFFSET, Volume, makefs
from test_images import make_tree, system_of

TERABYTE = 1 << 40
BUILT = {"/bin/ls": b"ls 1", "/etc/passwd": b"root:0\nstudent:/tmp\n", "/lost+found": directory(0o700)}
NEWER = BUILT | {"/bin/ls": b"ls 2"}


def awkward_files():
    """All that makefs cannot copy."""
    choices = random.Random(1)
    link, fifo = Node(stat.S_IFLNK | 0o777, b"x" * 70), Node(stat.S_IFIFO | 0o640, uid=7, gid=8)
    block = choices.randbytes(BLOCK_SIZE)
    files = {
        "/huge": regular(Sparse(TERABYTE + 1, ((BLOCK_SIZE, block), (1 << 30, block * 3), (TERABYTE, b".")))),
        "/hollow": regular(Sparse(5 * MEGABYTE, ())), "/big": choices.randbytes(17 * MEGABYTE),
        "/small": regular(Sparse(20_000, ((16384, block[:3616]),))),
        "/link": link, "/d/link": link, "/fifo": fifo, "/d/fifo": fifo,
        "/timed": Node(stat.S_IFREG | 0o4711, b"t", mtime=-5, times=(1, 2, -5, 4, 5, 6)),
        "/odd/*?[a]\n\\\udcff": b"odd", "/tty": Node(stat.S_IFCHR | 0o600, device=0x500),
    }
    files |= {f"/many/{number}{'n' * choices.randrange(250)}": choices.randbytes(choices.randrange(9000))
              for number in range(300)}
    return files | {"/deep" * depth: directory() for depth in range(1, 1200)} | {"/deep" * 1200: b"bottom"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "disk.img"


def use(path, files):
    """Makes the kept disk, as if a guest had then written these files."""
    kept.prepare(path, system_of(BUILT), [])
    used = disk.read_system(path)
    for name, node in make_tree(files).items():
        if name != "/":
            tree.add(used.root, name, node)
    disk.write_disk(path, used)
    return used.root


def unname(path, name, links=1):
    """As a power cut leaves a file whose inode was written, and whose name was not."""
    with open(path, "r+b") as image:
        volume = Volume(image, disk.ROOT_OFFSET)
        number = volume.lookup(f"/{name}")
        entry = path.read_bytes().index(bytes([len(name)]) + name.encode() + b"\0") + 1 - ENTRY.size
        for position, data in ((entry, bytes(4)), (volume.offset + SUPERBLOCK_OFFSET + CLEAN_OFFSET, b"\0"),
                               (volume.offset + volume.inode_position(number) + 2, bytes([links]))):
            os.pwrite(image.fileno(), data, position)


def contents(path):
    return {node.data for node in disk.read_files(path).values()}


def test_awkward_files_make_a_sound_volume(path, build):
    files = make_tree(awkward_files())
    with open(path, "w+b") as image:
        makefs.write_volume(image, 0, files, 40)
        assert not list(tree.differences(Volume(image).tree(), files))
        numbers = {name: Volume(image).lookup(name) for name in ("/big", "/small")}
    fsck = host.runnable(build("build/host/fsck") / "host/fsck")
    done = subprocess.run([fsck, "-n", path], capture_output=True)
    assert done.returncode == 0, done.stdout
    for name, number in numbers.items():
        assert subprocess.check_output(["icat", path, str(number)]) == files[name].data


def test_a_rebuild_keeps_everything_and_fills_no_hole(path):
    before = use(path, awkward_files())
    kept.prepare(path, system_of(NEWER), [])
    assert list(tree.differences(before, disk.read_files(path))) == ["/bin/ls", kept.SHIPPED_PATH]
    assert path.stat().st_size < 80 * MEGABYTE


def test_a_rebuild_recovers_what_fsck_would(path):
    use(path, {"/thesis": b"the only copy"})
    unname(path, "thesis")
    kept.prepare(path, system_of(NEWER), [])
    assert {b"the only copy", b"ls 2"} <= contents(path)


@pytest.mark.full
def test_a_damaged_disk_and_the_good_one_before_it_outlast_rebuilds(path):
    use(path, {"/thesis": b"the only copy"})
    kept.prepare(path, system_of(NEWER), [])
    good = path.with_suffix(".previous.img").read_bytes()
    with open(path, "r+b") as image:
        volume = Volume(image, disk.ROOT_OFFSET)
        position = volume.inode_position(volume.lookup("/thesis"))
        os.pwrite(image.fileno(), bytes(INODE.size), volume.offset + position)
    damaged = path.read_bytes()
    for version in (b"ls 3", b"ls 4"):
        kept.prepare(path, system_of(BUILT | {"/bin/ls": version}), [])
        assert version in contents(path)
    saved = [image.read_bytes() for image in path.parent.iterdir()]
    assert any(image == good for image in saved) and any(image == damaged for image in saved)


@pytest.mark.parametrize("fault", ["a file is dropped", "the host is full"])
def test_a_rebuild_that_goes_wrong_changes_nothing(path, monkeypatch, capsys, fault):
    use(path, {"/thesis": b"the only copy"})
    kept.prepare(path, system_of(NEWER), [])
    before, previous = disk.read_files(path), path.with_suffix(".previous.img").read_bytes()
    write_volume = disk.write_volume

    def faulty(image, offset, files, megabytes):
        if "/thesis" in files and fault == "the host is full":
            raise OSError(28, "No space left on device")
        write_volume(image, offset, {name: files[name] for name in files.keys() - {"/thesis"}}, megabytes)

    monkeypatch.setattr(disk, "write_volume", faulty)
    kept.prepare(path, system_of(BUILT), [])
    assert "keeps its old programs" in capsys.readouterr().err
    assert not list(tree.differences(before, disk.read_files(path)))
    assert [image.read_bytes() == previous for image in sorted(path.parent.iterdir())] == [False, True]


@pytest.mark.full
def test_a_wrong_size_in_the_superblock_cuts_nothing_off(path):
    use(path, {"/big": (data := random.Random(3).randbytes(20 * MEGABYTE))})
    with open(path, "r+b") as image:
        os.pwrite(image.fileno(), (8192).to_bytes(4, "little"), disk.ROOT_OFFSET + SUPERBLOCK_OFFSET + 36)
    kept.prepare(path, system_of(BUILT), [])
    assert data in contents(path)


def test_a_run_that_was_killed_between_the_renames_is_finished(path):
    use(path, {"/thesis": b"the only copy"})
    path.rename(path.with_suffix(".next.img"))
    kept.prepare(path, system_of(BUILT), [])
    assert b"the only copy" in contents(path)


def test_the_kept_disk_is_private_and_has_its_space(path):
    use(path, {})
    path.chmod(0o644)
    kept.prepare(path, system_of(NEWER), [])
    assert {stat.S_IMODE(image.stat().st_mode) for image in path.parent.iterdir()} == {0o600}
    assert path.stat().st_blocks * 512 >= path.stat().st_size


def test_a_host_without_room_is_refused_before_the_boot(path, monkeypatch):
    use(path, {"/thesis": b"the only copy"})
    usage = shutil.disk_usage(path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=MEGABYTE))
    with pytest.raises(MetrixError, match="too little room"):
        kept.prepare(path, system_of(NEWER), [])
    assert {b"the only copy", b"ls 1"} <= contents(path)


def test_the_users_changes_to_the_builds_files_survive(path):
    use(path, {"/bin/ls": Node(stat.S_IFREG | 0o4750, b"ls 1", uid=5), "/dev/stderr": b"fatal\n",
               "/etc/passwd": regular(b"root:0:mine\nstudent:/tmp\nann:7\n", 0o600),
               "/home/student/note": b"root's"})
    kept.prepare(path, system_of(NEWER | {
        "/etc/passwd": b"root:0\nstudent:/home/student\n", "/dev/stderr": Node(stat.S_IFCHR, device=9),
        "/home/student": Node(stat.S_IFDIR | 0o700, uid=1000)}), [])
    files = disk.read_files(path)
    assert (files["/bin/ls"].data, modes(files)["/bin/ls"], files["/bin/ls"].uid) == (b"ls 2", 0o4750, 5)
    assert files["/etc/passwd"].data == b"root:0:mine\nstudent:/home/student\nann:7\n"
    assert tree.is_private(files["/etc/passwd"].mode) and files["/home/student"].uid == 1000
    assert (files["/dev/stderr"].device, files["/dev/stderr.old"].data) == (9, b"fatal\n")
    assert files["/home/student.old/note"].data == b"root's"


def test_putting_a_file_again_spares_the_guests_edits(path, tmp_path):
    use(path, {"/notes": Node(stat.S_IFREG | 0o644, b"edited", mtime=1_700_000_000)})
    (tmp_path / "notes").write_text("first draft")
    for _ in range(2):
        kept.prepare(path, system_of(BUILT), [], [(tmp_path / "notes", "/notes")])
    assert {name: node.data for name, node in disk.read_files(path).items() if "notes" in name} == {
        "/notes": b"first draft", "/notes.old": b"edited"}


@pytest.fixture
def folder(tmp_path):
    """Public, with files and folders of both kinds."""
    top = tmp_path / "in"
    for name, mode in (("", 0o755), ("open", 0o664), ("secret", 0o640), ("tool", 0o700), ("dir", 0o750),
                       ("dir/inside", 0o644)):
        (top / name).mkdir() if name in ("", "dir") else (top / name).write_text(name)
        (top / name).chmod(mode)
    return top


def modes(files):
    return {name: stat.S_IMODE(node.mode) for name, node in files.items()}


def test_what_is_private_stays_so_in_and_out(folder, tmp_path):
    files = make_tree({"/tmp": directory(0o1777)})
    tree.put(files, folder, "/in")
    tree.put(files, folder / "dir", "/tmp")
    assert modes(files) == {"/": 0o755, "/in": 0o755, "/in/open": 0o644, "/in/secret": 0o600,
                            "/in/tool": 0o700, "/in/dir": 0o700, "/in/dir/inside": 0o644, "/tmp": 0o1777,
                            "/tmp/inside": 0o600}
    (tmp_path / "out").mkdir()
    (tmp_path / "out/secret").write_text("an earlier, public copy")
    tree.get(files, "/", str(tmp_path / "all"))
    tree.get({"/in/secret": files["/in/secret"]}, "/in/secret", str(tmp_path / "out"))
    wanted = {"all/in/secret": 0o600, "all/in/tool": 0o700, "all/in/dir": 0o700, "out/secret": 0o600}
    assert {name: stat.S_IMODE((tmp_path / name).stat().st_mode) for name in wanted} == wanted


def test_the_builds_own_files_are_public_whatever_the_umask(folder):
    found = modes(disk.make_root(folder))
    assert (found["/secret"], found["/tool"], found["/dir"]) == (0o644, 0o755, 0o755)


def test_holes_stay_holes_in_and_out(metrix, folder, path, tmp_path):
    with open(folder / "huge", "wb") as file:
        os.pwrite(file.fileno(), b"middle", 1 << 32)
        file.truncate(1 << 33)
    assert metrix("volume", folder, path).returncode == 0
    assert path.stat().st_size < 12 * MEGABYTE and stat.S_IMODE(path.stat().st_mode) == 0o600
    with open(path, "rb") as image:
        tree.get(Volume(image).tree("/huge"), "/huge", str(tmp_path / "back"))
    with open(tmp_path / "back", "rb") as back:
        assert sparse.read(back) == Sparse(1 << 33, ((1 << 32, b"middle".ljust(BLOCK_SIZE, b"\0")),))


def test_get_keeps_the_old_file_if_the_new_one_does_not_fit(tmp_path):
    (tmp_path / "file").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    code = f"from metrixlib.tree import *; get({{'/f': regular(bytes(9000))}}, '/f', '{tmp_path}/file')"
    done = subprocess.run([sys.executable, "-Bc", code], cwd=host.TOP / "tools", capture_output=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1])))
    assert b"too large" in done.stderr and (tmp_path / "file").read_text() == "old"


def scribble(image, offset=0):
    """Changes a file, as a guest would."""
    with open(image, "r+b") as file:
        volume = Volume(file, offset)
        os.pwrite(file.fileno(), b"work", offset + volume.inode_position(volume.lookup("/lost+found")) + 24)
    return image.read_bytes()


def test_volume_replaces_only_what_it_made(metrix, folder):
    image = folder / "disk.img"
    image.write_bytes(bytes(MEGABYTE))
    for _ in range(2):
        assert metrix("volume", folder, image).returncode == 0
    with open(image, "rb") as file:
        assert "/disk.img" not in Volume(file).tree()
    for target, before in ((image, scribble(image)), (folder / "open", b"open")):
        done = metrix("volume", folder, target)
        assert b"holds work" in done.stderr and done.returncode == 125 and target.read_bytes() == before


@pytest.mark.parametrize("options", [
    "--disk A --log A", "--disk A --get /x:L", "--put A:/x --log L", "--disk L --nic pro100 --capture A",
    "--log A --nic pro100 --capture L", "--get /x:A --log A"])
def test_a_run_does_not_write_one_of_its_files_over_another(metrix, tmp_path, options):
    (tmp_path / "A").write_bytes(before := b"work" * MEGABYTE)
    (tmp_path / "L").symlink_to("A")
    words = [re.sub("[AL]", lambda name: str(tmp_path / name[0]), word) for word in options.split()]
    done = metrix("run", "--emu", "qemu", *words, "--", "echo x >/x")
    assert b"in use by this run" in done.stderr and (tmp_path / "A").read_bytes() == before


def test_get_of_a_folder_spares_the_disk_inside_it(tmp_path):
    (tmp_path / "spare.img").write_text("work")
    with pytest.raises(MetrixError, match="in use"):
        tree.get(make_tree({"/spare.img": b""}), "/", str(tmp_path), [tmp_path / "spare.img"])
    assert (tmp_path / "spare.img").read_text() == "work"


@pytest.fixture
def top(tmp_path, monkeypatch):
    """Stands in for the top of the tree."""
    for name, place in (("TOP", ""), ("BUILD", "build"), ("FOLDER", ".metrix"),
                        ("SECOND_NAMES", ".metrix/built")):
        monkeypatch.setattr(safekeeping, name, tmp_path / place)
    monkeypatch.setattr(host, "WORK_FOLDERS", [tmp_path / each.name for each in host.WORK_FOLDERS])
    (tmp_path / ".gitignore").write_bytes((host.TOP / ".gitignore").read_bytes())
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    return tmp_path


def test_git_clean_spares_the_users_work_and_git_add_ignores_it(top):
    for folder in host.WORK_FOLDERS:
        host.make_folder(folder)
        (folder / "work").write_text("the only copy")
    for command in ("add -A", "clean -xdfq", "clean -Xdfq"):
        subprocess.run(["git", *command.split()], cwd=top, check=True)
    assert len(list(top.glob("*/work"))) == 3
    assert subprocess.check_output(["git", "ls-files"], cwd=top) == b".gitignore\n"


@pytest.mark.parametrize("deleted", [False, True])
def test_a_built_image_that_was_used_is_set_aside(top, deleted):
    def build():
        with safekeeping.rebuilding(image):
            disk.write_disk(image, system_of(BUILT), megabytes=2)

    (image := top / "build/disk.img").parent.mkdir()
    build()
    build()
    used = scribble(image, disk.ROOT_OFFSET)
    if deleted:
        image.unlink()
    build()
    assert [spare.read_bytes() == used for spare in top.glob(".metrix/earlier-*")] == [True]


def test_the_shipped_images_hold_no_work(build):
    images = [build("all") / name for name in ("disk.img", "metrix.img", "metrix.iso")]
    assert not any(map(safekeeping.holds_work, images))
