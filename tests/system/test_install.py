"""install-metrix, from each medium, as judged by a boot from the new drive and by outside tools."""

import json
import random

import pytest

from machines import Console
from media_support import check_system, copy_of, partition, slow
from metrixlib import disk, host
from metrixlib.emulators import Computer
from metrixlib.emulators.machine import Machine
from metrixlib.host import find_program, run_program
from metrixlib.images import stick


def blank_disk(path, cylinders):
    with open(path, "wb") as file:
        file.truncate(cylinders * disk.CYLINDER_SIZE)
    return path


def install(console, answer="yes"):
    """Returns what was shown before the question, and after it."""
    console.send("install-metrix /dev/hdb; echo $?\r")
    shown = console.expect("Type yes to go on: ")
    return shown, console.command(answer, 300)


def check_by_outside_tools(image, folder):
    table = json.loads(run_program(find_program("sfdisk"), "--json", image))["partitiontable"]["partitions"]
    assert [each["type"] for each in table] == ["a5", "a5", "6"]
    assert all((each["start"] + each["size"]) % (16 * 63) == 0 for each in table)
    assert max(each["start"] + each["size"] for each in table) <= 1024 * 16 * 63
    assert b"bin/install-metrix" in run_program("fls", "-rp", "-o", str(table[0]["start"]), image)
    with open(image, "rb") as file:
        (folder / "fat").write_bytes(stick.read_partition(file, partition(image, disk.RESULTS_SLOT)))
    assert b"16 bit entries" in run_program(find_program("fsck.fat"), "-nv", folder / "fat")


@pytest.mark.parametrize("medium, boot, mem, cylinders", [
    ("floppy", "floppy", 4, 40), slow("cd", "cd", 4, 200), slow("usb", "usb", 4, 4000),
    slow("disk", "disk", 8, 100), slow("cd", "usb", 8, 100)])
def test_the_running_system_boots_from_the_new_drive(start, shipped, new_image, tmp_path, medium, boot, mem,
                                                     cylinders):
    target = blank_disk(new_image(), cylinders)
    with Machine(Computer("qemu", megabytes=mem, second_disk=target, boot=boot, usb="ohci"),
                 shipped(medium)) as machine:
        console = Console(machine)
        console.prompt()
        console.command("echo mine >/root/notes; chown student /root/notes; ln /root/notes /tmp/link")
        shown, done = install(console)
        assert "its start is blank" in shown and done.endswith("CD or stick.\n0\n"), done
        assert console.command("mount").count("\n") == 1
    check_by_outside_tools(target, tmp_path)

    for keys, stage in (("", 4), ("1m", 1)):
        with start(target, "disk", mem=4, keys=keys) as console:
            check_system(console, "hda1")
            assert console.command("kstat -n system.stage; cat /tmp/link; stat -c '%U %h' /root/notes") == \
                f"{stage}\nmine\nstudent 2\n"
            assert "saved in RESULTS.TXT on /dev/hda3" in console.command("measure -t -l 1 1 warm")
            console.halt()
    assert stick.read_results(target).count(b"|end|") == 2


@pytest.mark.full
def test_of_two_sticks_only_the_one_that_is_the_root_is_in_use(start, shipped, new_image):
    second = ["-drive", f"if=none,id=blank,file={blank_disk(new_image(), 40)},format=raw",
              "-device", "usb-storage,bus=host.0,drive=blank,port=2"]
    with start(shipped("usb"), "usb", usb="ohci", keys="u", extra=second) as console:
        check_system(console, "sda1")
        assert "in use" in console.command("install-metrix -y /dev/sda")
        assert "is installed" in console.command("install-metrix -y /dev/sdb", 300)


@pytest.mark.full
def test_the_launchers_system_installs_and_so_does_its_copy(run, start, new_image):
    first, second = blank_disk(new_image(), 100), blank_disk(new_image(), 100)
    assert run("install-metrix -y /dev/hdb", disk=first).status == 0
    with Machine(Computer("qemu", second_disk=second), first) as machine:
        console = Console(machine)
        console.prompt()
        assert install(console)[1].endswith("\n0\n")
    with start(second, "disk", other=first) as console:
        check_system(console, "hda1")


def test_what_is_there_is_shown_and_only_yes_erases_it(boot, build, new_image):
    before = (target := copy_of(build("all") / "metrix.img", new_image())).read_bytes()
    console = boot(disk=target)
    console.send("install-metrix /dev/hdb\r")
    console.expect("Type yes")
    console.send("\x03")
    console.prompt()
    for answer in ("no", "", "y", "yes please"):
        shown, done = install(console, answer)
        assert done.endswith("nothing was written\n1\n")
        console.command("")
    assert "QEMU HARDDISK" in shown and "partition 1, type a5, 38 MB: a UFS filesystem" in shown
    assert "partition 3, type 06, 16 MB: a FAT filesystem" in shown
    for command, complaint in [
            ("install-metrix -y /dev/hda", "in use"), ("install-metrix -y /dev/hdb1", "not a whole drive"),
            ("install-metrix -y /dev/hdc", "No such device"),
            ("install-metrix -y /bin/sh", "not a whole drive"),
            ("install-metrix -y /dev/hdb 3</dev/hdb3", "busy"),
            ("mount -r /dev/hdb1 /mnt; install-metrix -y /dev/hdb", "in use")]:
        assert complaint in console.command(command), command
    console.halt()
    assert target.read_bytes() == before


@pytest.mark.parametrize("megabytes, said", [(8, "this system needs"), (32, "holds data of a kind")])
def test_a_small_drive_is_refused_and_unknown_data_is_mentioned(run, new_image, megabytes, said):
    (target := new_image()).write_bytes(before := random.Random(1).randbytes(megabytes * host.MEGABYTE))
    done = run("install-metrix /dev/hdb </dev/null", disk=target)
    assert done.status == 1 and said in done.stdout + done.stderr and target.read_bytes() == before
