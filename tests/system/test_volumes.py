"""Volumes in a running machine, judged afterwards by fsck and The Sleuth Kit."""

import random
import re
from pathlib import Path

import pytest

import sleuthkit
from fsck_support import expect
from ufs_editor import CLEAN, Volume, makefs


@pytest.fixture(scope="module")
def check(build):
    return lambda image: expect(0, build("user") / "user/bin/fsck", "-n", image)


def succeeds(result):
    assert result.status == 0, result.stdout + result.stderr + result.console
    return result.stdout


def files_on(image):
    return {path: sleuthkit.contents(image, number)
            for path, (kind, number) in sleuthkit.listing(image).items() if kind == "r"}


def real_files(count):
    """A seeded choice of the host's headers, by path."""
    top = Path("/usr/include")
    paths = sorted(path for path in top.rglob("*") if re.fullmatch(r"[\w/.+-]+", str(path)))
    paths = [path for path in paths if path.is_file()]
    chosen = random.Random(1).sample(paths, min(count, len(paths)))
    return {str(path.relative_to(top)): path.read_bytes() for path in sorted(chosen)}


def plan(originals):
    """Returns commands that rearrange a copy of the files in /mnt/tree, and what they should leave."""
    generator = random.Random(2)
    files = {f"tree/{path}": data for path, data in originals.items()}
    commands = ["cp -R /source /mnt/tree", "cd /mnt", "mkdir moved"]
    for number, path in enumerate(list(files)):
        other, choice = generator.choice(list(files)), generator.randrange(8)
        if choice == 0:
            commands.append(f"rm {path}")
            del files[path]
        elif choice == 1:
            commands.append(f"mv {path} moved/{number}")
            files[f"moved/{number}"] = files.pop(path)
        elif choice == 2 and other != path:
            commands.append(f"mv {path} {other}")
            files[other] = files.pop(path)
        elif choice == 3:
            size = generator.randrange(2 * len(files[path]) + 1)
            commands.append(f"dd if=/dev/null of={path} bs=1 seek={size} 2>/dev/null")
            files[path] = files[path][:size].ljust(size, b"\0")
        elif choice == 4 and other != path:
            commands.append(f"cat {other} >>{path}")
            files[path] += files[other]
    commands += ["cp -R tree spare", "mv tree moved/tree", "rm -r spare", "cd /"]
    return commands, {re.sub("^tree/", "moved/tree/", path): data for path, data in files.items()}


@pytest.mark.parametrize("count, options, memory", [
    (80, "rw", 4),
    (40, "async", 32),
    pytest.param(3000, "rw", 32, marks=pytest.mark.full),
    pytest.param(3000, "async", 4, marks=pytest.mark.full),
])
def test_real_files_survive_copying_renaming_truncating_and_deleting(run, scratch_disk, check, count, options,
                                                                     memory):
    originals = real_files(count)
    commands, expected = plan(originals)
    megabytes = 16 + 4 * sum(map(len, originals.values())) // 2 ** 20
    disk = scratch_disk(megabytes)
    put = {f"/source/{path}": data for path, data in originals.items()}
    put["/work"] = "\n".join(["set -e", f"mount -o {options} /dev/hdb /mnt", *commands, "umount /mnt\n"])
    succeeds(run("sh /work", put=put, disk=disk, mem=memory, root_size=megabytes, timeout=900))
    check(disk)
    found = files_on(disk)
    assert found.keys() == expected.keys()
    assert [path for path in found if found[path] != expected[path]] == []


@pytest.mark.parametrize("block, fragment",
                         [(4096, 512), pytest.param(32768, 4096, marks=pytest.mark.full)])
def test_a_file_larger_than_memory_and_one_with_three_levels(run, check, tmp_path, block, fragment):
    data, disk = random.Random(3).randbytes(5_000_001), tmp_path / "disk"
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/original").write_bytes(data)
    makefs(disk, tmp_path / "tree", "16m", f"bsize={block},fsize={fragment},density=65536")
    far = 12 + block // 4 + (block // 4) ** 2
    output = succeeds(run(f"mount /dev/hdb /mnt && cd /mnt && cp original copy && "
                          f"echo far | dd of=sparse bs={block} seek={far} conv=notrunc && "
                          "cd / && umount /mnt && "
                          f"mount /dev/hdb /mnt && dd if=/mnt/sparse bs={block} skip={far} && umount /mnt",
                          disk=disk, mem=4, pc="486"))
    check(disk)
    volume = Volume(disk)
    assert output == "far\n" and volume.field("sparse", "sectors") == (4 * block) // 512
    assert sleuthkit.contents(disk, volume.number("copy")) == data


def test_a_dirty_volume_is_only_read_until_it_is_checked(run, scratch_disk, check):
    disk = scratch_disk(files={"/old": "old\n"})
    Volume(disk).put("B", CLEAN, 0)
    result = run("mount /dev/hdb /mnt; echo $?; mount -o ro /dev/hdb /mnt; cat /mnt/old; touch /mnt/new\n"
                 "mount -o remount,rw /mnt; echo $?; fsck -p /dev/hdb >/dev/null\n"
                 "mount -o remount,rw /mnt && echo new >/mnt/new && umount /mnt", disk=disk)
    assert succeeds(result).split() == ["1", "old", "1"]
    assert "Read-only" in result.stderr and result.console.count("hdb: the volume is not clean") == 2
    check(disk)
    assert files_on(disk) == {"old": b"old\n", "new": b"new\n"}


def attach(file):
    """QEMU's arguments for /dev/hdc."""
    return ["-drive", f"file={file},format=raw,if=ide,index=2,rerror=report,werror=report"]


def test_mounts_nest_and_are_busy_while_in_use(run, scratch_disk, check):
    outer, inner = scratch_disk(), scratch_disk(files={"/inner": "inner\n"})
    result = run("mount /dev/hdb /mnt; mkdir /mnt/sub; echo hidden >/mnt/sub/file; mount /dev/hdc /mnt/sub\n"
                 "cp /mnt/sub/inner /mnt/sub/../copy; mv /mnt/copy /mnt/sub/back; ls /mnt/sub\n"
                 "mount /dev/hdb /tmp; umount /mnt; (cd /mnt/sub; umount /mnt/sub)\n"
                 "mount -o remount,ro /mnt/sub 3>/mnt/sub/open\n"
                 "umount /mnt/sub && cat /mnt/sub/file && umount /mnt", disk=outer, extra=attach(inner))
    assert succeeds(result).split() == ["back", "inner", "lost+found", "hidden"]
    assert result.stderr.count("busy") == 4
    check(outer)
    check(inner)
    assert files_on(inner) == {"inner": b"inner\n", "back": b"inner\n", "open": b""}


def test_synced_files_survive_a_power_cut_and_all_survive_a_halt(boot):
    machine = boot()
    machine.command("mkdir /root/d; cp /bin/sh /root/d/synced; sync; echo late >/root/late")
    machine.machine.stop()
    machine = boot(reuse=machine.image)
    assert "not unmounted cleanly" in machine.transcript
    assert machine.command("cmp /bin/sh /root/d/synced && echo same; echo last >/root/last") == "same\n"
    machine.halt()
    machine = boot(reuse=machine.image)
    assert "not unmounted cleanly" not in machine.transcript
    assert machine.command("cat /root/last") == "last\n"


def with_bad_sector(disk, operation, position):
    rules = disk.with_suffix(".rules")
    rules.write_text(f'[inject-error]\nevent = "{operation}_aio"\niotype = "{operation}"\nerrno = "5"\n'
                     f'sector = "{position // 512}"\n')
    return attach(f"blkdebug:{rules}:{disk}")


def test_an_unreadable_sector_fails_only_its_file(run, scratch_disk, check):
    disk = scratch_disk(files={"/bad": bytes(8192), "/good": "good\n"})
    volume = Volume(disk)
    result = run("mount /dev/hdc /mnt; cat /mnt/bad; cat /mnt/good; rm /mnt/bad && umount /mnt",
                 extra=with_bad_sector(disk, "read", volume.field("bad", "db0") * volume.fsize))
    assert succeeds(result) == "good\n" and "Input/output error" in result.stderr
    check(disk)


def test_fsync_reports_an_unwritable_sector_and_the_file_can_be_removed(run, scratch_disk, check):
    disk = scratch_disk(files={"/bad": bytes(1000)})
    volume = Volume(disk)
    result = run("mount /dev/hdc /mnt; echo new | dd of=/mnt/bad conv=notrunc,fsync; echo $?\n"
                 "rm /mnt/bad && umount /mnt", opt=["flusher.interval=3600"],
                 extra=with_bad_sector(disk, "write", volume.field("bad", "db0") * volume.fsize))
    assert succeeds(result) == "1\n" and "Input/output error" in result.stderr
    check(disk)


def test_an_unwritable_directory_stops_the_volume(run, scratch_disk, build):
    disk = scratch_disk(files={"/dir/old": "old\n"})
    volume = Volume(disk)
    result = run("mount /dev/hdc /mnt; touch /mnt/dir/new; touch /mnt/other; cat /mnt/dir/old; umount /mnt",
                 extra=with_bad_sector(disk, "write", volume.field("dir", "db0") * volume.fsize))
    assert succeeds(result) == "old\n" and re.search("Input/output error\n.*Read-only", result.stderr)
    assert "now read-only and needs fsck" in result.console and volume.get("B", CLEAN) == 0
    expect(0, build("user") / "user/bin/fsck", "-p", disk)


def test_a_damaged_directory_is_named_in_the_log(run, scratch_disk):
    disk = scratch_disk(files={"/dir/file": "x", "/good": "good\n"})
    volume = Volume(disk)
    volume.put("H", volume.field("dir", "db0") * volume.fsize + 4, 0)  # the first entry's length
    result = run("mount /dev/hdb /mnt; ls /mnt/dir; cat /mnt/good; umount /mnt", disk=disk)
    assert succeeds(result) == "good\n" and "Input/output error" in result.stderr
    assert f"hdb: inode {volume.number('dir')}: directory entry has a bad length" in result.console
    assert volume.get("B", CLEAN) == 0


@pytest.mark.full
def test_links_are_safe_before_their_lab_is_solved(run, check, tmp_path):
    (tmp_path / "tree").mkdir()
    for name, target in {"short": "x" * 59, "long": "y" * 60, "kept": "z" * 59}.items():
        (tmp_path / "tree" / name).symlink_to(target)
    makefs(tmp_path / "disk", tmp_path / "tree")
    succeeds(run("mount /dev/hdb /mnt && rm /mnt/short /mnt/long && mv /mnt/kept /mnt/moved && umount /mnt",
                 disk=tmp_path / "disk", stage=0))
    check(tmp_path / "disk")
    volume = Volume(tmp_path / "disk")
    assert list(sleuthkit.listing(volume.path)) == ["moved"]
    assert volume.data[volume.inode("moved") + 40:][:60] == b"z" * 59 + b"\0"
