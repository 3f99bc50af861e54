"""The host's half of lab 6's tests. Those on the fake card are in fake/scenarios.c."""

import re
import signal
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from metrixlib import host
from metrixlib.disk import System
from metrixlib.emulators import Computer, machine
from metrixlib.emulators.job import Receiver, run_job, write_job_disk
from metrixlib.grading.repeat import compare_measurement
from metrixlib.grading.results import Failure, labelled
from metrixlib.grading.trial import Trial, with_files
from metrixlib.measuring.experiment import two_card_computer

BACKSTOP_SECONDS = 120
CANNOT_CONFINE = 125
BYTES_IN_A_FRAME = 1480
PCAP_HEADER, PCAP_RECORD = 24, struct.Struct("<8xI4x")
IP_FRAME = struct.Struct(">12xH2xH2xH1xB2x4s4x")  # type, length, fragment, protocol, source
ETHERNET_HEADER, ETHERTYPE_IP, ICMP, MORE_FRAGMENTS = 14, 0x0800, 1, 0x2000
GUEST_ADDRESS = bytes([10, 0, 2, 15])
VERDICTS = {machine.Panic: "panic", machine.TripleFault: "triple fault", machine.Timeout: "backstop"}


def run_fake(trial: Trial, scenario: str, seed: int) -> None:
    program, log = trial.kernel.with_name("pro100-fake"), trial.bench.folder / "fake.log"
    if not program.is_file():
        raise host.MetrixError(f"{program} is missing; `make pro100-fake` builds it beside the kernel")
    confine, fake = host.runnable(host.BUILD / "host/confine"), host.runnable(program.resolve())
    trial.note_host_program(fake, scenario, seed)
    with open(log, "wb") as output:
        status = subprocess.run([confine, fake, scenario, str(seed)],
                                stdin=subprocess.DEVNULL, stdout=output, stderr=output).returncode
    said = log.read_text(errors="replace")
    shown = program.relative_to(host.TOP) if program.is_relative_to(host.TOP) else "build/pro100-fake"
    alone = labelled("alone", f"{shown} {scenario} {seed}")
    if status == CANNOT_CONFINE and said.startswith(str(fake)):
        raise Failure.of("the fake card starts, confined by seccomp", said, "stopped")
    if status in (-signal.SIGKILL, -signal.SIGXCPU):
        raise Failure(f"{Failure.of('the driver returns', 'a loop that touches nothing')}\n{alone}", "hang")
    if status < 0:
        raise Failure(f"{Failure.of('no crash', signal.strsignal(-status))}\n{alone}", "panic")
    if status or not said.endswith(f"passed {scenario} {seed}\n"):
        raise Failure(said[max(said.rfind("expected: "), 0):][-1000:] + alone)


def fake(trial: Trial, scenarios: Sequence[str] = (), runs: int = 3) -> None:
    """Runs the scenario of the test's own name, or those given, each with several seeds."""
    for scenario in scenarios or [trial.test.name]:
        for _ in range(runs):
            run_fake(trial, scenario, trial.random.getrandbits(31))


def run_in_qemu(trial: Trial, computer: Computer, command: str, files: Mapping[str, bytes]) -> str:
    host.install("qemu")
    system: System = replace(trial.bench.system, root=with_files(trial.bench.system.root, files))
    disk, output = trial.bench.folder / "qemu.img", bytearray()
    write_job_disk(disk, system, command)
    try:
        run_job(computer, disk, Receiver(output.extend, output.extend), BACKSTOP_SECONDS)
    except host.MetrixError as error:
        raise Failure(str(error), VERDICTS.get(type(error), "stopped")) from None
    return machine.readable(output)


def pings_on_the_cable(capture: Path) -> Iterator[bytes]:
    """The guest's ICMP messages, put together from their fragments in the order that those were sent."""
    data, at, message = capture.read_bytes(), PCAP_HEADER, b""
    while at + PCAP_RECORD.size <= len(data):
        start = at + PCAP_RECORD.size
        at = start + PCAP_RECORD.unpack_from(data, at)[0]
        frame = data[start:at].ljust(IP_FRAME.size)
        kind, length, fragment, protocol, source = IP_FRAME.unpack_from(frame)
        if (kind, protocol, source) == (ETHERTYPE_IP, ICMP, GUEST_ADDRESS):
            message += frame[IP_FRAME.size:ETHERNET_HEADER + length]
            if not fragment & MORE_FRAGMENTS:
                yield message
                message = b""


def ping(trial: Trial, model: str, bursts: list[int], gateways: Sequence[str] = ("10.0.2.2",)) -> int:
    """Pings with bursts of so many frames, which must all be answered. Returns the cards' interrupts."""
    sizes = [frames * BYTES_IN_A_FRAME - trial.random.randrange(1400) for frames in bursts]
    files = {f"/grade/ping{index}": trial.random.randbytes(size) for index, size in enumerate(sizes)}
    lines = ["ifconfig eth0 10.0.2.15", *(["ifconfig eth1 10.0.3.15"] if len(gateways) > 1 else []),
             *(f"/grade/echo ping 0 {gateway} {name}" for name in files for gateway in gateways),
             "grep net.interrupts /dev/kstat"]
    capture = trial.bench.folder / "cable.pcap"
    output = run_in_qemu(trial, two_card_computer(model, capture), "\n".join(lines), files)
    answers = iter(output.splitlines())
    for frames in bursts:
        for gateway in gateways:
            trial.expect(f"{model}: a ping of {frames} frames to {gateway}", next(answers, ""), "answered")
    sent = [message[4:] for message in pings_on_the_cable(capture)]
    if sent != [data[4:] for data in files.values()]:
        raise Failure.of(f"the {len(files)} pings, each once and intact", f"{len(sent)}, not all the same",
                         at=f"{model}: the frames on the cable")
    found = re.search(r"net\.interrupts (\d{1,10})\b", output)
    return int(found[1]) if found else 0


def qemu_bursts(trial: Trial) -> None:
    for model in ("i82557b", trial.random.choice(["i82558b", "i82559er", "i82550", "i82801"])):
        ping(trial, model, [1, 11, *(trial.random.randint(1, 11) for _ in range(10))])


def qemu_interrupts(trial: Trial) -> None:
    bursts = [1, *(trial.random.randint(4, 8) for _ in range(10))]
    trial.between("net.interrupts", ping(trial, "i82559er", bursts), len(bursts), 2 * sum(bursts))
    ping(trial, "i82559er", bursts, ["10.0.2.2", "10.0.3.2"])


def measurement(trial: Trial) -> None:
    compare_measurement(trial, "labs/06-pro100/measurement.csv", "6 pro100",
                        lambda: run_in_qemu(trial, two_card_computer(), "measure -r 6 pro100", {}))
