"""IDE disks, partitions and the raw devices, in whole machines. The host's view of an image is the judge."""

import random
import struct

import pytest

SECTOR, CYLINDER = 512, 16 * 63 * 512


@pytest.fixture
def noise_disk(new_image):
    """Returns a function that makes an image of random bytes. A partition is (type, start, size)."""
    def noise_disk(seed=0, partitions=(), size=4 * CYLINDER):
        data = bytearray(random.Random(seed).randbytes(size))
        table = b"".join(struct.pack("<4xB3xII", *entry) for entry in partitions)
        data[446:512] = table.ljust(64, b"\0") + b"\x55\xaa"
        path = new_image()
        path.write_bytes(data)
        return path, data
    return noise_disk


def qemu_drive(index, source):
    return ["-drive", f"file={source},format=raw,index={index},rerror=report,werror=report"]


def counters(text):
    return {words[0]: int(words[1]) for line in text.splitlines() if len(words := line.split()[1:]) > 1}


@pytest.mark.parametrize("emu, opt", [("qemu", []), ("bochs", ["ide.force_chs=1"]),
                                      pytest.param("qemu", ["ide.force_chs=1"], marks=pytest.mark.full)])
def test_four_drives_at_once(run, noise_disk, emu, opt):
    (b, b_data), (c, c_data), (d, d_data) = (noise_disk(seed) for seed in range(3))
    extra = qemu_drive(2, c) + qemu_drive(3, d) if emu == "qemu" else [
        f'ata1-{position}: type=disk, path="{path}", mode=flat, cylinders=4, heads=16, spt=63'
        for position, path in (("master", c), ("slave", d))]
    result = run("dd if=/dev/hdb of=/dev/hdc bs=64k skip=1 seek=1 count=8 & "
                 "dd if=/dev/hdc of=/dev/hdd bs=64k skip=20 seek=20 & "
                 "dd if=/dev/hdd of=/dev/hdb bs=64k skip=10 seek=10 count=8; wait; grep ' ide' /dev/kstat",
                 emu=emu, disk=b, extra=extra, opt=opt)
    block = 65536
    c_data[block:9 * block], d_data[20 * block:] = b_data[block:9 * block], c_data[20 * block:]
    b_data[10 * block:18 * block] = d_data[10 * block:18 * block]
    assert [b.read_bytes() == b_data, c.read_bytes() == c_data, d.read_bytes() == d_data] == [True] * 3
    seen = counters(result.stdout)
    assert (seen["ide.chs_commands"] > 0) == bool(opt) and seen["ide.retries"] == 0


def test_a_slave_with_no_master_on_the_486(run, noise_disk):
    path, data = noise_disk()
    result = run("dd if=/dev/hdd bs=1k count=9; cat /dev/hdc", pc="486", extra=qemu_drive(3, path))
    assert result.stdout_bytes == data[:9216] and "No such device or address" in result.stderr


def test_raw_access_at_any_offset_and_length(run, noise_disk):
    path, data = noise_disk()
    source = random.Random(9).randbytes(70001)
    script, expected = [], b""
    for size, index in [(1, 0), (7, 100), (100, 10), (511, 5), (512, 9), (513, 31), (4097, 11), (70001, 3)]:
        script += [f"dd if=/source of=/dev/hdb bs={size} seek={index} count=1 conv=notrunc",
                   f"dd if=/dev/hdb bs={size + 2} skip={index} count=1"]
        data[size * index:size * (index + 1)] = source[:size]
        expected += data[(size + 2) * index:(size + 2) * (index + 1)]
    last = len(data) // 1000
    script += [f"dd if=/source of=/dev/hdb bs=1000 seek={last} conv=notrunc",
               f"dd if=/dev/hdb bs=1000 skip={last}"]
    data[1000 * last:] = source[:len(data) % 1000]
    result = run("\n".join(script), disk=path, put={"/source": source})
    assert result.stdout_bytes == expected + data[1000 * last:] and path.read_bytes() == data
    assert result.stderr.count("No space left on device") == 1


def test_large_transfers_are_large_requests(run, noise_disk):
    read = "dd if=/dev/hdb of=/dev/null bs=256k count=4; grep ' disk' /dev/kstat"
    result = run(f"for pass in warm before after; do {read}; echo; done", disk=noise_disk()[0])
    before, after = map(counters, result.stdout.split("\n\n")[1:3])
    assert after["disk.reads"] - before["disk.reads"] == 16
    assert after["disk.sectors_read"] - before["disk.sectors_read"] == 2048


def test_only_sound_partitions_become_devices(run, noise_disk):
    table = [(0xA5, 63, 100), (0x83, 162, 10), (0x83, 4000, 0xFFFFFFF0), (6, 4000, 32)]
    path, data = noise_disk(partitions=table)
    result = run("cat /dev/hdb1 /dev/hdb2 /dev/hdb3 /dev/hdb4; dmesg >&2", disk=path)
    assert result.stdout_bytes == data[63 * SECTOR:163 * SECTOR] + data[4000 * SECTOR:]
    assert "hdb2: overlaps another partition" in result.stderr and "hdb3: goes past the end" in result.stderr


def test_a_volume_that_is_mounted_writable_cannot_be_written_raw(run, scratch_disk):
    result = run("""put() { dd if=/dev/$1 of=/dev/$1 skip=$2 seek=$2 count=1 conv=notrunc; echo $?; }
                    put hda1 0; put hda 2048; put hda 2047
                    mount -o ro /dev/hdb /mnt; put hdb 0; umount /mnt
                    mount /dev/hdb /mnt; put hdb 0; umount /mnt; put hdb 0""", disk=scratch_disk())
    assert result.stdout.split() == ["1", "1", "0", "0", "1", "0"] and result.stderr.count("busy") == 3


def test_a_failing_sector_gives_eio_and_spares_its_neighbours(run, noise_disk, tmp_path):
    path, data = noise_disk()
    rules = tmp_path / "rules"
    rules.write_text("".join(f'[inject-error]\nevent = "{event}"\nerrno = "5"\nsector = "100"\n'
                             for event in ("read_aio", "write_aio")))
    result = run("dd if=/dev/hdc bs=8k skip=6 count=1; dd if=/dev/zero of=/dev/hdc seek=100 count=1; "
                 "dd if=/dev/hdc skip=101 count=40; dd if=/dev/hdc skip=60 count=40; dmesg >&2",
                 extra=qemu_drive(2, f"blkdebug:{rules}:{path}"))
    assert result.stderr.count("Input/output error") == 2
    assert "hdc: error reading sector 100\n" in result.stderr
    assert "hdc: error writing sector 100\n" in result.stderr
    assert "hdc: DMA failed; using PIO from now on" in result.stderr and "hda: DMA" not in result.stderr
    assert result.stdout_bytes == data[101 * SECTOR:141 * SECTOR] + data[60 * SECTOR:100 * SECTOR]


@pytest.mark.parametrize("emu", ["qemu", "bochs"])
def test_dma_and_pio_in_one_boot(run, noise_disk, emu):
    """The launcher asks for DMA. Left to judge for itself (1), the driver finds that the BIOS has not."""
    path, data = noise_disk()
    script, block = [], 65536
    for step, policy in enumerate(["", "kstat ide.dma=0", "kstat ide.dma=1", "kstat ide.dma=2"]):
        script += [policy, f"dd if=/dev/hdb of=/dev/hdb bs=64k skip={step} seek={10 + step} count=1",
                   "grep ' ide' /dev/kstat; echo"]
        data[(10 + step) * block:(11 + step) * block] = data[step * block:(step + 1) * block]
    seen = [counters(part) for part in run("\n".join(script), emu=emu, disk=path).stdout.split("\n\n")[:4]]
    asked, never, safe, again = [each["ide.dma_commands"] for each in seen]
    assert asked > 2 and safe == never and again == safe + 2 and seen[-1]["ide.dma_errors"] == 0
    assert path.read_bytes() == data
