"""The host's half of lab 7's tests. Data is judged against the disk's image, which the host reads itself."""

import enum
import errno
import signal

from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial

from .script import LARGEST_REQUEST, WORD, Script

# As in user/drivers/ide/inject.h.
Fault = enum.IntEnum("Fault", "CRASH SCRIBBLE SPIN FORGET WRONG_TAG WRONG_ERROR SHORT FAIL PORT LINE CALL "
                              "SPOIL CRASH_MIDWAY CRASH_AT_END REPLY_TWICE PEEK CRASH_STARTING SPIN_STARTING "
                              "WRONG_UNIT")
SIGKILL, SIGCONT, SIGSTOP = int(signal.SIGKILL), 18, 19  # the guest's numbers, whatever the host's are
CALL_DISK_FOUND, CALL_DISK_REPLY, SYS_SYNC = 1010, 1011, 36

PIO, DMA = 0, 2
PORTS, LINES = 2 * (8 + 1) + 16, 1 << 14 | 1 << 15
BUS_MASTER = 0xC000  # where Bochs's BIOS puts it
RESTART_MS = 150  # to die, be noticed, probe and serve a request
NOTICE_MS = 200
STRIKES = 5
KILLS = 100
COPIES_KEPT = 4  # as in tests/disk.c


def fault(script: Script, kind: Fault, argument: int = 0, count: int = 1) -> None:
    script.situation = f"with FAULT_{kind.name}" + (f" {argument:#x}" if argument else "") + (
        f" {count} times" if count > 1 else "")
    for name, value in (("fault", kind.value), ("fault_argument", argument % WORD), ("fault_count", count)):
        script.add("set", f"driver.{name}", value)


def kill(script: Script, number: int = SIGKILL) -> None:
    script.require("kill() of the process called ide", script.add("kill", number), 0)


def starts(trial: Trial) -> None:
    if trial.counter("driver.starts") == 0:
        raise Failure.of("a process called ide, after a boot with driver.user_ide=1", "none was started")
    script = Script(trial)
    script.require("the pid of the process called ide", script.add("pid"), 2, 1 << 15)
    with script.counting(interrupts=(1, 1000), starts=0):
        script.read(1)
    script.run()


def transfers(trial: Trial) -> None:
    script = Script(trial)
    for mode in PIO, DMA:
        script.situation = f"with ide.dma={mode}"
        script.add("set ide.dma", mode)
        with script.counting(starts=0, disk__errors=0, ide__dma_commands=(10, 1000) if mode else 0):
            for count in 1, 0, LARGEST_REQUEST, 2 * LARGEST_REQUEST + 3:
                script.write(count)
                script.read(count)
            script.require("fsync", script.add("flush hda"), 0)
            for _ in range(6):
                script.read(prefix="& ")
            script.add("wait")
    script.run()


def errors(trial: Trial) -> None:
    script = Script(trial)
    for transfer in script.transfers:
        fault(script, Fault.FAIL)
        with script.counting(starts=0, disk__errors=1):
            transfer(error=errno.EIO)
            transfer()
    script.run()


def drives(trial: Trial) -> None:
    trial.start(disk={})
    script = Script(trial, ("hda", "hdb"))
    for disk in script.expected:
        sectors = (trial.bench.folder / f"{disk}.img").stat().st_size // 512
        script.require(f"the sectors of /dev/{disk}", script.add("size", disk), sectors - 1008, sectors)
        script.write(disk=disk)
    for disk in ["hda", "hdb"] * 3:
        script.read(prefix="& ", disk=disk)
    script.add("wait")
    script.require_data("reading hdc, which is not there", script.add("& read hdc 0 1"), -errno.ENXIO)
    script.add("wait")
    script.run()


def speed(trial: Trial, at_most: float) -> None:
    script = Script(trial)
    script.add("set ide.dma", PIO)
    script.add("timed")
    script.run()
    trial.ratio("20 reads of a sector by PIO, against 100 calls of getppid", script.results.ticks("reads"),
                script.results.ticks("calls"), at_most=at_most)


def restart(trial: Trial) -> None:
    script = Script(trial)
    for number in SIGKILL, int(signal.SIGTERM), SIGKILL:
        script.situation = f"after signal {number} to an idle driver"
        with script.counting(restarts=1, hangs=0, reissued=0):
            before = script.add("pid")
            kill(script, number)
            script.add("sleep 30")
            script.difference("the rise in its pid, 30 ms later", before, script.add("pid"), 1, 1 << 15)
            script.read()
    script.run()


def reissue(trial: Trial) -> None:
    script = Script(trial)
    for mode in PIO, DMA:
        script.add("set ide.dma", mode)
        for kind in Fault.CRASH, Fault.SCRIBBLE, Fault.CRASH_MIDWAY, Fault.CRASH_AT_END:
            for transfer in script.transfers:
                fault(script, kind)
                with script.counting(reissued=1):
                    transfer()
    fault(script, Fault.CRASH)
    with script.counting(reissued=1):
        script.require("fsync", script.add("flush hda"), 0)
    fault(script, Fault.CRASH_MIDWAY, count=3)
    with script.counting(restarts=3, disk__errors=0):
        queue_up(script)
    script.run()


def queue_up(script: Script) -> None:
    """Reads, all of which are waiting before the driver sees the first."""
    kill(script, SIGSTOP)
    for _ in range(4):
        script.read(prefix="& ")
    script.add("sleep 60")
    kill(script, SIGCONT)
    script.add("wait")


def replies(trial: Trial) -> None:
    script = Script(trial)
    for kind, argument in [(Fault.WRONG_TAG, 0), (Fault.SHORT, 0),
                           (Fault.WRONG_ERROR, trial.random.randint(1, 99)),
                           (Fault.WRONG_ERROR, -errno.ENOENT), (Fault.CALL, CALL_DISK_FOUND),
                           (Fault.CALL, CALL_DISK_REPLY + trial.random.randint(1, 99))]:
        fault(script, kind, argument)
        with script.counting(bad_replies=1, restarts=1, reissued=1):
            trial.random.choice(script.transfers)()
    for unit in 4, WORD - 1, 1 << 20:
        fault(script, Fault.WRONG_UNIT, unit)
        with script.counting(bad_replies=1, restarts=2):
            kill(script)
            script.read()
    script.run()


def once(trial: Trial) -> None:
    script = Script(trial)
    fault(script, Fault.REPLY_TWICE)
    with script.counting(bad_replies=1, restarts=1, reissued=0):
        script.write()
        script.add("sleep", RESTART_MS)
    fault(script, Fault.REPLY_TWICE)
    script.situation += " and more requests waiting"
    with script.counting(bad_replies=1, restarts=1):
        queue_up(script)
    script.run()


def ports(trial: Trial) -> None:
    script = Script(trial)
    script.level("driver.ports", PORTS)
    script.level("driver.devices", 1)
    for port in 0x1F1, 0x3F6, 0x171, 0x376, BUS_MASTER, BUS_MASTER + 15:
        fault(script, Fault.PORT, port)
        with script.counting(crashes=0):
            script.read(1)
    for port in 0x1EF, 0x1F8, 0x3F5, 0x3F7, 0x178, 0x377, BUS_MASTER - 1, BUS_MASTER + 16, 0x21, 0xCFC:
        fault(script, Fault.PORT, port)
        with script.counting(crashes=1):
            script.read(1)
    script.situation = "after those restarts"
    script.level("driver.ports", PORTS)
    script.run()


def lines(trial: Trial) -> None:
    script = Script(trial)
    script.level("driver.lines", LINES)
    for line in 0, trial.random.randint(1, 13), 14:
        fault(script, Fault.LINE, line)
        with script.counting(restarts=int(line != 14)):
            script.read(1)
    script.run()


def pages(trial: Trial) -> None:
    script = Script(trial)
    script.read()
    script.situation = "with no request under way"
    script.level("driver.lent_pages", 0)
    fault(script, Fault.SPOIL)
    with script.counting(crashes=1):
        script.write()
    for transfer in script.transfers:
        fault(script, Fault.PEEK)
        with script.counting(crashes=1):
            transfer()
            script.add("sleep", RESTART_MS)
    script.run()


def revoked(trial: Trial) -> None:
    script = Script(trial)
    with script.counting(unsafe_pages=0):
        for kind in Fault.CRASH_MIDWAY, Fault.WRONG_TAG:
            script.add("set driver.restart 0")
            fault(script, kind)
            script.situation += " and driver.restart=0"
            with script.counting(starts=0):
                script.read(prefix="& ")
                script.add("sleep 300")
            for gauge in "ports", "lines", "devices", "lent_pages":
                script.level(f"driver.{gauge}", 0)
            with script.taking(0, NOTICE_MS + RESTART_MS):
                script.add("set driver.restart 1")
                script.add("wait")
    script.run()


def hang(trial: Trial) -> None:
    script, limit = Script(trial), trial.random.randint(25, 35) * 10
    script.add("set driver.hang_ms", limit)
    fault(script, Fault.SPIN)
    with script.counting(hangs=1, reissued=1), script.taking(limit - 20, limit + NOTICE_MS + RESTART_MS):
        script.write()
    script.situation = "after SIGSTOP to an idle driver"
    with script.counting(hangs=1, restarts=1):
        kill(script, SIGSTOP)
        script.add("sleep", limit + NOTICE_MS + RESTART_MS)
    script.read()
    script.run()


def deadline(trial: Trial) -> None:
    script, limit = Script(trial), trial.random.randint(45, 55) * 10
    script.add("set driver.hang_ms 100")
    script.add("set driver.deadline_ms", limit)
    fault(script, Fault.FORGET)
    with script.counting(hangs=1, reissued=1), script.taking(limit - 20, limit + NOTICE_MS + RESTART_MS):
        script.read()
    fault(script, Fault.SPIN_STARTING)
    longest = limit + 2 * (NOTICE_MS + RESTART_MS)
    with script.counting(hangs=1, restarts=2), script.taking(limit - 20, longest):
        kill(script)
        script.read()
    script.run()


def patience(trial: Trial) -> None:
    for knob, default in ("driver.hang_ms", 1000), ("driver.deadline_ms", 90_000):
        trial.expect(f"the default of {knob}", trial.counter(knob), default)
        for value, answer in (99, "ERANGE"), (600_001, "ERANGE"), (600_000, "success"):
            trial.set_knob(knob, value, gives=answer)
    script = Script(trial)
    script.add("set ide.dma", DMA)  # under Bochs, a request then takes a millisecond
    script.add("set driver.hang_ms 200")
    script.add("set driver.deadline_ms 200")
    script.read()
    script.situation = "while the driver is idle"
    with script.counting(starts=0):
        script.add("sleep 700")
    script.situation = "while it always has a request, and answers each in good time"
    with script.counting(starts=0):
        for _ in range(3):
            script.read(1, prefix="& repeat 160 ")
        script.add("wait")
    script.run()


def give_up(trial: Trial) -> None:
    script = Script(trial)
    for _ in range(2):
        fault(script, Fault.CRASH, count=STRIKES - 1)
        with script.counting(abandoned=0):
            script.write()
    fault(script, Fault.CRASH_MIDWAY, count=STRIKES)
    with script.counting(abandoned=1, disk__errors=1, unsafe_pages=0):
        script.read(error=errno.EIO)
        script.read()
    fault(script, Fault.FORGET, count=STRIKES + 1)
    script.situation += ", and as many kills from outside"
    with script.counting(abandoned=0):
        script.read(prefix="& ")
        for _ in range(STRIKES + 1):
            script.add("sleep 80")
            kill(script)
        script.add("wait")
    script.run()


def bad_start(trial: Trial) -> None:
    script = Script(trial)
    fault(script, Fault.CRASH_STARTING, count=1000)
    with script.counting(starts=(2, 12)):
        kill(script)
        script.add("sleep 500")
    with script.counting(abandoned=1), script.taking(0, STRIKES * (NOTICE_MS + RESTART_MS)):
        script.read(error=errno.EIO)
    script.add("set driver.fault_count 0")
    script.situation = "once the driver can start again"
    script.read()
    script.run()


def no_disk(trial: Trial) -> None:
    """The shared machine's caches have just been dropped, so anything that a restart opens must be read."""
    script = Script(trial)
    script.add("dirty")
    script.situation = "across a restart, with the caches empty and data waiting to be written"
    with script.counting(restarts=1, disk__reads=0, disk__writes=0, disk__flushes=0):
        kill(script)
        script.add("sleep", RESTART_MS)
    fault(script, Fault.CALL, SYS_SYNC)
    with script.counting(restarts=1, disk__writes=0):
        script.read()
    script.run()


def copy(trial: Trial) -> None:
    source = trial.random.randbytes(trial.random.randint(500_000, 600_000))
    trial.start({"/source": source}, [f"ide.dma={trial.random.choice([PIO, DMA])}"])
    copies = trial.case("disk", "copy", "/source", KILLS).number("copies")
    seen = trial.kstat()
    trial.between("driver.restarts", seen.get("driver.restarts", 0), KILLS - 1, KILLS)
    trial.between("driver.reissued", seen.get("driver.reissued", 0), 1, KILLS)
    trial.remark(f"{KILLS} kills in {copies} copies; {seen['driver.reissued']} requests were reissued")
    trial.halt()
    trial.fsck()
    found = {path.rpartition("/")[2]: node.data for path, node in trial.files().items()}
    for number in range(copies)[-COPIES_KEPT:]:
        if found.get(f"copy{number}") != source:
            raise Failure.of("the same bytes as the original", "others", at=f"copy{number}, on the host")


def in_kernel(trial: Trial) -> None:
    trial.start(options=["driver.user_ide=0"])
    script = Script(trial)
    script.level("driver.starts", 0)
    script.write()
    script.read()
    script.run()
