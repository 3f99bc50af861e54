"""The boot menu: every kernel in every mode, in GRUB's words and in SYSLINUX's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..disk import LOADER_NAME, SECTOR_SIZE, check_option
from ..host import TOP, MetrixError
from .kernel_pack import block_lists, pack_kernels
from .ramdisk import pack

RAMDISK_NAME, PACK_NAME, INSTALLED_MENU_NAME = "ramdisk.gz", "kernels.pak", "install.cfg"
FUTURE_ROOT = "0123456789abcdef"  # install-metrix puts the new root's identifier in its place
WAIT_SECONDS = 3


@dataclass(frozen=True)
class Kernel:
    name: str  # of its files and its entries, so at most eight letters
    title: str
    key: str
    program: bytes
    commit: str = ""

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
    Mode("usb", "USB driver: keep files on the stick, and measure it (no USB keyboard)", "u", "usb.enabled=1",
         needs_stick=True),
    Mode("safe", "Safe mode: probe as little as possible", "s",
         "cpu.hide_cpuid=1 pci.enabled=0 ide.dma=0 ide.force_chs=1 ide.multiple=1 serial.fifo=0 "
         "bios.volume=0"),
    Mode("bench", "Run the benchmarks unattended, and halt", "b", "system.unattended=1 usb.enabled=1"),
)


@dataclass(frozen=True)
class Volumes:
    """The identifiers of what a medium holds."""

    root: str = ""  # a CD or a floppy has none
    ramdisk: str = ""
    results: str = ""  # the FAT volume's serial number

    @property
    def options(self) -> list[str]:
        named = {"root": self.root, "ramdisk": self.ramdisk}
        return [f"{name}={value}" for name, value in named.items() if value]

    @property
    def marker(self) -> str:
        """A file among the boot files, which only copies of this very stick have."""
        return f"volume-{self.root}" if self.root else ""

    @property
    def saving(self) -> str:
        return f"bios.volume=0x{self.results}" if self.results else ""


@dataclass(frozen=True)
class Menu:
    kernels: Sequence[Kernel]  # the first is the default
    options: Sequence[str] = ()
    entry: str = "plain"  # what starts when no key is pressed
    seconds: int = WAIT_SECONDS

    def roots(self, volumes: Volumes) -> str:
        return " ".join([*volumes.options, *map(check_option, self.options)])

    def script(self, volumes: Volumes, places: Sequence[str] = ()) -> bytes:
        """GRUB's menu. `places` are where it finds the kernels, if not in files of their own."""
        modes = [mode for mode in MODES if volumes.root or not mode.needs_stick]
        entries = [f'\tmenuentry "{mode.title} [{mode.key}]" --id {mode.name} --hotkey={mode.key} '
                   f'{{ start {mode.options if volumes.root else without_usb(mode)}; }}' for mode in modes]
        choices = list(map(choose, self.kernels, places or [f"/{each.name}.gz" for each in self.kernels]))
        lines = [f"set timeout={self.seconds}", f"set default={self.entry}",
                 f'set roots="{self.roots(volumes)}"', f"set saving={volumes.saving}",
                 f"set volume={volumes.marker}", f"set ramdisk={volumes.ramdisk}", choices[0],
                 (TOP / "boot/menu.cfg").read_text().replace("@ENTRIES@", "\n".join(entries)), "entries"]
        if not volumes.root:
            lines.append((TOP / "boot/stick.cfg").read_text())
        for kernel, choice in zip(self.kernels[1:], choices[1:]):
            lines.append(f'submenu "{kernel.title} [{kernel.key}]" --hotkey={kernel.key} '
                         f'{{ {choice}; entries; }}')
        return "\n".join([*lines, ""]).replace("\r", "").encode()

    @cached_property
    def pack(self) -> bytes:
        return pack_kernels([kernel.program for kernel in self.kernels])

    def kernel_files(self) -> dict[str, bytes]:
        """Where there is room, each kernel has a file of its own, which is quicker to load."""
        return {f"{kernel.name}.gz": pack(kernel.program) for kernel in self.kernels}

    def for_installing(self, loader: bytes) -> dict[str, bytes]:
        """The boot files of an installed system. They become RAM disks, and so are whole sectors."""
        places = [f"(pack){sectors}" for sectors in block_lists(self.pack, len(self.kernels), 0)]
        script = Menu(self.kernels).script(Volumes(root=FUTURE_ROOT), places)
        files = {PACK_NAME: self.pack, LOADER_NAME: loader,
                 INSTALLED_MENU_NAME: f"loopback pack /{PACK_NAME}\n".encode() + script}
        return {name: data + b"\n" * (-len(data) % SECTOR_SIZE) for name, data in files.items()}

    def for_syslinux(self, volumes: Volumes) -> bytes:
        """It has a prompt in place of a menu, which takes less memory."""
        first = self.kernels[0]
        lines = [f"default {self.entry}", "prompt 1", f"timeout {max(10 * self.seconds, 1)}"]
        lines += [f"say {mode.name:6} {mode.title.replace('$title', first.title)}" for mode in MODES]
        lines += [f"say {kernel.name}-MODE  {kernel.title}" for kernel in self.kernels[1:]]
        for kernel in self.kernels:
            for mode in MODES:
                options = f"{self.roots(volumes)} {volumes.saving} {kernel.label} {mode.options}"
                files = [f"{kernel.name}.gz {options}", RAMDISK_NAME, PACK_NAME, LOADER_NAME,
                         INSTALLED_MENU_NAME]
                lines += [f"label {'' if kernel is first else kernel.name + '-'}{mode.name}",
                          "kernel mboot.c32", "append " + " --- ".join(files)]
        return "\r\n".join([*lines, ""]).encode()


def without_usb(mode: Mode) -> str:
    """With no root on a stick, the driver would only cost the user a USB keyboard."""
    return " ".join(option for option in mode.options.split() if not option.startswith("usb."))


def choose(kernel: Kernel, place: str) -> str:
    return f'set kernel={place}; set commit={kernel.label}; set title="{kernel.title}"'


def check_entry(name: str) -> str:
    names = [mode.name for mode in MODES]
    if name not in names:
        raise MetrixError(f"the menu has no entry {name!r}; there are {', '.join(names)}")
    return name
