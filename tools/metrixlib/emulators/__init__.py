"""How to start Bochs and QEMU as the same PC.

An emulator runs in a private folder that holds its disks as hda.img and hdb.img, so no path of the user's
has to be quoted for it. COM1 connects to a port on the loopback address.
"""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..disk import CYLINDER_SIZE, HEADS, SECTORS_PER_TRACK
from ..host import BUILD, EPOCH, TOP, MetrixError, find_file, find_program, run_program, temporary_folder
from .network import Network

BOCHS_MOST_MEGABYTES = 2048
BOCHS_MOST_CYLINDERS = 65535
INSTRUCTIONS_PER_SECOND = 50_000_000
LOG_NAME = "emulator.log"
START_UP_NAME = "debugger"  # the commands that Bochs's debugger begins with
PROBE_SECONDS = 30
CLOSED_NAME = "closed"  # tools/close_window.c makes this file
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)

QEMU_DRIVE = "format=raw,cache=unsafe"
QEMU_DISK = "werror=report"  # or else QEMU would pause for good when the host's disk is full

BOOT_DEVICES = ("disk", "usb", "cd", "floppy")
USB_CONTROLLERS = {
    "uhci": ["-device", "piix3-usb-uhci,id=host"],
    "ohci": ["-device", "pci-ohci,id=host"],
    # As on a real board, it shares its ports with a slower companion.
    "ehci": ["-device", "ich9-usb-ehci1,id=host,addr=8.7,multifunction=on",
             "-device", "ich9-usb-uhci1,masterbus=host.0,firstport=0,addr=8.0,multifunction=on"],
    # Metrix has no driver for these two, so only the BIOS can reach a stick on them.
    "ehci-alone": ["-device", "usb-ehci,id=host"],
    "xhci": ["-device", "qemu-xhci,id=host"],
}


@dataclass(frozen=True)
class Computer:
    emulator: str = "bochs"
    pc: str = "pentium"
    megabytes: int = 32
    second_disk: Path | None = None
    window: bool = False
    # Follow the host's clock, for a person. Otherwise Bochs's time is its instruction count, and repeats.
    real_time: bool = False
    # For QEMU, more arguments; for Bochs, more lines of its configuration.
    extra: tuple[str, ...] = ()
    network: Network | None = None
    boot: str = "disk"  # which of BOOT_DEVICES hda.img is in
    usb: str = "uhci"  # the stick's controller
    # A disk has the user's files, so neither a signal nor closing the window may end the emulator.
    halts_first: bool = False

    def __post_init__(self) -> None:
        if self.network:
            self.network.check(self.emulator, self.pc)
        if self.emulator == "bochs" and self.pc == "486":
            raise MetrixError("Bochs has no 486 model; use --emu qemu")
        if self.emulator == "bochs" and self.megabytes > BOCHS_MOST_MEGABYTES:
            raise MetrixError(f"Bochs has at most {BOCHS_MOST_MEGABYTES} MB; use --emu qemu")
        if self.boot == "usb" and self.emulator == "bochs":
            raise MetrixError("Bochs's BIOS cannot boot from USB; use --emu qemu")
        if self.boot == "usb" and self.pc == "486":
            raise MetrixError("the 486 has no PCI bus, and so no USB; use --pc pentium")

    @property
    def typing_options(self) -> list[str]:
        """Boot options for a run that takes input. Bochs ignores RTS, so a long paste overruns its FIFO."""
        return ["serial.fifo=0"] if self.emulator == "bochs" else []


@dataclass
class Launch:
    command: list[str]
    triple_fault_sign: bytes  # what the emulator logs about one
    environment: dict[str, str] = field(default_factory=dict)

    def start(self, folder: Path, stdin: int, stdout: int, stderr: int,
              pass_fds: Sequence[int] = ()) -> "subprocess.Popen[bytes]":
        # With setpriv the emulator dies with us, even if we are killed outright.
        guard = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        return subprocess.Popen(guard + self.command, cwd=folder, env=os.environ | self.environment,
                                stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=pass_fds,
                                start_new_session=True)


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def bochs_debugger_options() -> list[str]:
    """What must precede the name of the debugger's first commands. It depends on Bochs's version."""
    find_program("bochs")
    return run_program("sh", TOP / "tools/bochs-options.sh").decode().split()


@functools.cache
def bochs_has_debugger() -> bool:
    return bool(bochs_debugger_options())


def bochs_disk(position: str, image: Path) -> str:
    cylinders = min(image.stat().st_size // CYLINDER_SIZE, BOCHS_MOST_CYLINDERS)
    if cylinders == 0:
        raise MetrixError(f"Bochs needs a disk of at least {CYLINDER_SIZE // 1024} KB")
    return (f"ata0-{position}: type=disk, path={image.name}, mode=flat, cylinders={cylinders}, "
            f"heads={HEADS}, spt={SECTORS_PER_TRACK}")


def preload(source: str, folder: Path) -> dict[str, str]:
    """The environment that loads a C file of tools/ into an emulator in `folder`, if it can be built."""
    library = f"./{Path(source).stem}.so"
    compiler = ["gcc", "-shared", "-fPIC", "-nostdlib", str(TOP / "tools" / source), "-o", library]
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        if not (folder / library).exists():
            subprocess.run(compiler, cwd=folder, check=True, capture_output=True)
        return {"LD_PRELOAD": library}
    return {}


def launch_bochs(computer: Computer, folder: Path, rom: Path, devices: Sequence[str]) -> Launch:
    lines = [
        "display_library: sdl2",
        f"romimage: file={rom}, options=fastboot",
        f"vgaromimage: file={find_file('share/bochs/VGABIOS-lgpl-latest', 'share/vgabios/vgabios.bin')}",
        f"megs: {computer.megabytes}",
        f"cpu: model=pentium, ips={INSTRUCTIONS_PER_SECOND}, reset_on_triple_fault=0",
        "clock: sync=slowdown, time0=utc" if computer.real_time else f"clock: sync=none, time0={EPOCH}",
        # By default the screen is refreshed by the host's clock, whose timer shifts interrupts a little.
        f"vga: realtime={int(computer.real_time)}",
        "sound: waveoutdrv=dummy, waveindrv=dummy, midioutdrv=dummy",
        "speaker: enabled=0",
        f"boot: {'cdrom' if computer.boot == 'cd' else computer.boot}",
        "panic: action=fatal",
        "info: action=ignore",
        *devices,
        *computer.extra,
    ]
    (folder / "bochsrc").write_text("\n".join(lines) + "\n")
    command = [find_program("bochs"), "-q", "-f", "bochsrc"]
    if options := bochs_debugger_options():
        # A plain run goes through the debugger too, so that it is the very machine that is graded.
        (folder / START_UP_NAME).write_text("c\nquit\n")
        command += [*options, START_UP_NAME]
    # On any other terminal, the debugger's line editor decorates the prompt and folds long commands.
    environment = {"TZ": "UTC", "TERM": "dumb", "COLUMNS": "1000"}
    if not computer.window:
        environment["SDL_VIDEODRIVER"] = "dummy"
    if not (computer.real_time or computer.window or computer.network):
        environment |= preload("stopped_clock.c", folder)
    return Launch(command, b"exception with no resolution", environment)


def rom_works(rom: Path) -> bool:
    """Whether a BIOS gets as far as looking for a disk. Some distributions have shipped one that crashes."""
    with temporary_folder() as folder, contextlib.suppress(subprocess.TimeoutExpired):
        launch = launch_bochs(Computer(), folder, rom, [])
        done = subprocess.run(launch.command, cwd=folder, env=os.environ | launch.environment,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=PROBE_SECONDS)
        return b"No bootable device" in done.stdout + done.stderr
    return False


def bochs_rom() -> Path:
    """The first of Bochs's BIOSes that works. A link in build/ remembers the answer."""
    remembered = BUILD / "bochs-rom"
    if remembered.exists():
        return remembered.resolve()
    latest = find_file("share/bochs/BIOS-bochs-latest")
    for rom in (latest, latest.with_name("BIOS-bochs-legacy")):
        if rom_works(rom):
            with contextlib.suppress(OSError):
                remembered.symlink_to(rom)
            return rom
    # The fault is then hardly the BIOS's, and the real run will show Bochs's own complaint.
    return latest


def bochs_boot_device(boot: str, image: Path) -> list[str]:
    if boot == "cd":
        return ["ata1: enabled=1", f"ata1-master: type=cdrom, path={image.name}, status=inserted"]
    if boot == "floppy":
        return [f"floppya: 1_44={image.name}, status=inserted"]
    return [bochs_disk("master", image)]


def qemu_boot_device(computer: Computer) -> list[str]:
    drive = f"file=hda.img,{QEMU_DRIVE},file.locking=off"  # a shared folder may have no locks
    return {
        "disk": ["-drive", f"{drive},{QEMU_DISK},index=0"],
        "usb": ["-drive", f"{drive},if=none,id=medium", *USB_CONTROLLERS[computer.usb],
                "-device", "usb-storage,id=stick,bus=host.0,drive=medium,bootindex=0"],
        "cd": ["-drive", f"{drive},index=2,media=cdrom", "-boot", "d"],
        "floppy": ["-drive", f"{drive},if=floppy", "-boot", "a"],
    }[computer.boot]


def bochs_pc(computer: Computer, folder: Path, com1: str, *more: str) -> Launch:
    return launch_bochs(computer, folder, bochs_rom(), [
        *bochs_boot_device(computer.boot, folder / "hda.img"),
        *([bochs_disk("slave", folder / "hdb.img")] if computer.second_disk else []),
        f"com1: enabled=1, {com1}",
        *(computer.network.bochs_lines(folder) if computer.network else []),
        *more,
    ])


def bochs(computer: Computer, folder: Path, serial_port: int) -> Launch:
    return bochs_pc(computer, folder, f"mode=socket-client, dev=127.0.0.1:{serial_port}")


def qemu(computer: Computer, serial_port: int, monitor_descriptor: int) -> Launch:
    # Without PAE a Pentium cannot address memory above 4 GB, and QEMU refuses to give it any.
    pentium = "pentium" if computer.megabytes < 3584 else "pentium,+pae,+pse36"
    window = "gtk,window-close=off" if computer.halts_first else "gtk"
    command = [
        find_program("qemu-system-i386"), "-name", "Metrix",
        *(["-M", "isapc", "-cpu", "486"] if computer.pc == "486" else ["-M", "pc", "-cpu", pentium]),
        "-m", str(computer.megabytes), "-nic", "none", "-display", window if computer.window else "none",
        *qemu_boot_device(computer),
        *(["-drive", f"file=hdb.img,{QEMU_DRIVE},{QEMU_DISK},index=1"] if computer.second_disk else []),
        *(computer.network.qemu_arguments(computer.pc) if computer.network else []),
        "-serial", f"tcp:127.0.0.1:{serial_port},nodelay=on",
        "-chardev", f"socket,id=monitor,fd={monitor_descriptor}", "-mon", "chardev=monitor,mode=control",
        # The 486 has no power management; this port lets the kernel switch it off all the same.
        "-device", "isa-debug-exit",
        "-d", "cpu_reset", *computer.extra,
    ]
    return Launch(command, b"Triple fault")
