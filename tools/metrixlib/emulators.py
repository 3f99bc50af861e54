"""How to start Bochs and QEMU as the same PC.

An emulator runs in a private folder that holds its disks as hda.img and hdb.img, so no path of the user's
has to be quoted for it. COM1 connects to a port on the loopback address. There is no network card.
"""

import functools
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from .disk import CYLINDER_SIZE, HEADS, SECTORS_PER_TRACK
from .host import EPOCH, MetrixError, find_file, find_program

BOCHS_MOST_MEGABYTES = 2048
BOCHS_MOST_CYLINDERS = 65535
INSTRUCTIONS_PER_SECOND = 50_000_000
LOG_NAME = "emulator.log"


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

    def __post_init__(self) -> None:
        if self.emulator == "bochs" and self.pc == "486":
            raise MetrixError("Bochs has no 486 model; use --emu qemu")
        if self.emulator == "bochs" and self.megabytes > BOCHS_MOST_MEGABYTES:
            raise MetrixError(f"Bochs has at most {BOCHS_MOST_MEGABYTES} MB; use --emu qemu")


@dataclass
class Launch:
    command: list[str]
    triple_fault_sign: bytes  # what the emulator logs about one
    environment: dict[str, str] = field(default_factory=dict)


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


@functools.cache
def bochs_has_debugger() -> bool:
    done = subprocess.run([find_program("bochs"), "--help"], stdin=subprocess.DEVNULL, capture_output=True)
    return b"-rc " in done.stdout + done.stderr


def bochs_disk(position: str, image: Path) -> str:
    cylinders = min(image.stat().st_size // CYLINDER_SIZE, BOCHS_MOST_CYLINDERS)
    if cylinders == 0:
        raise MetrixError(f"Bochs needs a disk of at least {CYLINDER_SIZE // 1024} KB")
    return (f"ata0-{position}: type=disk, path={image.name}, mode=flat, cylinders={cylinders}, "
            f"heads={HEADS}, spt={SECTORS_PER_TRACK}")


def bochs(computer: Computer, folder: Path, serial_port: int) -> Launch:
    lines = [
        "display_library: sdl2",
        f"romimage: file={find_file('share/bochs/BIOS-bochs-latest')}, options=fastboot",
        f"vgaromimage: file={find_file('share/bochs/VGABIOS-lgpl-latest', 'share/vgabios/vgabios.bin')}",
        f"megs: {computer.megabytes}",
        f"cpu: model=pentium, ips={INSTRUCTIONS_PER_SECOND}, reset_on_triple_fault=0",
        "clock: sync=slowdown, time0=utc" if computer.real_time else f"clock: sync=none, time0={EPOCH}",
        "sound: waveoutdrv=dummy, waveindrv=dummy, midioutdrv=dummy",
        "speaker: enabled=0",
        bochs_disk("master", folder / "hda.img"),
        *([bochs_disk("slave", folder / "hdb.img")] if computer.second_disk else []),
        "boot: disk",
        f"com1: enabled=1, mode=socket-client, dev=127.0.0.1:{serial_port}",
        "panic: action=fatal",
        "info: action=ignore",
        *computer.extra,
    ]
    (folder / "bochsrc").write_text("\n".join(lines) + "\n")
    command = [find_program("bochs"), "-q", "-f", "bochsrc"]
    if bochs_has_debugger():
        # Such a build always starts at the debugger's prompt.
        (folder / "debugger").write_text("c\nquit\n")
        command += ["-rc", "debugger"]
    environment = {"TZ": "UTC"} | ({} if computer.window else {"SDL_VIDEODRIVER": "dummy"})
    return Launch(command, b"exception with no resolution", environment)


def qemu(computer: Computer, serial_port: int, monitor_descriptor: int) -> Launch:
    # Without PAE a Pentium cannot address memory above 4 GB, and QEMU refuses to give it any.
    pentium = "pentium" if computer.megabytes < 3584 else "pentium,+pae,+pse36"
    command = [
        find_program("qemu-system-i386"), "-name", "Metrix",
        *(["-M", "isapc", "-cpu", "486"] if computer.pc == "486" else ["-M", "pc", "-cpu", pentium]),
        "-m", str(computer.megabytes), "-nic", "none", "-display", "gtk" if computer.window else "none",
        "-drive", "file=hda.img,format=raw,index=0,cache=unsafe",
        *(["-drive", "file=hdb.img,format=raw,index=1,cache=unsafe"] if computer.second_disk else []),
        "-serial", f"tcp:127.0.0.1:{serial_port},nodelay=on",
        "-chardev", f"socket,id=monitor,fd={monitor_descriptor}", "-mon", "chardev=monitor,mode=control",
        # The 486 has no power management; this port lets the kernel switch it off all the same.
        "-device", "isa-debug-exit",
        "-d", "cpu_reset", *computer.extra,
    ]
    return Launch(command, b"Triple fault")
