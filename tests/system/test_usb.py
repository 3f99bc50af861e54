"""The USB driver on the emulators. QEMU boots the stick, whose own partition is then the root."""

import random

import pytest

from metrixlib import disk
from metrixlib.ufs import Volume

STICK = "usb-storage,id=stick,bus=hc.0,drive=stick,bootindex=0"
CONTROLLERS = {
    "uhci": ["piix3-usb-uhci,id=hc"],
    "ohci": ["pci-ohci,id=hc"],
    "ehci+uhci": ["ich9-usb-ehci1,id=hc,addr=8.7,multifunction=on",
                  "ich9-usb-uhci1,masterbus=hc.0,firstport=0,addr=8.0,multifunction=on"],
    "ehci+ohci": ["ich9-usb-ehci1,id=hc,addr=8.7,multifunction=on",
                  "pci-ohci,masterbus=hc.0,firstport=0,num-ports=6,addr=8.0,multifunction=on"],
    "ehci": ["usb-ehci,id=hc"],
}
DATA = random.Random(5).randbytes(300_001)
full = pytest.mark.full


@pytest.fixture
def boot_stick(boot, system, new_image, scratch_disk):
    def boot_stick(controller, *options, wait=True):
        stick, files = new_image(), system(put={"/data": DATA})
        disk.write_disk(stick, files, ["usb.enabled=1", *options])
        extra = ["-drive", f"if=none,id=stick,file={stick},format=raw,cache=unsafe"]
        for device in [*CONTROLLERS[controller], STICK]:
            extra += ["-device", device]
        console = boot(reuse=scratch_disk(1, formatted=False), extra=extra, wait=False)
        if wait:
            assert console.expect(r"# \Z|System stopped").endswith("# "), console.transcript
        return console, stick
    return boot_stick


@pytest.mark.parametrize("controller, interrupts", [
    ("ehci+uhci", 1), pytest.param("ohci", 1, marks=full), pytest.param("uhci", 0, marks=full),
    pytest.param("ehci+ohci", 0, marks=full)])
def test_the_stick_is_the_root_and_keeps_what_is_written(boot_stick, controller, interrupts):
    console, stick = boot_stick(controller, f"usb.interrupts={interrupts}")
    assert console.command("cat /dev/mounts").startswith("/dev/sda1 / ufs rw")
    assert console.command("cp /data /copy && sync") == ""
    counters = {line.split()[1]: int(line.split()[2])
                for line in console.command("grep ' usb[.]' /dev/kstat").splitlines()}
    assert counters["usb.recoveries"] == 0 and (counters["usb.interrupts_taken"] > 0) == bool(interrupts)
    console.halt()
    assert disk.read_files(stick, "/copy")["/copy"].data == DATA


@pytest.mark.parametrize("controller", [pytest.param("uhci", marks=full), "ohci"])
def test_pulling_the_stick_gives_an_error(boot_stick, controller):
    console, _ = boot_stick(controller)
    console.command("cat /bin/cat /bin/dd /bin/sh /bin/halt >/dev/null")
    console.send("echo rea''ding; dd if=/dev/sda1 of=/dev/null bs=65536\r")
    console.expect("reading")
    console.monitor("device_del stick")
    text = console.prompt(timeout=20)
    assert "sda: the stick was pulled out" in text and "Input/output error" in text
    assert "Input/output error" in console.command("cat /data")
    console.halt()


@full
@pytest.mark.parametrize("controller", ["ehci+uhci", "ohci"])
def test_the_bios_can_boot_the_stick_again_after_a_reboot(boot_stick, controller):
    console, _ = boot_stick(controller)
    console.send("echo kept >/note; reboot\r")
    console.expect("Restarting")
    console.prompt()
    assert console.command("cat /note") == "kept\n"


@full
def test_ehci_without_companions_is_explained(boot_stick):
    console, _ = boot_stick("ehci", wait=False)
    assert "usb: no UHCI or OHCI controller" in console.expect("root: no disk")


@full
def test_a_stick_on_bochs(run, scratch_disk):
    stick = scratch_disk(8, files={"/data": DATA})
    result = run("mount /dev/sda /mnt && cp /mnt/data /mnt/copy && umount /mnt", emu="bochs", timeout=60,
                 opt=["usb.enabled=1"],
                 extra=[f'usb_ohci: enabled=1, port1=disk, options1="path:{stick}"'])
    assert result.status == 0, result.console + result.stderr
    with open(stick, "rb") as image:
        assert Volume(image, 0).tree("/copy")["/copy"].data == DATA
