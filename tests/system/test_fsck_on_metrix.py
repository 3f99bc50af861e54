"""newfs and fsck on real devices: the mount table, the boot sequence and a small machine."""

import shutil

import pytest

from fsck_support import write_sample_tree
from ufs_editor import CLEAN, Volume, makefs, tool


def test_a_mounted_volume_is_not_written(run, scratch_disk):
    disk = scratch_disk(formatted=False)
    result = run("newfs /dev/hdb >/dev/null; mount /dev/hdb /mnt; echo kept >/mnt/file\n"
                 "newfs /dev/hdb; echo $?; newfs /dev/hda; echo $?; fsck -y /dev/hdb; echo $?; umount /mnt\n"
                 "mount -o ro /dev/hdb /mnt; newfs /dev/hdb; echo $?; fsck -y /dev/hdb >/dev/null; echo $?",
                 disk=disk)
    assert result.stdout.split() == ["1", "1", "8", "1", "0"]
    assert result.stderr.count("is mounted") == 4
    assert tool("grub-fstest", disk, "cat", "(loop0)/file") == b"kept\n"


def test_newfs_makes_only_what_fsck_can_check_in_this_memory(run, scratch_disk):
    """With the usual sizes, the map of fragments alone would take 3 MB."""
    result = run("newfs -f 1K /dev/hdb; echo $?; newfs -i 4K /dev/hdb; echo $?\n"
                 "newfs /dev/hdb >/dev/null && fsck -n /dev/hdb >/dev/null; echo $?",
                 disk=scratch_disk(24 * 1024, formatted=False), mem=4)
    assert result.stdout.split() == ["1", "1", "0"] and result.stderr.count("fsck would need") == 2


def test_a_repaired_volume_can_be_mounted(run, tmp_path):
    makefs(tmp_path / "disk", write_sample_tree(tmp_path / "tree"))
    volume = Volume(tmp_path / "disk")
    number = volume.unlink("a")
    volume.put("B", CLEAN, 0)
    result = run("mount /dev/hdb /mnt || fsck -p /dev/hdb && mount /dev/hdb /mnt && "
                 f"mv '/mnt/lost+found/#{number}' /mnt/a && umount /mnt && fsck -n /dev/hdb",
                 disk=volume.path)
    assert result.status == 0, result.stdout + result.stderr
    assert volume.files()["a/b/two"] == (tmp_path / "tree/a/b/two").read_bytes()


@pytest.mark.full
def test_500_megabytes_in_4(run, tmp_path):
    for folder in range(1000):
        (tmp_path / f"tree/{folder}").mkdir(parents=True)
        for name in range(100):
            (tmp_path / f"tree/{folder}/{name}").write_bytes(b"x")
    makefs(tmp_path / "disk", tmp_path / "tree", "500m", "bsize=8192,fsize=1024,density=4096,maxbpcg=16384")
    volume = Volume(tmp_path / "disk")
    volume.set("1/1", db0=volume.field("999/1", "db0"))
    volume.unlink("500")
    result = run("fsck -y /dev/hdb; echo status $?; fsck -n /dev/hdb", disk=volume.path, pc="486", mem=4)
    assert "status 1" in result.stdout and "101002 of" in result.stdout and result.status == 0
    volume.path.unlink()


def test_boot_repairs_the_root_volume(boot, tmp_path):
    running = boot()
    running.command("cp -R /bin /copy; exec 3</copy/sh; rm /copy/sh; echo kept >/file; sync")
    # A copy of the disk of a running machine is what a power cut would leave.
    restarted = boot(reuse=shutil.copy(running.image, tmp_path / "cut"))
    assert "was deleted" in restarted.transcript and "marked clean" in restarted.transcript
    assert "kept" in restarted.command("cp /file /new && cat /new")
