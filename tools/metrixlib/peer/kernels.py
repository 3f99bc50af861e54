"""Runs one program on each kernel, in a QEMU whose clock counts instructions.

Both get the same /bin, on an IDE disk that is mounted so that no call waits for its metadata to be written.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import host, tree
from ..disk import System
from ..emulators import Computer, job
from ..emulators.machine import Machine, last_words, readable
from ..host import MetrixError, find_program, say
from . import debian

# Debian's kernel needs a Pentium II. An instruction takes a nanosecond, and idle time is skipped.
COUNTING = ("-cpu", "pentium2", "-icount", "shift=0,sleep=off", "-rtc", "clock=vm")
INSTRUCTIONS_PER_MICROSECOND = 1000
MEGABYTES = 128
DISK_MEGABYTES = 128
PROGRESS = re.compile(rb"^(test \d+ of \d+: \S+)\r?\n", re.MULTILINE)

# Linux is spared whatever it can switch off that Metrix does not do either.
LINUX_OPTIONS = ("nosmp preempt=none mitigations=off nokaslr norandmaps randomize_kstack_offset=off "
                 "init_on_alloc=0 hardened_usercopy=off lsm=capability apparmor=0 audit=0 "
                 "cgroup_disable=memory psi=0 cryptomgr.notests console=ttyS0 loglevel=1 panic=-1")
ENDED = "The program has ended."
# The first pause lets the work that booting put off run out, or the first rows would be charged for it.
LINUX_INIT = """#!/busybox sh
/busybox mkdir -p /dev /proc /disk
/busybox mount -t devtmpfs devices /dev
/busybox mount -t proc processes /proc
for module in /*.ko; do /busybox insmod $module; done
/busybox sleep 10
for second in $(/busybox seq 1000); do [ -b /dev/sda ] || /busybox sleep 1; done
if /busybox mount -t ext2 -o noatime /dev/sda /disk; then
    TMPDIR=/disk/tmp /disk/bin/{command}
    echo {ended}
fi
/busybox reboot -f
"""


@dataclass
class Transcript:
    """What a machine has printed. Its lines of progress are passed on as they arrive."""

    name: str
    data: bytearray = field(default_factory=bytearray)
    shown: int = 0

    def add(self, data: bytes) -> None:
        self.data += data
        for line in list(PROGRESS.finditer(bytes(self.data), self.shown)):
            say(f"{self.name}: {readable(line[1])}")
            self.shown = line.end()


def run_metrix(system: System, command: str, disk: Path, options: Sequence[str],
               timeout: float | None) -> str:
    """Returns the shell command's standard output, and leaves its files on `disk`."""
    output, errors = bytearray(), Transcript("Metrix")
    command = f"mount -o remount,async,noatime / && {command}"
    job.write_job_disk(disk, system, command, options, DISK_MEGABYTES)
    computer = Computer("qemu", megabytes=MEGABYTES, extra=COUNTING)
    receiver = job.Receiver(output.extend, errors.add)
    if job.run_job(computer, disk, receiver, timeout) != 0 and not output:
        raise MetrixError(f"on Metrix: {readable(errors.data).strip()}")
    if ignored := receiver.ignored_options():
        raise MetrixError(f"on Metrix: {ignored[0]}")
    return readable(output)


def write_initramfs(path: Path, files: Path, init: str) -> None:
    top = Path(shutil.copytree(files, path.with_name("initramfs")))
    (top / "init").write_text(init)
    (top / "init").chmod(0o755)
    names = "".join(f"{file.name}\n" for file in sorted(top.iterdir()))
    done = subprocess.run([find_program("cpio"), "--create", "--format=newc", "--owner=0:0", "-F", path],
                          cwd=top, input=names, text=True, capture_output=True)
    if done.returncode != 0:
        raise MetrixError(f"cpio failed: {done.stderr.strip()}")


def write_ext2(path: Path, programs: tree.Tree) -> None:
    top = path.with_name("disk")
    (top / "tmp").mkdir(parents=True)
    tree.get(programs, "/bin", str(top / "bin"))
    host.run_program(find_program("mke2fs"), "-q", "-t", "ext2", "-b", "4096", "-d", top, path,
                     f"{DISK_MEGABYTES}M")


def boot_linux(linux: Path, programs: tree.Tree, init: str, timeout: float | None) -> str:
    console = Transcript("Linux")
    with host.temporary_folder() as folder:
        write_initramfs(folder / "initrd", linux / "initramfs", init)
        write_ext2(folder / "disk.img", programs)
        computer = Computer("qemu", megabytes=MEGABYTES, extra=(
            *COUNTING, "-no-reboot", "-kernel", str(linux / "vmlinuz"), "-initrd", str(folder / "initrd"),
            "-append", LINUX_OPTIONS))
        say("booting Linux, which is billions of instructions")
        with Machine(computer, folder / "disk.img", timeout) as machine:
            while (data := machine.read()) is not None:
                console.add(data)
                machine.check_deadline(console.data)
    if ENDED.encode() not in console.data:
        raise MetrixError(f"Linux stopped before the program had ended. {last_words(console.data)}")
    return readable(console.data)


def run_linux(system: System, words: Sequence[str], timeout: float | None) -> str:
    """Runs a program of Metrix's /bin, and returns all that the console showed.

    That is kept, since a change to Metrix's kernel cannot alter it.
    """
    linux = debian.fetch()
    programs = {path: node for path, node in system.root.items() if f"{path}/".startswith("/bin/")}
    init = LINUX_INIT.format(command=shlex.join(words), ended=ENDED)
    digest = hashlib.sha256(Path(__file__).read_bytes() + init.encode())
    for path, node in sorted(programs.items()):
        digest.update(path.encode() + node.data)

    log = linux / f"console-{digest.hexdigest()[:16]}.log"
    if log.exists():
        say(f"Linux has run these very programs before; to repeat that, remove {os.path.relpath(log)}")
    else:
        host.replace_file(log, boot_linux(linux, programs, init, timeout).encode())
    return log.read_text(encoding="utf-8")
