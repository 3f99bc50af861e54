"""The lines of commands.txt must print inside Metrix what they print here with bash and GNU's tools."""

import os
import re

import pytest

from comparison import FILES, LINES, LINKS, LONG_AGO, shell
from ufs_editor import Volume

# Sizes on disk depend on the filesystem, and Metrix's user is root whoever runs the test.
UNLIKE = r"\bdu |ls -l|ls dir -l|stat words|%U|readlink -f \$p"
NEEDS_ROOT = r"chown|mknod a|chmod (0|444|555)"
CHOSEN = [line for line in LINES
          if not re.search(UNLIKE, line) and (os.geteuid() == 0 or not re.search(NEEDS_ROOT, line))]


def script(lines):
    """Runs each line in a copy of ./tree, and lists what it leaves there."""
    steps = [f"ln -s {target} tree/{name}" for name, target in LINKS.items()]
    steps += ["umask 22; find tree -type f -exec chmod 644 {} +",
              "chmod 755 tree/script; find tree -type d -exec chmod 755 {} +",
              "ln tree/words tree/hard"]
    steps += [f"touch -d @{LONG_AGO + number} tree/{name}" for number, name in enumerate(FILES)]
    for line in lines:
        steps += ["echo '=== next'; cp -a tree copy; cd copy", f"({line}) 2>/dev/null </dev/null; echo $?",
                  "find . -exec stat -c '%n %A %h' {} + | sort; find . -type f -exec cksum {} + | sort",
                  "cd ..; chmod -R u+rwx copy; rm -r copy"]
    return "\n".join(steps) + "\n"


@pytest.mark.parametrize("lines", [CHOSEN[::6], pytest.param(CHOSEN, marks=pytest.mark.full)],
                         ids=["some", "all"])
def test_same_as_gnu(lines, run, tmp_path):
    files = {f"tree/{name}": contents for name, contents in FILES.items()}
    files["script"] = script(lines).encode()
    for name, contents in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    expected = shell(". ./script", tmp_path).stdout.split(b"=== next\n")[1:]
    done = run("cd /work && sh script", put={f"/work/{name}": contents for name, contents in files.items()},
               timeout=600)
    assert (done.stderr, len(expected)) == ("", len(lines))
    assert dict(zip(lines, done.stdout_bytes.split(b"=== next\n")[1:])) == dict(zip(lines, expected))


@pytest.mark.full
def test_sort_spills_in_four_megabytes(run):
    done = run("seq 300000 | sort -r | sort -n | cksum; seq 300000 | cksum; ls /tmp", mem=4, root_size=32)
    first, second = done.stdout.splitlines()
    assert (first, done.stderr) == (second, "")


def test_full_disk_loses_nothing(run, scratch_disk):
    done = run("mount /dev/hdb /mnt; cd /tmp; echo old >/mnt/file; dd if=/dev/zero of=big bs=1M count=6 "
               "status=none; cp big /mnt/file; mv big /mnt/file; cat /mnt/file; wc -c big; ls -A /mnt; "
               "echo new >small; mv small /mnt/file; cat /mnt/file; ls", disk=scratch_disk(4), root_size=32)
    assert done.stdout == "old\n6291456 big\nfile\nlost+found\nnew\nbig\n"
    assert done.stderr.count("No space left on device") == 2


def test_rm_spares_the_root_directory(run):
    done = run("rm -rf /; echo $?; ls /bin/ls")
    assert (done.stdout, done.stderr) == ("1\n/bin/ls\n", "rm: /: will not remove the root directory\n")


def test_overwriting_on_a_full_disk(run, scratch_disk):
    """A copy that needs no more room is made, and one that does changes nothing."""
    done = run("""mount /dev/hdb /mnt; seq 50000 >/tmp/new; seq 40000 >/tmp/less; cd /mnt
                  dd if=/dev/zero of=zeros bs=1k count=300 status=none; echo old >small; echo old >log
                  echo head >holes; echo tail | dd of=holes bs=1k seek=400 status=none
                  cat /dev/zero >filler; state() { cksum holes small; stat -c '%n %i %Y %b' holes small; }
                  before=$(state); cp /tmp/new holes; cp /tmp/new small; sort -o holes /tmp/new
                  cp /dev/zero small; test "$(state)" = "$before" && echo kept
                  cp /tmp/less zeros && cmp /tmp/less zeros && cp /dev/null log && echo copied; ls -A""",
               disk=scratch_disk(2))
    assert done.stdout.split() == "kept copied filler holes log lost+found small zeros".split()
    assert done.stderr.count("No space left on device") == 5


def test_copy_to_a_standard_stream_appends(run):
    done = run("cd /tmp; echo one >f; echo log >log; cp f /dev/stdout >>log; dd if=f of=/dev/stdout >>log; "
               "sort -o /dev/stdout f >>log; cp f /dev/stdout >>f; cat log f")
    assert done.stdout == "log\none\none\none\none\n" and "are the same file" in done.stderr


@pytest.mark.parametrize("operands", ["dir", pytest.param("dir/big old", marks=pytest.mark.full)])
def test_move_to_a_failing_disk_loses_nothing(operands, run, scratch_disk, tmp_path):
    """A rehearsal shows where the copy will go. Only that sector is bad, and write() does not reach it."""
    line = (f"mount /dev/hdc /mnt; cd /tmp; mkdir dir; seq 9000 >dir/big; echo new >old; mv {operands} /mnt; "
            "echo $?; cat old /mnt/old; wc -l dir/big; umount /mnt")
    rehearsal, disk = (scratch_disk(files={"/old": "precious\n"}) for _ in range(2))
    assert run(line, extra=["-drive", f"file={rehearsal},format=raw,index=2"]).stdout.startswith("0\n")
    volume, rules = Volume(rehearsal), tmp_path / "rules"
    sector = volume.field("dir/big" if operands == "dir" else "big", "db0") * volume.fsize // 512
    rules.write_text(f'[inject-error]\nevent = "write_aio"\niotype = "write"\nsector = "{sector}"\n')
    done = run(line, extra=["-drive", f"file=blkdebug:{rules}:{disk},format=raw,index=2"])
    assert done.stdout == "1\nnew\nprecious\n9000 dir/big\n"
    assert "writing to its disk: Input/output error" in done.stderr


def test_many_moves_share_their_syncs(run, scratch_disk):
    done = run("mount /dev/hdb /mnt; cd /tmp; for n in $(seq 20); do mkdir d$n; echo $n >f$n; done; "
               "echo old >/mnt/f1; trace mv * /mnt 2>&1 | grep -c 'sync.*('; ls; cat /mnt/f1",
               disk=scratch_disk())
    assert done.stdout == "2\n1\n"


@pytest.mark.full
def test_move_frees_the_files_that_it_replaces_when_it_needs_their_room(run, scratch_disk):
    done = run("mount /dev/hdb /mnt; cd /tmp; for f in a b c d; do seq 100000 | tee $f >/mnt/$f; done; "
               "ln a e; mv a b c d e /mnt; ls; stat -c %h /mnt/e", disk=scratch_disk(4))
    assert (done.stdout, done.stderr) == ("2\n", "")


@pytest.mark.full
def test_interruptions_leave_whole_files(run, scratch_disk):
    """The signal comes later each time, by a clock that counts instructions, and so meets every phase."""
    done = run("""mount /dev/hdb /mnt; cd /tmp; seq 9000 -1 1 >down; sort down >sorted
                  yes old | head -c 1M >old; yes new | head -c 2M >new
                  for delay in 0.01 0.02 0.03 0.04 0.05 0.06 0.08 0.1 0.13 0.16 0.2 0.3 0.5 1 2 4 30; do
                      cp old f; cp down g; cp new h
                      for line in 'cp new f' 'sort -o g g' 'mv h /mnt'; do
                          $line & sleep $delay; kill $!; wait $!; echo "$line: $?"
                      done 2>/dev/null
                      cmp -s f old || cmp f new; cmp -s g down || cmp g sorted
                      cmp -s h new || cmp /mnt/h new; rm -f /mnt/h h
                  done | sort -u; ls -A . /mnt""",
               disk=scratch_disk(), extra=["-icount", "shift=7,sleep=off"], timeout=900)
    lines = "cp new f", "mv h /mnt", "sort -o g g"
    outcomes = [f"{line}: {status}" for line in lines for status in (0, 143)]
    assert done.stdout.splitlines() == outcomes + ".: down f g new old sorted  /mnt: lost+found".split(" ")


@pytest.mark.full
def test_deep_tree_in_four_megabytes_before_any_lab(run, scratch_disk):
    done = run("""mount /dev/hdb /mnt; cd /tmp; p=$(printf %0200d 0); p=$p/$p/$p
                  mkdir t; echo x >t/f; for n in $(seq 15); do mkdir -p n/$p; mv t n/$p; mv n t; done
                  cp -R t c; chmod -R 700 c; chown -R 1 c; mv c /mnt; find /mnt/c -user 1 -perm 700 | wc -l
                  du t | wc -l; ls -R t | grep -c :; rm -r t /mnt/c; ls -A . /mnt""",
               disk=scratch_disk(32), mem=4, stage=0)
    assert (done.stdout.split(), done.stderr) == ("62 61 61 .: /mnt: lost+found".split(), "")


@pytest.mark.full
def test_large_directory_in_four_megabytes(run, scratch_disk):
    names = sorted(f"{number * 7919 % 100003:x<250}" for number in range(12000))
    done = run("mount -o async /dev/hdb /mnt; cd /mnt; find d | wc -l; du -a d | wc -l; ls d; rm -r d; ls",
               mem=4, disk=scratch_disk(128, files={f"/d/{name}": "" for name in names}), timeout=900)
    assert (done.stdout.split(), done.stderr) == (["12001", "12001", *names, "lost+found"], "")
