"""What real PCs boot from. Each medium has GRUB, the menu, the kernels and the RAM disk.

The stick, which is also the image for an IDE disk or a CompactFlash card, is laid out as in disk.py, and has
a third partition, FAT16, for results. A BIOS may round away part of a cylinder and keep a whole one back, so
that partition comes last and is as large as two of the largest: what is lost is then nothing that GRUB needs.
The CD's image can be written to a stick as well, so it too has a boot sector and such a third partition.
"""

import io
import struct
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from .. import disk
from ..disk import ROOT_OFFSET, SECTOR_SIZE, Partition
from ..host import (EPOCH, FIXED_TIME, MEGABYTE, MetrixError, find_file, find_program, new_file, run_program,
                    temporary_folder)
from ..tree import Tree, directory, regular
from ..ufs import Volume
from ..ufs.makefs import megabytes_used, write_volume
from . import fat, grub
from .kernel_pack import block_lists
from .menu import PACK_NAME, RAMDISK_NAME, Kernel, Menu, Volumes
from .ramdisk import RamDisk, make_ramdisk

ROOT_MEGABYTES = 38  # so that the whole fits a card that is sold as 64 MB
SPARE_BOOT_MEGABYTES = 1  # the RAM disk may be given more programs
FAT_MEGABYTES, CD_FAT_MEGABYTES = 16, 5
FAT16_PARTITION, CD_PARTITION = 0x06, 0xCD

MENU_MODULES = (*disk.GRUB_MODULES, "gzio", "xzio", "loopback", "test", "echo", "sleep")
STARTER_MODULES = (*MENU_MODULES, "memdisk", "tar", "configfile", "read", "reboot")
USB_MODULES = ("usb", "pci", "cs5536", "scsi", "ehci", "uhci", "ohci", "usbms")

FLOPPY_SECTORS = 2880
FLOPPY_FIRST_FILE = 1 + 2 * 9 + 14  # after the boot sector, both FATs and the directory
CORE_FIELD = 0x5C  # in GRUB's first stage: the sector where the core starts
REST_OF_CORE_FIELD = 0x1F4  # in that sector: where the core goes on
PARAMETER_BLOCK = slice(3, 62)  # FAT's part of a boot sector, for which GRUB leaves room


@dataclass(frozen=True)
class Contents:
    """What goes on any of the media."""

    root: Tree
    small_root: Tree  # for the RAM disk
    menu: Menu

    @cached_property
    def loader(self) -> bytes:
        return disk.make_loader(MENU_MODULES)

    @cached_property
    def ramdisk(self) -> RamDisk:
        return make_ramdisk(self.small_root)

    @cached_property
    def modules(self) -> dict[str, bytes]:
        """The files that the loader brings in beside a kernel."""
        return {RAMDISK_NAME: self.ramdisk.packed} | self.menu.for_installing(self.loader)


def write_results(image: IO[bytes], offset: int, megabytes: int, serial: str,
                  files: Mapping[str, bytes]) -> Partition:
    shape = {"-T": megabytes * MEGABYTE // SECTOR_SIZE, "-h": disk.HEADS, "-s": disk.SECTORS_PER_TRACK,
             "-H": offset // SECTOR_SIZE, "-c": 2}
    image.seek(offset)
    image.write(fat.make_volume({fat.RESULTS_NAME: fat.blank_results(), **files},
                                *(str(word) for option in shape.items() for word in option), serial=serial))
    return Partition.holding(offset, megabytes * MEGABYTE, FAT16_PARTITION)


def syslinux_file(name: str) -> bytes:
    places = ("lib/syslinux/modules/bios", "lib/syslinux/mbr", "lib/syslinux/bios", "share/syslinux")
    return find_file(*(f"{place}/{name}" for place in places)).read_bytes()


def write_stick(path: Path, contents: Contents, megabytes: int | None = None, syslinux: bool = False) -> None:
    """With `syslinux`, that loader starts the same system from the FAT partition."""
    with new_file(path) as image:
        root_megabytes = megabytes or max(ROOT_MEGABYTES, 2 * megabytes_used(contents.root))
        write_volume(image, ROOT_OFFSET, contents.root, root_megabytes)
        root = Volume(image, ROOT_OFFSET)
        volumes = Volumes(root.identifier, contents.ramdisk.identifier, results=root.identifier[:8])
        first = Partition.holding(ROOT_OFFSET, root.size, active=not syslinux)

        files = contents.menu.kernel_files() | contents.modules
        with_menu = files | {"grub.cfg": contents.menu.script(volumes), volumes.marker: b""}
        boot = {"/": directory()} | {f"/{name}": regular(data) for name, data in with_menu.items()}
        second = Partition.holding(first.end, (megabytes_used(boot) + SPARE_BOOT_MEGABYTES) * MEGABYTE)
        write_volume(image, second.offset, boot, second.size // MEGABYTE)

        on_fat = {}
        if syslinux:
            on_fat = {name: syslinux_file(name) for name in ("mboot.c32", "libcom32.c32")}
            on_fat |= files | {"syslinux.cfg": contents.menu.for_syslinux(volumes)}
        third = write_results(image, second.end, FAT_MEGABYTES, volumes.results, on_fat)
        disk.write_start(image, syslinux_file("mbr.bin") if syslinux else contents.loader,
                         [first, second, replace(third, active=syslinux)])
        if syslinux:
            run_program(find_program("syslinux"), "--offset", str(third.offset), "--install", image.name)


def starter_core(target: str, filesystem: str) -> bytes:
    """GRUB for a CD or a floppy. It holds the USB drivers as files, since loading one starts it."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as memdisk:
        for name in USB_MODULES:
            module = grub.grub_file(f"{name}.mod")
            entry = tarfile.TarInfo(f"i386-pc/{name}.mod")
            entry.size = len(module)
            memdisk.addfile(entry, io.BytesIO(module))
    return grub.make_core(target, "/", [*STARTER_MODULES, filesystem], archive.getvalue())


def write_cd(path: Path, contents: Contents) -> None:
    volumes = Volumes(ramdisk=contents.ramdisk.identifier, results=contents.ramdisk.identifier[:8])
    files = contents.menu.kernel_files() | contents.modules | {"grub.cfg": contents.menu.script(volumes)}
    files["grub.img"] = starter_core("i386-pc-eltorito", "iso9660")
    with temporary_folder() as folder, new_file(path) as image:
        for name, data in files.items():
            (folder / name).write_bytes(data)
        image.write(grub.hard_disk_sector("boot_hybrid.img"))  # xorriso completes it
        image.flush()
        cd = run_program(
            find_program("xorriso"), "-as", "mkisofs", "-quiet", "-r",
            "-V", fat.LABEL, "--set_all_file_dates", f"@{EPOCH}", "-b", "grub.img", "-no-emul-boot",
            "-boot-load-size", "4", "-boot-info-table", "--grub2-boot-info", "--grub2-mbr", image.name,
            folder, settings=FIXED_TIME)
        image.seek(0)
        image.write(cd)
        # The first partition only shows that the space is taken; GRUB reads the drive as a whole.
        first = Partition.holding(SECTOR_SIZE, len(cd), CD_PARTITION, active=True)
        third = write_results(image, first.end, CD_FAT_MEGABYTES, volumes.results, {})
        disk.write_partitions(image, [first, Partition(), third])


def sectors_for(data: bytes | bytearray) -> int:
    return -(-len(data) // SECTOR_SIZE)


def floppy_files(contents: Contents) -> dict[str, bytes]:
    core, menu = bytearray(starter_core("i386-pc", "fat")), contents.menu
    struct.pack_into("<Q", core, REST_OF_CORE_FIELD, FLOPPY_FIRST_FILE + 1)
    places = block_lists(menu.pack, len(menu.kernels), FLOPPY_FIRST_FILE + sectors_for(core))
    script = menu.script(Volumes(ramdisk=contents.ramdisk.identifier), places)
    return {"grub.img": bytes(core), PACK_NAME: menu.pack, "grub.cfg": script} | contents.modules


def excess_sectors(files: Mapping[str, bytes]) -> int:
    return FLOPPY_FIRST_FILE + sum(map(sectors_for, files.values())) - FLOPPY_SECTORS


def first_without_room(contents: Contents) -> Kernel:
    kernels = contents.menu.kernels
    fewer = (replace(contents, menu=replace(contents.menu, kernels=kernels[:count + 1]))
             for count in range(len(kernels)))
    return next(each.menu.kernels[-1] for each in fewer if excess_sectors(floppy_files(each)) > 0)


def write_floppy(path: Path, contents: Contents) -> None:
    """A FAT12 floppy. Its first two files, GRUB's core and the kernels, are found by their position."""
    files = floppy_files(contents)
    if (excess := excess_sectors(files)) > 0:
        raise MetrixError(f'the floppy has no room for the kernel "{first_without_room(contents).title}"; '
                          f"it is {-(-excess // 2)} KB short in all")
    volume, position = fat.make_volume(files, "-f", "1440"), FLOPPY_FIRST_FILE
    for name in ("grub.img", PACK_NAME):
        if not volume.startswith(files[name], position * SECTOR_SIZE):
            raise MetrixError(f"mtools did not put {name} at sector {position} of the floppy")
        position += sectors_for(files[name])
    first_stage = bytearray(grub.grub_file("boot.img"))
    first_stage[PARAMETER_BLOCK] = volume[PARAMETER_BLOCK]
    struct.pack_into("<Q", first_stage, CORE_FIELD, FLOPPY_FIRST_FILE)
    with new_file(path) as image:
        image.write(bytes(first_stage) + volume[SECTOR_SIZE:])


def write_medium(path: Path, boot: str, contents: Contents, megabytes: int | None = None) -> None:
    """`boot` is one of emulators.BOOT_DEVICES."""
    if boot == "cd":
        write_cd(path, contents)
    elif boot == "floppy":
        write_floppy(path, contents)
    else:
        write_stick(path, contents, megabytes)
