"""Volumes in a running machine, judged afterwards by fsck and The Sleuth Kit."""

import os
import random
import re
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import pytest

import sleuthkit
from fsck_support import expect
from media_support import slow
from metrixlib.disk import PARTITION_TABLE_OFFSET, ROOT_OFFSET, write_disk
from ufs_editor import CLEAN, GEOMETRY, SUPERBLOCK, Volume, makefs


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
    assert result.stdout == "old\n" and re.search("Input/output error\n.*Read-only", result.stderr)
    assert "now read-only and needs fsck" in result.console and volume.get("B", CLEAN) == 0
    expect(0, build("user") / "user/bin/fsck", "-p", disk)


def with_unwritable_file(scratch_disk):
    disk = scratch_disk(files={"/bad": bytes(1000)})
    volume = Volume(disk)
    return with_bad_sector(disk, "write", volume.field("bad", "db0") * volume.fsize)


OVERWRITE = "mount /dev/hdc /mnt; echo new 1<>/mnt/bad"
GIVEN_UP = "kstat flusher.interval=1 >/dev/null; until mount | grep -q 'hdc.*(ro'; do sleep 0.2; done"


@pytest.mark.parametrize("command", ["sync", "umount /mnt", "mount -o remount,ro /mnt"])
@pytest.mark.parametrize("meanwhile", [":", GIVEN_UP], ids=["now", "earlier"])
def test_a_delayed_write_that_fails_reaches_the_user(run, scratch_disk, command, meanwhile):
    result = run(f"{OVERWRITE}; {meanwhile}; {command}; echo $?; mount | grep -c hdc",
                 extra=[*with_unwritable_file(scratch_disk), "-icount", "shift=4,sleep=off"])
    assert result.stdout.split() == ["1", "0" if "umount" in command else "1"]
    assert "/mnt: a write failed, so recent changes there may be lost: Input/output error" in result.stderr


@pytest.mark.parametrize("command, last", [("halt", "System halted"), slow("halt -f", "System halted"),
                                           slow("reboot", "Restarting")])
def test_so_it_does_at_the_end(boot, scratch_disk, command, last):
    console = boot(extra=with_unwritable_file(scratch_disk))
    console.send(f"{OVERWRITE}; {command}\r")
    ending = console.expect(last)
    assert re.findall(r"(\w+): a write FAILED", ending) == ["hdc"]


def test_a_remount_keeps_the_options_that_it_does_not_name(run, scratch_disk):
    result = run("mount -o async,nosuid,nodev,noexec,noatime /dev/hdb /mnt; mount -o remount,ro,dev /mnt\n"
                 "mount | grep hdb; /mnt/program", disk=scratch_disk(files={"/program": "#!/bin/sh\n"}))
    assert result.stdout.endswith("(ro,async,nosuid,noexec,noatime)\n") and result.status == 126


def test_remounting_read_only_during_a_removal_leaves_the_volume_clean(run, scratch_disk, check):
    disk = scratch_disk(files={f"/{folder}/{name}": "x" for folder in range(4) for name in range(20)})
    succeeds(run("""set -e; mount /dev/hdb /mnt; kstat watch.drive=2 watch.delay_ms=10
                    for n in 0 1 2 3; do
                        rm -r /mnt/$n 2>/dev/null & sleep 0.1$n
                        until mount -o remount,ro /mnt 2>/dev/null; do :; done
                        wait; mount -o remount,rw /mnt
                    done
                    touch /mnt/0 /mnt/1 /mnt/2; rm -r /mnt/* & sleep 0.05; halt -f""", disk=disk,
                 extra=["-icount", "shift=6,sleep=off"]))
    check(disk)


def test_a_damaged_directory_is_named_in_the_log(run, scratch_disk):
    disk = scratch_disk(files={"/dir/file": "x", "/good": "good\n"})
    volume = Volume(disk)
    volume.put("H", volume.field("dir", "db0") * volume.fsize + 4, 0)  # the first entry's length
    result = run("mount /dev/hdb /mnt; ls /mnt/dir; cat /mnt/good; umount /mnt", disk=disk)
    assert succeeds(result) == "good\n" and "Input/output error" in result.stderr
    assert f"hdb: inode {volume.number('dir')}: directory entry has a bad length" in result.console
    assert volume.get("B", CLEAN) == 0


IDENTIFIER, SUMMARY_SIZE, INODE_FORMAT, MAGIC = (SUPERBLOCK + at for at in (144, 156, 1324, 1372))
UFS2_MAGIC, UFS2_SUPERBLOCK = 0x19540119, 65536
BOOT_LINE = ["root=0123456789abcdef", "root_drive=hdc"]


@pytest.fixture
def root_volume(tmp_path):
    """A volume that the boot line will name."""
    (tmp_path / "tree").mkdir()
    makefs(tmp_path / "disk", tmp_path / "tree")
    volume = Volume(tmp_path / "disk")
    volume.put("Q", IDENTIFIER, 0x89ABCDEF_01234567)
    return volume


def refusal(boot, *options, **hardware):
    """What the screen shows of a boot that finds no root."""
    console = boot(wait=False, opt=[*BOOT_LINE, *options], **hardware)
    console.expect(r"System stopped\.")
    return console.screen().partition("root: looking\n")[2].partition("System stopped")[0]


def as_version2(volume):
    volume.fill(SUPERBLOCK, 2048)
    volume.put("I", UFS2_SUPERBLOCK + 1372, UFS2_MAGIC)


@pytest.mark.parametrize("damage, reason", [
    (lambda v: v.put("I", IDENTIFIER, 7), "hdc, which holds volume 0000000789abcdef\nroot: no disk holds"),
    (lambda v: v.fill(SUPERBLOCK, 2048),
     "hdc: not a UFS volume, and no usable partition\nroot: no disk holds"),
    (lambda v: v.put("I", MAGIC, 1),
     "hdc: the right identifier, but a damaged superblock\nroot: cannot reach"),
    (as_version2, "hdc: UFS2 is not supported"),
    (lambda v: os.truncate(v.path, 4096), "hdc: too small to hold a UFS volume"),
    (lambda v: v.put("I", INODE_FORMAT, 0), "hdc: old inode format"),
    (lambda v: v.put("I", SUPERBLOCK + GEOMETRY["ncg"], 999), "hdc: inconsistent geometry"),
    (lambda v: os.truncate(v.path, 2 ** 21), "hdc: volume is larger than the device\nroot: cannot mount hdc"),
    (lambda v: v.set("", mode=0o100644), "hdc: inode 2: the root is not a directory"),
    (lambda v: None, "cannot run /bin/init: it is missing"),
], ids=lambda value: value[:30] if isinstance(value, str) else "")
def test_a_root_that_is_refused_is_explained(boot, root_volume, damage, reason):
    damage(root_volume)
    assert reason in refusal(boot, extra=attach(root_volume.path))


@pytest.mark.parametrize("place, reason", [
    (lambda v: SUPERBLOCK, "hdc: cannot read a superblock: input/output error\nroot: cannot reach"),
    (lambda v: v.csaddr * v.fsize, "hdc: cannot read the summary array"),
    (lambda v: v.inode(""), "hdc: cannot read the root inode"),
], ids=["superblock", "summary", "inode"])
def test_a_root_that_cannot_be_read_is_explained(boot, root_volume, place, reason):
    assert reason in refusal(boot, extra=with_bad_sector(root_volume.path, "read", place(root_volume)))


@pytest.mark.parametrize("option, reason", [("root_drive=sd", "found no drive named sd"),
                                            ("root=/dev/hda1", '16 hex digits, not by "/dev/hda1"')])
def test_a_root_that_is_wrongly_named_is_explained(boot, option, reason):
    assert reason in refusal(boot, option)


def test_a_root_that_needs_more_memory_is_explained(boot, system, new_image, root_volume):
    """The totals of its groups, which stay in memory, take more than there is."""
    groups, fragments = 80_000, 3200
    for name, value in dict(ncg=groups, fpg=fragments, size=groups * fragments).items():
        root_volume.put("I", SUPERBLOCK + GEOMETRY[name], value)
    root_volume.put("I", SUMMARY_SIZE, groups * 16)
    os.truncate(root_volume.path, groups * fragments * root_volume.fsize)
    write_disk(image := new_image(), replace(system(), by_grub=False), BOOT_LINE)
    assert "mount hdc: out of memory" in refusal(boot, reuse=image, extra=attach(root_volume.path), mem=2)


@pytest.mark.parametrize("position, value, reason", [
    (ROOT_OFFSET + MAGIC, 1, "hda1: the right identifier, but a damaged superblock"),
    (PARTITION_TABLE_OFFSET + 12, 4096, "hda1: volume is larger than the device"),
    (PARTITION_TABLE_OFFSET + 12, 2 ** 30, "hda1: goes past the end of the drive"),
])
def test_the_reason_stays_above_the_ram_disks_prompt(boot, build, new_image, position, value, reason):
    image = Path(shutil.copy(build("all") / "metrix.img", new_image()))
    with open(image, "r+b") as file:
        os.pwrite(file.fileno(), struct.pack("<I", value), position)
    screen = boot(reuse=image).screen()
    assert reason in screen and "root: ram0" in screen, screen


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
