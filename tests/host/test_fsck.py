"""fsck on makefs images that are damaged on purpose. Random damage and power cuts use a sanitized build."""

import random
import shutil
import struct

import pytest

from fsck_support import execute, expect, sanitized_fsck, write_sample_tree
from ufs_editor import CLEAN, SUPERBLOCK, Volume, makefs, tool


@pytest.fixture(scope="module")
def fsck(build):
    return build("build/user/bin/fsck") / "user/bin/fsck"


@pytest.fixture(scope="module")
def checked_fsck(tmp_path_factory):
    return sanitized_fsck(tmp_path_factory.mktemp("sanitized"))


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return write_sample_tree(tmp_path_factory.mktemp("tree"))


@pytest.fixture(scope="module")
def original(tree, tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "image"
    makefs(path, tree)
    return Volume(path)


@pytest.fixture
def volume(original, tmp_path):
    yield Volume(shutil.copy(original.path, tmp_path / "image"))
    (tmp_path / "image").unlink()


def last_block(v):
    """The address of a free block."""
    return v.size - v.frag


def half_moved_directory(v):
    v.add_links("other", 1)
    v.point("a/b/..", "other")
    v.unlink("a/b")


def cut_rename(old, new, steps):
    """The kernel's first writes when it renames a directory over an empty one."""
    def damage(v):
        parent, marked = new.rpartition("/")[0], v.entry(old)
        if old.rpartition("/")[0] != parent:
            v.add_links(parent, 1)
        if steps > 1:
            v.point(new, old)
        if steps > 2:
            v.point(f"{old}/..", parent)
        v.put("B", marked + 6, 0)
    return damage


def half_removed_directory(v):
    v.set(v.unlink("empty"), links=0, size=0, db0=0, sectors=0)


def half_truncated(v):
    v.set("large", size=20 * v.bsize)


def many_nameless(v):
    for name, _ in list(v.entries("many"))[2:]:
        v.unlink(f"many/{name}")


def lost_found_is_a_file(v):
    v.unlink("block")
    last = list(v.entries(""))[-1][1]
    spare, length = last + 32, v.get("H", last + 4)
    v.data[spare:spare + 20] = struct.pack("<IHBB12s", v.number("medium"), length - 32, 8, 10, b"lost+found")
    v.put("H", last + 4, 32)
    v.add_links("medium", 1)


def loop(v):
    v.point("a/b/c/three", "a")
    v.unlink("a")


def dots_overwritten(v):
    at = v.block("other", 0)
    v.put("B", at + 8, ord("z"))
    v.put("B", at + 20, ord("z"))


def indirect_points_at_itself(v):
    v.set("nothing", size=2**40, ib2=last_block(v))
    for index in range(v.bsize // 4):
        v.put("I", last_block(v) * v.fsize + 4 * index, last_block(v))


# Each case: the damage, part of the message, and the files whose contents may be lost or changed.
CRASHES = {
    "dirty flag": (lambda v: None, "not unmounted cleanly", []),
    "file links high": (lambda v: v.add_links("small", 3), "link count is 5, should be 2", []),
    "directory links high": (lambda v: v.add_links("a", 1), "link count is 4, should be 3", []),
    "nameless file": (lambda v: v.unlink("large"), "has no name", []),
    "nameless link": (lambda v: v.unlink("short"), "has no name", []),
    "nameless directory": (lambda v: v.unlink("a"), "has no name", []),
    "nameless empty file": (lambda v: v.unlink("nothing"), "is empty", ["nothing"]),
    "deleted while open": (lambda v: v.set(v.unlink("large"), links=0), "was deleted", ["large"]),
    "half moved directory": (half_moved_directory, "has no name", []),
    "rename begun": (cut_rename("a/b", "empty", 1), "was being renamed", []),
    "rename with two names": (cut_rename("a/b", "empty", 2), "was being renamed", []),
    "rename all but done": (cut_rename("a/b", "empty", 3), "was being renamed", []),
    "half removed directory": (half_removed_directory, "was deleted", []),
    "half truncated": (half_truncated, "indirect address past the end", ["large"]),
    "many nameless": (many_nameless, "has no name", []),
    "lost+found is a file": (lost_found_is_a_file, "has no name", []),
    "sectors": (lambda v: v.set("medium", sectors=2), "count of sectors", []),
    "inode map": (lambda v: v.fill(v.group(0) + v.get("I", v.group(0) + 92), 4), "wrong maps", []),
    "fragment map": (lambda v: v.fill(v.group(0) + v.get("I", v.group(0) + 96), 99, 255), "wrong maps", []),
    "cluster map": (lambda v: v.fill(v.group(3) + v.get("I", v.group(3) + 108), 20), "wrong maps", []),
    "cluster counts": (lambda v: v.put("I", v.group(1) + v.get("I", v.group(1) + 104) + 4, 9), "maps", []),
    "free runs": (lambda v: v.put("I", v.group(1) + 60, 77), "wrong maps", []),
    "group counts": (lambda v: v.put("I", v.group(2) + 28, 1), "wrong maps", []),
    "summary": (lambda v: v.fill(v.csaddr * v.fsize, 32), "wrong summary", []),
    "totals": (lambda v: v.fill(SUPERBLOCK + 192, 16), "wrong totals", []),
    "wide totals": (lambda v: v.fill(SUPERBLOCK + 1008, 32), "wrong totals", []),
}
DAMAGE = {
    "links low": (lambda v: v.add_links("small", -1), "link count is 1, should be 2", []),
    "named with no links": (lambda v: v.set("large", links=0), "link count is 0, should be 1", []),
    "free inode named": (lambda v: v.fill(v.inode("medium"), 128), "names a free inode", ["medium"]),
    "free inode not blank": (lambda v: v.set(v.ncg * v.ipg - 1, db3=77), "free, yet", []),
    "bad type": (lambda v: v.set("medium", mode=0o170644), "impossible", ["medium"]),
    "bad size": (lambda v: v.set("medium", size=2**63), "impossible", ["medium"]),
    "bad address": (lambda v: v.set("medium", db1=v.size), "outside the data area", ["medium"]),
    "address in metadata": (lambda v: v.set("medium", db1=v.iblkno), "outside the data area", ["medium"]),
    "bad indirect": (lambda v: v.set("large", ib0=2**32 - 8), "outside the data area", ["large"]),
    "address past the end": (lambda v: v.set("small", db5=last_block(v)), "direct address past", []),
    "shared block": (lambda v: v.set("block", db0=v.field("medium", "db1")), "owned twice", ["block"]),
    "shared block 2": (lambda v: v.set("medium", db1=v.field("block", "db0")), "owned twice", ["medium"]),
    "shared fragments": (lambda v: v.set("other/x", db0=v.field("block", "db0") + 3), "twice", ["other/x"]),
    "shared indirect": (lambda v: v.set("second", ib0=v.field("large", "ib0")), "owned twice", ["second"]),
    "data as indirect": (lambda v: v.set("large", ib0=v.field("second", "db0")), "owned twice", ["large"]),
    "data as indirect 2": (lambda v: v.set("second", ib0=v.field("large", "db0")), "twice", ["second"]),
    "indirect as data": (lambda v: v.set("block", db0=v.field("large", "ib0")), "owned twice", ["block"]),
    "data as directory": (lambda v: v.set("other", db0=v.field("block", "db0")), "owned twice", []),
    "indirect points at itself": (indirect_points_at_itself, "owned twice", ["nothing"]),
    "hole in a directory": (lambda v: v.set("many", db1=0), "has a hole", []),
    "directory without blocks": (lambda v: v.set("a", db0=0), "has a hole", []),
    "directory size": (lambda v: v.set("a", size=100), "bad size", []),
    "entry length": (lambda v: v.put("H", v.block("many", 1) + 4, 0), "malformed entry", []),
    "entry past its chunk": (lambda v: v.put("H", v.entry("a/one") + 4, 600), "malformed entry", []),
    "entry inode": (lambda v: v.put("I", v.entry("medium"), 2**31), "bad inode number", []),
    "entry type": (lambda v: v.put("B", v.entry("medium") + 6, 4), "wrong type", []),
    "slash in a name": (lambda v: v.put("H", v.entry("medium") + 9, 0x1b2f), '"m/\\033ium"', []),
    "name twice": (lambda v: v.put("B", v.entry("other/x") + 8, ord("y")), "stands twice", []),
    "name twice, far apart": (lambda v: v.put("3s", list(v.entries("many"))[-1][1] + 8,
                                              list(v.entries("many"))[2][0][:3].encode()), "twice", []),
    "wrong dot": (lambda v: v.point("a/.", "other"), "missing or wrong", []),
    "wrong dot-dot": (lambda v: v.point("a/b/..", "other"), '".." is', []),
    "no dots": (dots_overwritten, "missing or wrong", []),
    "second name": (lambda v: v.point("other/x", "a"), "second name", []),
    "second name, found first": (lambda v: v.point("block", "a/b/c"), "second name", []),
    "name for the root": (lambda v: v.point("other/x", 2), "second name", []),
    "loop": (loop, "inside itself", []),
    "no root": (lambda v: v.fill(v.inode(2), 128), "root directory is lost", ["nothing"]),
    "group header": (lambda v: v.fill(v.group(1), v.cgsize, 0x55), "bad magic", []),
    "group offsets": (lambda v: v.put("I", v.group(1) + 96, 2**32 - 1), "misplaced maps", []),
}
LOST_SUPERBLOCKS = {
    "zeroed": lambda v: v.fill(SUPERBLOCK, 8192),
    "first spare too": lambda v: v.fill(0, v.iblkno * v.fsize),
    "impossible": lambda v: v.put("I", SUPERBLOCK + 188, 0),
    "plausible": lambda v: v.put("I", SUPERBLOCK + 1320, 0),
}


def assert_repaired(fsck, volume, original, casualties):
    """A second check is clean, and every file but the casualties is there under some name."""
    expect(0, fsck, "-n", volume.path)
    contents = set(volume.files().values())
    assert {path for path, data in original.files().items() if data not in contents} <= set(casualties)


@pytest.mark.parametrize("block, fragment", [(4096, 512), (8192, 1024), (16384, 2048), (32768, 4096),
                                             (4096, 4096), (8192, 4096), (8192, 2048)])
def test_maps_are_rebuilt_as_makefs_made_them(fsck, tree, tmp_path, block, fragment):
    makefs(tmp_path / "image", tree, "10016k", f"bsize={block},fsize={fragment},density=8192")
    v = Volume(tmp_path / "image")
    before = v.data[:]
    expect(0, fsck, "-n", v.path)
    expect(0, fsck, "-y", v.path)
    assert v.data[:] == before
    for group in range(v.ncg):
        v.fill(v.group(group) + 174, v.cgsize - 174, 0x5a)
        v.fill(v.group(group) + 52, 32)
    expect(0, fsck, "-pf", v.path)
    assert v.data[2 * SUPERBLOCK:] == before[2 * SUPERBLOCK:]


@pytest.mark.parametrize("name", CRASHES)
def test_preen_repairs_what_a_crash_leaves(fsck, volume, original, name):
    damage, message, casualties = CRASHES[name]
    damage(volume)
    volume.put("B", CLEAN, 0)
    before = volume.data[:]
    assert message in expect(4, fsck, "-n", volume.path)
    assert volume.data[:] == before
    assert message in expect(0, fsck, "-p", volume.path)
    assert_repaired(fsck, volume, original, casualties)


@pytest.mark.parametrize("name", DAMAGE)
def test_other_damage_needs_consent(fsck, volume, original, name):
    damage, message, casualties = DAMAGE[name]
    damage(volume)
    before = volume.data[:]
    assert message in expect(4, fsck, "-n", volume.path)
    assert volume.data[:] == before
    assert "fsck -y" in expect(4, fsck, "-p", "-f", volume.path)
    assert volume.get("B", CLEAN) == 0
    assert message in expect(1, fsck, "-y", volume.path)
    assert_repaired(fsck, volume, original, casualties)


@pytest.mark.parametrize("name", LOST_SUPERBLOCKS)
def test_a_spare_replaces_the_superblock(fsck, volume, original, name):
    LOST_SUPERBLOCKS[name](volume)
    assert "bad primary superblock" in expect(4, fsck, "-n", volume.path)
    expect(1, fsck, "-y", volume.path)
    expect(0, fsck, "-n", volume.path)
    assert volume.files() == original.files()


def test_the_name_that_dot_dot_confirms_is_kept(fsck, volume):
    volume.point("block", "a/b/c")
    expect(1, fsck, "-y", volume.path)
    assert "a/b/c/three" in volume.files()


@pytest.mark.parametrize("old, steps, kept", [("a/b", 1, "a/b"), ("a/b", 2, "empty"), ("a/b", 3, "empty"),
                                              ("a", 2, "empty"), ("other", 2, "empty")])
def test_a_directory_that_was_being_renamed_keeps_one_name(fsck, volume, old, steps, kept):
    number = volume.number(old)
    cut_rename(old, "empty", steps)(volume)
    expect(0, fsck, "-pf", volume.path)
    expect(0, fsck, "-n", volume.path)
    assert [path for path in volume.files() if volume.number(path) == number] == [kept]


def test_other_tools_find_what_was_saved(fsck, volume, tree):
    large, directory = volume.unlink("large"), volume.unlink("a")
    many_nameless(volume)
    expect(0, fsck, "-pf", volume.path)
    for saved, path in [(f"#{large}", "large"), (f"#{directory}/b/two", "a/b/two")]:
        contents = (tree / path).read_bytes()
        assert tool("grub-fstest", volume.path, "cat", f"(loop0)/lost+found/{saved}") == contents
        number = int(tool("ifind", "-n", f"/lost+found/{saved}", volume.path))
        assert tool("icat", volume.path, number) == contents
    assert volume.field("lost+found", "mode") == 0o40700


def test_names_in_lost_found_are_not_reused(fsck, volume):
    number = volume.unlink("medium")
    expect(0, fsck, "-pf", volume.path)
    volume.add_links("block", 1)
    volume.point(f"lost+found/#{number}", "block")
    expect(0, fsck, "-pf", volume.path)
    assert volume.number(f"lost+found/#{number}.1") == number


def test_lost_found_grows_past_its_direct_blocks(checked_fsck, tmp_path):
    (tmp_path / "tree/all").mkdir(parents=True)
    for number in range(3500):
        (tmp_path / f"tree/all/{number}").symlink_to(f"target{number}")
    makefs(tmp_path / "image", tmp_path / "tree", "8m", "bsize=4096,fsize=512,density=1024")
    v = Volume(tmp_path / "image")
    v.fill(v.inode(v.unlink("all")), 128)
    expect(0, checked_fsck, "-pf", v.path)
    expect(0, checked_fsck, "-n", v.path)
    assert v.field("lost+found", "size") > 13 * v.bsize
    assert set(v.files().values()) == {None, *(f"target{number}".encode() for number in range(3500))}


def full_volume(folder, names):
    """It has no free block, and no lost+found. Its files hold their own names."""
    (folder / "tree").mkdir()
    for name in ("filler", *names):
        (folder / "tree" / name).parent.mkdir(exist_ok=True)
        (folder / "tree" / name).write_bytes(name.encode().ljust(4096 if name == "filler" else 0))
    makefs(folder / "image", folder / "tree", "2m", "bsize=4096,fsize=4096,density=4096")
    v = Volume(folder / "image")
    listing = tool("blkls", "-l", "-A", v.path).split()
    indirect, *free = (int(line[:-2]) for line in listing if line.endswith(b"|f"))
    v.data[indirect * 4096:(indirect + 1) * 4096] = struct.pack(f"<{len(free)}I", *free).ljust(4096, b"\0")
    v.set("filler", ib0=indirect, size=(12 + len(free)) * 4096)
    return v


def test_without_room_in_lost_found_another_directory_takes_the_name(fsck, checked_fsck, tmp_path):
    v = full_volume(tmp_path, ["folder/inner", "single"])
    folder, single = v.unlink("folder"), v.unlink("single")
    assert "no room in lost+found" in expect(4, fsck, "-pf", v.path)
    assert f"is now #{single} in directory 2" in expect(1, checked_fsck, "-y", v.path)
    expect(0, fsck, "-n", v.path)
    assert (v.files()[f"#{folder}/inner"], v.files()[f"#{single}"]) == (b"folder/inner", b"single")
    assert (v.field(folder, "mode"), v.field(single, "mode")) == (0o40700, 0o100600)


def test_without_room_in_any_directory_a_file_is_kept_until_there_is(fsck, checked_fsck, tmp_path):
    v = full_volume(tmp_path, ["folder/inner", "single"])
    folder, single, filler = v.number("folder"), v.number("single"), v.number("filler")
    # Names for the filler take up every byte of the root's one block.
    entries = [struct.pack("<IHBB", filler, size, 8, size - 9) + b"%0*d\0" % (size - 9, number)
               for number, size in enumerate([244, 244, *[256] * 14])]
    v.put("H", v.entry("..") + 4, 12)
    v.data[v.block("", 0) + 24:v.block("", 0) + 4096] = b"".join(entries)
    v.set("", size=4096)
    v.set(filler, links=len(entries))
    for _ in range(2):
        assert "2 of its files have no name yet" in expect(4, checked_fsck, "-y", v.path)
        assert v.get("B", CLEAN) == 1
    v.unlink(list(dict(v.entries("")))[4])
    expect(1, checked_fsck, "-y", v.path)
    expect(0, fsck, "-n", v.path)
    assert (v.files()[f"#{folder}/inner"], v.files()[f"#{single}"]) == (b"folder/inner", b"single")


def test_the_spares_of_an_earlier_volume_are_not_restored_over_a_newer_one(fsck, volume):
    tool("mformat", "-i", volume.path, "-T", 8192, "-h", 2, "-s", 32, "::")
    volume.fill(SUPERBLOCK, 2048)
    before = volume.data[:]
    assert "it holds a FAT filesystem" in expect(8, fsck, "-y", volume.path)
    assert volume.data[:] == before


def test_preen_skips_a_clean_volume_in_silence(fsck, volume):
    volume.add_links("small", -1)
    assert expect(0, fsck, "-p", volume.path) == ""


@pytest.mark.parametrize("answers, status, repaired",
                         [("y\nwhat\nyes\n", 1, 2), ("y\nn\n", 4, 1), ("n\ny\n", 4, 0), ("", 4, 0)])
def test_questions(fsck, volume, answers, status, repaired):
    volume.set("medium", links=0)
    volume.set("large", links=0)
    assert "correct it? [y/n]" in expect(status, fsck, volume.path, answers=answers)
    assert volume.field("medium", "links") + volume.field("large", "links") == repaired
    assert volume.get("B", CLEAN) == (repaired != 1)


def test_classic_style(fsck, volume):
    volume.put("B", SUPERBLOCK + 211, 0)
    volume.fill(SUPERBLOCK + 860, 452)
    volume.unlink("medium")
    expect(0, fsck, "-pf", volume.path)
    expect(0, fsck, "-n", volume.path)
    assert volume.data[SUPERBLOCK + 860:SUPERBLOCK + 1312] == bytes(452)
    for header in map(volume.group, range(volume.ncg)):
        free_blocks = volume.get("I", header + 28)
        assert volume.get("I", header + 168) == volume.get("H", header + 172) == free_blocks > 0


@pytest.mark.parametrize("flags, cause", [(2, "soft updates"), (10, "journal"), (0x4000, "unknown feature")])
def test_foreign_features_are_only_read(fsck, volume, flags, cause):
    volume.put("I", SUPERBLOCK + 1312, flags)
    expect(0, fsck, "-n", volume.path)
    assert cause in expect(8, fsck, "-y", volume.path)


@pytest.mark.parametrize("options, cause", [(["-o", "version=2"], "UFS2"), (["-B", "be"], "big-endian")])
def test_foreign_formats_are_named(fsck, tree, tmp_path, options, cause):
    tool("makefs", "-t", "ffs", "-s", "8m", *options, tmp_path / "image", tree)
    assert cause in expect(8, fsck, "-y", tmp_path / "image")


def test_what_cannot_be_checked(fsck, original, tmp_path):
    for data, cause in [(b"", "not a UFS"), (b"junk" * 99999, "not a UFS"),
                        (original.data[:-512], "larger than the device")]:
        (tmp_path / "image").write_bytes(data)
        for mode in ("-p", "-y"):
            assert cause in expect(8, fsck, mode, tmp_path / "image")
        assert (tmp_path / "image").read_bytes() == data
    assert "No such file" in expect(8, fsck, tmp_path / "missing")
    assert "usage" in expect(8, fsck, "-n", "-y", original.path)


def states_after_a_cut(image, log, generator):
    """Yields the image at each flush, and before that with a random half of the sectors since the last."""
    image, pending = bytearray(image), []
    while log:
        offset, length = struct.unpack_from("<QQ", log)
        pending += [(offset + at, log[16 + at:16 + at + 512]) for at in range(0, length, 512)]
        log = log[16 + length:]
        if length == 0:
            generator.shuffle(pending)
            for share in (pending[:len(pending) // 2], pending[len(pending) // 2:]):
                for at, sector in share:
                    image[at:at + 512] = sector
                if share:
                    yield image
            pending = []
    assert not pending


@pytest.mark.parametrize("mode, names", [
    ("-p", ["half moved directory", "half removed directory", "half truncated", "nameless link", "totals"]),
    ("-p", ["rename with two names"]),
    ("-y", ["data as indirect", "shared fragments", "loop"]),
    *(pytest.param("-p", [name], marks=pytest.mark.full) for name in CRASHES),
    *(pytest.param("-y", [name], marks=pytest.mark.full) for name in DAMAGE if "itself" not in name),
], ids=str)
def test_a_cut_during_repair_does_no_harm(fsck, checked_fsck, volume, original, tmp_path, mode, names):
    cases = [(CRASHES | DAMAGE)[name] for name in names]
    for damage, _, _ in cases:
        damage(volume)
    volume.put("B", CLEAN, 0)
    before = volume.data[:]
    expect(int(mode == "-y"), checked_fsck, mode, volume.path, WRITE_LOG=str(tmp_path / "log"))
    cuts = 0
    for image in states_after_a_cut(before, (tmp_path / "log").read_bytes(), random.Random(2)):
        volume.data[:] = image
        was_clean = volume.get("B", CLEAN) == 1
        expect(int(mode == "-y" and not was_clean), checked_fsck, mode, volume.path)
        assert_repaired(fsck, volume, original, [path for case in cases for path in case[2]])
        cuts += 1
    assert cuts >= 3


def corrupt(v, generator, regions):
    for _ in range(generator.choice([1, 2, 5, 20, 100])):
        start, length = generator.choice(generator.choice(regions))
        at, kind = start + generator.randrange(length), generator.randrange(10)
        if kind < 4:
            v.data[at] ^= 1 << generator.randrange(8)
        elif kind < 8:
            v.put("I", at & ~3, generator.choice([0, 2**32 - 1, generator.randrange(140),
                                                  generator.randrange(v.size),
                                                  generator.randrange(v.size // 16) * v.frag]))
        elif kind == 8:
            v.data[at & ~127:(at & ~127) + 128] = generator.randbytes(128)
        else:
            source = generator.choice(generator.choice(regions))[0] & ~511
            v.data[at & ~511:(at & ~511) + 512] = v.data[source:source + 512]


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 1500), marks=pytest.mark.full)], ids=str)
def test_random_damage_is_repaired_in_one_run(fsck, checked_fsck, volume, original, seeds):
    v, paths = original, ["", *original.files()]
    folders = [path for path in paths if v.field(path, "mode") >> 12 == 4]
    regions = [[(SUPERBLOCK, 212), (SUPERBLOCK + 1312, 64), *((v.group(n), 400) for n in range(v.ncg))],
               [(v.inode(path), 108) for path in folders],
               [(v.inode(path), 108) for path in paths if not path.startswith("many/")],
               [(v.block(path, 0), 100) for path in folders] + [(v.block("many", 1), 3000)],
               [(v.field(path, "ib0") * v.fsize, 200) for path in ("large", "second")]]
    for seed in seeds:
        print("seed", seed)
        volume.data[:] = original.data
        corrupt(volume, random.Random(seed), regions)
        before = volume.data[:]
        looked = execute(checked_fsck, "-n", volume.path)
        assert looked.returncode in (0, 4), looked.stdout
        assert volume.data[:] == before
        repair = execute(checked_fsck, "-y", volume.path)
        if "only be checked with -n" in repair.stdout:
            assert volume.data[:] == before
            continue
        assert repair.returncode == (1 if looked.returncode else 0), repair.stdout
        expect(0, fsck, "-n", volume.path)
        volume.files()
