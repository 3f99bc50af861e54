"""The lines of commands.txt must print inside Metrix what they print here with bash and GNU's tools."""

import os
import re

import pytest

from comparison import FILES, LINES, LINKS, LONG_AGO, shell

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
