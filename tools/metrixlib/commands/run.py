"""Build Metrix and boot it, to a shell or to run one command.

Without COMMAND you get a shell, on a disk that is kept between runs (.metrix/disk.img).
With COMMAND, a fresh machine runs it and halts; our output and exit status are then the command's.
One word is taken as a line for the guest's shell, several as a program and its arguments.

Other exit statuses: 122 triple fault, 123 panic, 124 time-out, 125 any other failure.
"""

import argparse
import contextlib
import itertools
import sys
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from .. import disk, host, tree
from ..emulators import BOOT_DEVICES, USB_CONTROLLERS, Computer, has_display, network, terminal
from ..emulators.job import EMULATOR_OPTIONS, Receiver, Sink, command_line, run_job, with_job, write_job_disk
from ..emulators.machine import WRITE_FAILED, Machine
from ..emulators.shutdown import MESSAGES_OPTION
from ..emulators.source_lines import Symbols
from ..host import MEGABYTE, MetrixError, same_file, say
from ..images import kept, media, ramdisk, safekeeping
from ..images.menu import Kernel, Menu
from ..labs import ELECTIVES
from ..source.commit import current_commit

COMMAND_TIMEOUT = 600
LEAST_MEGABYTES = 2
MOST_RESERVED = 256 * MEGABYTE  # of a second disk


def megabytes(text: str) -> int:
    if not text.isdecimal() or int(text) < LEAST_MEGABYTES:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of megabytes, 2 or more")
    return int(text)


def seconds(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def host_and_guest(text: str) -> tuple[Path, str]:
    source, _, target = text.rpartition(":")
    if not source or not target:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:GUEST")
    return Path(source), target


def guest_and_host(text: str) -> tuple[str, str]:
    source, _, target = text.partition(":")
    if not source or not target:
        raise argparse.ArgumentTypeError(f"{text!r} is not GUEST:HOST")
    return tree.normalize(source), target


def add_kernel_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stage", type=int, choices=host.STAGES, metavar="N", help="boot with labs 1 to N solved")
    add("--profile", action="store_true", help="boot a kernel with probes, for `kprof -e`")
    add("--check", action="store_true", help="boot the checking build, which reports the kernel's bugs")
    add("--unoptimised", action="store_true", help="boot a kernel that was compiled with -O0, for a debugger")
    add("--unsolved", type=int, choices=ELECTIVES, action="append", default=[], metavar="N",
        help="boot with elective N unsolved")


def build_kernel(arguments: argparse.Namespace) -> Path:
    """Returns the disk of the kernel that those options chose."""
    return host.build_image(arguments.stage, arguments.unsolved, profile=arguments.profile,
                            check=arguments.check, optimised=not arguments.unoptimised)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [-- COMMAND]"
    add = parser.add_argument
    add("--emu", choices=["bochs", "qemu"], help="the emulator (default: bochs, or qemu if bochs cannot)")
    add("--pc", choices=["486", "pentium"], default="pentium", help="486 is an ISA PC without PCI")
    add("--mem", type=megabytes, default=Computer.megabytes, metavar="MB", help="memory (default: 32)")
    add("--boot", choices=BOOT_DEVICES, default="disk", help="what to boot from; only a disk is kept")
    add("--usb", choices=list(USB_CONTROLLERS), help="with --boot usb, the controller (default: uhci)")
    add_kernel_options(parser)
    add("--put", type=host_and_guest, action="append", default=[], metavar="HOST:GUEST",
        help="copy a file or folder in, before booting")
    add("--get", type=guest_and_host, action="append", default=[], metavar="GUEST:HOST",
        help="copy a file or folder out, after halting")
    add("--disk", type=Path, metavar="IMAGE", help="a second disk, /dev/hdb; the guest writes to this file")
    add("--nic", choices=network.CARDS, help="a network card, on a network that leads nowhere")
    add("--nic-model", metavar="MODEL", help="pci or isa for the ne2000; for the pro100, one of QEMU's")
    add("--forward", type=network.parse_forward, action="append", default=[], metavar="HOSTPORT:GUESTPORT",
        help="pass TCP connections from this port of 127.0.0.1 to the guest")
    add("--capture", type=Path, metavar="FILE", help="save the card's frames here, for tcpdump -r")
    add("--root-size", type=megabytes, metavar="MB", help="the root filesystem's size (default: 60, or more)")
    add("--opt", action="append", default=[], metavar="NAME=VALUE", help="set a knob on the boot line")
    add("--timeout", type=seconds, metavar="S",
        help=f"give up after S seconds of the host's time; 0 never (default: {COMMAND_TIMEOUT} with COMMAND)")
    add("--log", type=Path, metavar="FILE", help="with COMMAND, save the console's messages here")
    add("command", nargs="*", metavar="COMMAND")


def unbuffered(stream: BinaryIO) -> Sink:
    return lambda data: (stream.write(data), stream.flush())


def write_medium(arguments: argparse.Namespace, system: disk.System, image: Path, options: list[str],
                 command: str | None = None) -> None:
    """A stick, CD or floppy like those that `make` builds, but with one kernel and no wait at the menu."""
    host.make("multicall")
    roots = [system.root, ramdisk.shrink(system.root)]
    for root in roots:
        for source, target in arguments.put:
            tree.put(root, source, target)
    whole, small = (root if command is None else with_job(root, command) for root in roots)
    kernel = Kernel("metrix", "Metrix", "", system.kernel, current_commit())
    contents = media.Contents(whole, small, Menu([kernel], options, seconds=0))
    media.write_medium(image, arguments.boot, contents, arguments.root_size)


def run_command(arguments: argparse.Namespace, computer: Computer, system: disk.System, image: Path,
                symbols: Symbols) -> int:
    command = command_line(arguments.command)
    options = [MESSAGES_OPTION, *arguments.opt] if computer.halts_first else arguments.opt
    if computer.boot == "disk":
        for source, target in arguments.put:
            tree.put(system.root, source, target)
        write_job_disk(image, system, command, options, arguments.root_size)
    else:
        write_medium(arguments, system, image, [*EMULATOR_OPTIONS, *options], command)
    if arguments.get:
        safekeeping.reserve(image)
    timeout = COMMAND_TIMEOUT if arguments.timeout is None else arguments.timeout
    receiver = Receiver(unbuffered(sys.stdout.buffer), unbuffered(sys.stderr.buffer))
    try:
        status = run_job(computer, image, receiver, timeout, symbols)
    finally:
        for complaint in receiver.ignored_options():
            say(complaint)
        if arguments.log:
            arguments.log.write_bytes(receiver.console)
    if (arguments.disk or arguments.get) and (failure := WRITE_FAILED.search(receiver.console)):
        say(f"{failure[0].decode()}. Is this host's disk full?")
        return status or MetrixError.status
    return status


def run_shell(arguments: argparse.Namespace, computer: Computer, system: disk.System, image: Path,
              symbols: Symbols) -> int:
    options = [*EMULATOR_OPTIONS, *computer.typing_options, MESSAGES_OPTION, *arguments.opt]
    if computer.boot == "disk":
        kept.prepare(image, system, options, arguments.put, arguments.root_size)
    else:
        say(f"this {computer.boot} is made for this run. If its root is a RAM disk, files will NOT be kept")
        write_medium(arguments, system, image, options)
        safekeeping.reserve(image)
    machine = None
    if has_display():
        try:
            if computer.emulator == "qemu":
                host.install("qemu-window")
            machine = Machine(replace(computer, window=True), image, arguments.timeout, symbols)
        except MetrixError as error:
            say(f"{error}\nTrying again without a window.")
    with machine or Machine(computer, image, arguments.timeout, symbols) as running:
        terminal.Terminal(running, symbols).run()
    return 0


def check_outputs(arguments: argparse.Namespace) -> list[Path]:
    """Refuses a run that would write one of its files over another. Returns those that --get must spare."""
    logs = [path for path in (arguments.log, arguments.capture) if path and not path.is_char_device()]
    images = [kept.DISK, *([arguments.disk] if arguments.disk else [])]
    sources, targets = [source for source, _ in arguments.put], [Path(target) for _, target in arguments.get]
    files = [target for target in targets if target.is_file() or not target.exists()]
    for one, other in [*itertools.combinations(logs, 2), *itertools.product(logs, images + sources),
                       *itertools.product(files, images + logs)]:
        if same_file(one, other):
            raise MetrixError(f"{one} is in use by this run, and would be overwritten; choose another name")
    if arguments.log and not arguments.command:
        raise MetrixError("--log needs a COMMAND")
    return images + logs


def make_room_for(image: Path) -> None:
    """On the host, for what the guest writes to a second disk. A huge image has to stay sparse."""
    status = image.stat()
    if status.st_size <= MOST_RESERVED:
        safekeeping.reserve(image)
    else:
        safekeeping.require_room(image, min(MOST_RESERVED, status.st_size - status.st_blocks * 512))


def choose_image(resources: contextlib.ExitStack, arguments: argparse.Namespace) -> Path:
    keep = not arguments.command and arguments.boot == "disk"
    as_second = arguments.disk and same_file(arguments.disk, kept.DISK)
    if keep and as_second:
        raise MetrixError(f"{arguments.disk} is the root disk already, and cannot be the second one too")
    if keep or as_second:
        resources.enter_context(kept.claimed())
    if keep:
        return kept.DISK
    image = resources.enter_context(host.temporary_folder()) / "disk.img"
    if not arguments.command and arguments.boot == "usb":
        resources.callback(keep_if_used, image)
    return image


def keep_if_used(stick: Path) -> None:
    if safekeeping.holds_work(stick):
        safekeeping.set_aside(stick, "this run's stick")


def fetch(image: Path, gets: list[tuple[str, str]], spared: list[Path]) -> bool:
    """Copies out all that it can, and returns whether that was everything."""
    complete = True
    for source, target in gets:
        try:
            tree.get(disk.read_files(image, source), source, target, spared)
        except (MetrixError, OSError) as error:
            say(f"--get: {host.describe(error)}")
            complete = False
    return complete


def main(arguments: argparse.Namespace) -> int:
    if arguments.usb and arguments.boot != "usb":
        raise MetrixError("--usb chooses the controller of the stick that is booted, so it needs --boot usb")
    needs_qemu = arguments.pc == "486" or arguments.nic == "pro100" or arguments.boot == "usb"
    emulator = arguments.emu or ("qemu" if needs_qemu else "bochs")
    computer = Computer(emulator, arguments.pc, arguments.mem, arguments.disk, boot=arguments.boot,
                        usb=arguments.usb or Computer.usb)
    card = network.choose(arguments.nic, arguments.nic_model, tuple(arguments.forward), arguments.capture)
    # A guest that talks to programs on the host has to keep their time, or its time-outs come at once.
    computer = replace(computer, network=card, real_time=bool(arguments.forward) or not arguments.command,
                       halts_first=bool(arguments.disk) or not arguments.command)
    on_disk = arguments.boot == "disk" or (arguments.boot == "usb" and "usb.enabled=1" in arguments.opt)
    if not on_disk and (arguments.get or arguments.root_size):
        raise MetrixError("--get and --root-size need a root on a disk, and this one is a RAM disk; "
                          "use --boot disk, or --boot usb --opt usb.enabled=1")
    spared = check_outputs(arguments)
    host.install("build", emulator)
    built = build_kernel(arguments)
    system = replace(disk.read_system(built), by_grub=arguments.mem >= disk.LEAST_MEGABYTES_FOR_GRUB)
    symbols = Symbols(built.with_name("metrix.elf").read_bytes())  # now, since a build may replace the file
    with contextlib.ExitStack() as resources:
        image = choose_image(resources, arguments)
        if arguments.disk:
            make_room_for(arguments.disk)
        run = run_command if arguments.command else run_shell
        status = run(arguments, computer, system, image, symbols)
        complete = fetch(image, arguments.get, spared)
    return status or (0 if complete else MetrixError.status)
