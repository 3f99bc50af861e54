"""init, and the utilities that need Metrix's own devices."""

import re

import pytest

# In a UFS1 volume: where the superblock is, and its clean flag.
SUPERBLOCK, CLEAN_FLAG = 8192, 209


def session(run, *lines, **machine):
    """Runs the lines in one machine, and returns the status and the output of each, errors included."""
    result = run("".join(f"{{ {line}; }} 2>&1; echo \"<$?>\"\n" for line in lines), **machine)
    replies = re.findall(r"(.*?)<(\d+)>\n", result.stdout, re.DOTALL)
    assert len(replies) == len(lines), result.stdout
    return [(int(status), text) for text, status in replies]


def check(run, expectations, **machine):
    replies = session(run, *(line for line, _, _ in expectations), **machine)
    for (line, status, pattern), reply in zip(expectations, replies):
        assert reply[0] == status and re.search(pattern, reply[1]), f"{line}: {reply}"


def test_kstat_ps_date_and_id(run):
    check(run, [
        ("kstat -n system.stage", 0, r"\A4\n\Z"),
        ("kstat disk.", 0, r"\A(disk\.\S+ +\d+ \w+ +\S.*\n){2,}\Z"),
        ("kstat -n sched.turn_ticks=7 sched.turn_ticks", 0, r"\A7\n\Z"),
        ("kstat sched.turn_ticks=1000", 1, "out of range"),
        ("kstat sched.turn_ticks=x", 1, "not a number"),
        ("kstat disk.reads=0", 1, "is a counter"),
        ("kstat nothing=1", 1, "no such knob"),
        ("kstat nothing", 1, "no such counter"),
        ("ps", 0, r"(?s)\n +1 +0 root +S .* init\n.* R .* ps\n"),
        ("ps -p 9999", 1, r"COMMAND\n\Z"),
        ("dmesg", 0, "hda"),
        ("date -s '2040-02-29 12:00' >/dev/null; date +%F", 0, "2040-02-29"),
        ("date 1231230099.30", 0, "Fri Dec 31 23:00:30 UTC 1999"),
        ("id", 0, r"\Auid=0\(root\) gid=0\(root\) groups=0\(root\)\n"),
        ("uname", 0, r"\AMetrix\n"),
        ("time -p sleep 0.5", 0, r"real 0\.[5-9]"),
    ])


def test_mount_umount_and_df(run, scratch_disk):
    check(run, [
        ("mount", 0, r"\A/dev/hda1 on / type ufs \(rw\)\n\Z"),
        ("mount -o async /dev/hdb /mnt; mount -o remount,ro /mnt; mount", 0, r"/mnt type ufs \(ro,async\)"),
        ("touch /mnt/new", 1, "Read-only"),
        ("mount -o remount,rw,noasync /dev/hdb; touch /mnt/new; mount", 0, r"/mnt type ufs \(rw\)"),
        ("df /mnt/new", 0, r"on\n/dev/hdb +1[456]\d\d\d +\d+ +\d+ +1% /mnt\n\Z"),
        ("mount /dev/hdb /tmp", 1, "already mounted"),
        ("(cd /mnt; umount /mnt)", 1, "is busy"),
        ("umount /dev/hdb", 0, r"\A\Z"),
        ("umount /mnt", 1, "not mounted"),
        ("umount /", 1, "root volume"),
        ("mount /dev/hdd /mnt", 1, "no such disk"),
        ("mount /etc/rc /mnt", 1, "not a disk"),
        ("mount /dev/hdb /missing", 1, "/missing: No such file"),
        ("mount -o fast /dev/hdb /mnt", 1, "fast: unknown option"),
        (f"dd if=/dev/zero of=/dev/hdb bs=1 seek={SUPERBLOCK + CLEAN_FLAG} count=1", 0, ""),
        ("mount /dev/hdb /mnt", 1, "run `fsck /dev/hdb`"),
        ("dd if=/dev/zero of=/dev/hdb bs=16k count=1; mount /dev/hdb /mnt", 1, "no usable UFS1 volume"),
    ], disk=scratch_disk())


def test_init_keeps_a_shell_collects_orphans_and_halts_gently(boot):
    daemon = "trap 'sleep 0.2; echo tidy >/root/goodbye; exit' TERM; echo ready; while :; do sleep 1; done"
    console = boot(put={"/etc/rc.local": "sleep 1000 &\n", "/bin/daemon": daemon})
    assert "`help`" in console.transcript
    assert console.command("echo $HOME $PATH $PWD") == "/root /bin /root\n"
    first_shell = console.command("echo $$")
    console.command("sh -c 'true &'; sleep 0.2")
    console.command("kill -9 $$")
    assert console.command("echo $$") != first_shell
    processes = console.command("ps")
    assert " sleep\n" in processes and " Z " not in processes
    console.send("sh /bin/daemon &\r")
    console.expect("ready")
    console.halt()

    console = boot(reuse=console.image)
    assert "cleanly" not in console.transcript
    assert console.command("cat goodbye") == "tidy\n"


@pytest.mark.full
def test_halt_does_not_wait_for_ever(boot):
    console = boot()
    console.command("(trap '' TERM HUP; sleep 1000) & sleep 0.2")
    console.halt()


def test_a_failed_check_leaves_a_shell_on_a_read_only_root(boot):
    console = boot(put={"/bin/fsck": "#!/bin/sh\nexit 4\n"})
    assert "fsck -y /dev/hda1" in console.transcript
    assert "(ro)" in console.command("mount")
    assert console.command("mount -o remount,rw / && touch file && echo works") == "works\n"


@pytest.mark.full
def test_files_survive_a_reboot_a_forced_halt_and_a_power_cut_after_sync(boot):
    console = boot(pc="486", mem=4)
    console.send("echo one >>file; reboot\r")
    console.expect("Welcome")
    console.prompt()
    console.send("echo two >>file; halt -f\r")
    console.expect(r"System halted\.")
    console.machine.stop()

    console = boot(reuse=console.image)
    assert "cleanly" not in console.transcript
    console.command("echo three >>file; sync")
    console.machine.stop()

    console = boot(reuse=console.image)
    assert "was not unmounted cleanly" in console.transcript
    assert console.command("echo four >>file; cat file") == "one\ntwo\nthree\nfour\n"
