"""The boot menu: every kernel in every mode, in GRUB's words and in SYSLINUX's."""

from collections.abc import Sequence
from dataclasses import dataclass

from .disk import check_option
from .host import TOP, MetrixError
from .ramdisk import RamDisk, pack

RAMDISK_NAME = "ramdisk.gz"
WAIT_SECONDS = 3


@dataclass(frozen=True)
class Kernel:
    name: str  # of its file and its entries, so at most eight letters
    title: str
    key: str
    program: bytes
    commit: str = ""

    @property
    def file(self) -> str:
        return f"{self.name}.gz"

    @property
    def label(self) -> str:
        return check_option(f"commit={self.commit}") if self.commit else ""


@dataclass(frozen=True)
class Mode:
    name: str
    title: str
    key: str
    options: str
    needs_stick: bool = False


MODES = (
    Mode("plain", "$title", "m", ""),
    Mode("usb", "USB driver: keep files and results on the stick (no USB keyboard)", "u", "usb.enabled=1",
         needs_stick=True),
    Mode("safe", "Safe mode: probe as little as possible", "s",
         "cpu.hide_cpuid=1 pci.enabled=0 ide.dma=0 ide.force_chs=1 ide.multiple=1 serial.fifo=0"),
    Mode("bench", "Run the benchmarks unattended, and halt", "b", "system.unattended=1 usb.enabled=1"),
)


@dataclass(frozen=True)
class Menu:
    kernels: Sequence[Kernel]  # the first is the default
    ramdisk: RamDisk
    options: Sequence[str] = ()
    entry: str = "plain"  # what starts when no key is pressed
    seconds: int = WAIT_SECONDS

    def files(self) -> dict[str, bytes]:
        packed = {kernel.file: pack(kernel.program) for kernel in self.kernels}
        return packed | {RAMDISK_NAME: self.ramdisk.packed}

    def roots(self, volume: str) -> str:
        named = [f"root={volume}"] if volume else []
        return " ".join([*named, f"ramdisk={self.ramdisk.identifier}", *map(check_option, self.options)])

    def for_grub(self, volume: str = "") -> bytes:
        """`volume` identifies the root on the same stick or card. A CD or a floppy has none."""
        modes = [mode for mode in MODES if volume or not mode.needs_stick]
        entries = [f'\tmenuentry "{mode.title} [{mode.key}]" --id {mode.name} --hotkey={mode.key} '
                   f'{{ start {mode.options if volume else without_usb(mode)}; }}' for mode in modes]
        first, *others = self.kernels
        lines = [f"set timeout={self.seconds}", f"set default={self.entry}",
                 f'set roots="{self.roots(volume)}"', f"set volume={marker(volume) if volume else ''}",
                 choose(first), (TOP / "boot/menu.cfg").read_text().replace("@ENTRIES@", "\n".join(entries)),
                 "entries"]
        if not volume:
            lines.append((TOP / "boot/stick.cfg").read_text())
        for kernel in others:
            lines.append(f'submenu "{kernel.title} [{kernel.key}]" --hotkey={kernel.key} '
                         f'{{ {choose(kernel)}; entries; }}')
        return "\n".join([*lines, ""]).replace("\r", "").encode()

    def for_syslinux(self, volume: str) -> bytes:
        """It has a prompt in place of a menu, which takes less memory."""
        first = self.kernels[0]
        lines = [f"default {self.entry}", "prompt 1", f"timeout {max(10 * self.seconds, 1)}"]
        lines += [f"say {mode.name:6} {mode.title.replace('$title', first.title)}" for mode in MODES]
        lines += [f"say {kernel.name}-MODE  {kernel.title}" for kernel in self.kernels[1:]]
        for kernel in self.kernels:
            for mode in MODES:
                options = f"{self.roots(volume)} {kernel.label} {mode.options}"
                lines += [f"label {'' if kernel is first else kernel.name + '-'}{mode.name}",
                          "kernel mboot.c32", f"append {kernel.file} {options} --- {RAMDISK_NAME}"]
        return "\r\n".join([*lines, ""]).encode()


def without_usb(mode: Mode) -> str:
    """With no stick to write to, the driver would only cost the user a USB keyboard."""
    return " ".join(option for option in mode.options.split() if not option.startswith("usb."))


def choose(kernel: Kernel) -> str:
    return f'set kernel=/{kernel.file}; set commit={kernel.label}; set title="{kernel.title}"'


def marker(volume: str) -> str:
    return f"/volume-{volume}"


def check_entry(name: str) -> str:
    names = [mode.name for mode in MODES]
    if name not in names:
        raise MetrixError(f"the menu has no entry {name!r}; there are {', '.join(names)}")
    return name
