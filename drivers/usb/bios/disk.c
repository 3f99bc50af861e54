/*
 * The stick that we were booted from, by way of the BIOS. We have no driver for EHCI or xHCI, and ours for
 * the others costs the user a USB keyboard. But the BIOS read the stick to boot, so it can write it too. That
 * stops the whole machine for each sector, so it is only for saving results, just before a halt or a reboot.
 *
 * Nothing is written until the drive has proved to be ours: its third partition must hold a FAT volume with
 * the serial number that the boot line gives. Even then, only that partition can be written.
 */
#include "kern/io/disk.h"
#include "arch/x86/multiboot.h"
#include "drivers/usb/bios/call.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/lib/string.h"

#define BIOS_MAJOR 240
#define RESULTS_PARTITION 2 /* counted from 0 */
#define FAT_SERIAL_OFFSET 39
#define ATTEMPTS 3

/* The disk service's functions, for ax. */
#define RESET 0x0000
#define READ_ONE_CHS 0x0201
#define WRITE_ONE_CHS 0x0301
#define GET_GEOMETRY 0x0800
#define CHECK_LBA 0x4100
#define READ_LBA 0x4200
#define WRITE_LBA 0x4300

#define LBA_QUESTION 0x55aa
#define LBA_ANSWER 0xaa55
#define LBA_HAS_TRANSFERS 0x1
#define CHS_SECTOR_MASK 0x3f
#define CHS_CYLINDERS 1024

struct lba_packet {
	uint16_t size, sector_count, buffer_offset, buffer_segment;
	uint64_t sector;
};

static void attach(void);

KNOB(volume_serial, "bios.volume", 0, 0, UINT32_MAX,
     "at boot: serial number of the boot drive's FAT volume; if 0, the BIOS is never called");
KNOB_WITH_HOOK(attached, "bios.attach", 0, 0, 1,
               "halt sets this to reach that volume as /dev/bios3; it stays 0 if the drive is not ours",
               attach);

static struct disk_drive drive;
static bool has_lba, proved;
static unsigned heads, sectors_per_track;

#define HAS_BOOT_DEVICE (1 << 1) /* in multiboot_info.flags */
#define FIRST_HARD_DISK 0x80

/* The BIOS's number for the drive that we were loaded from. SYSLINUX does not say, so then it is a guess. */
static uint8_t boot_drive(void)
{
	return multiboot_info.flags & HAS_BOOT_DEVICE ? multiboot_info.boot_device >> 24 : FIRST_HARD_DISK;
}

static bool call(struct bios_registers *registers)
{
	registers->dx |= boot_drive();
	return bios_disk_call(registers);
}

static bool learn_addressing(void)
{
	struct bios_registers answer = { .ax = CHECK_LBA, .bx = LBA_QUESTION };

	has_lba = call(&answer) && answer.bx == LBA_ANSWER && (answer.cx & LBA_HAS_TRANSFERS);
	if (has_lba)
		return true;
	answer = (struct bios_registers){ .ax = GET_GEOMETRY };
	if (!call(&answer))
		return false;
	heads = (answer.dx >> 8) + 1;
	sectors_per_track = answer.cx & CHS_SECTOR_MASK;
	return sectors_per_track > 0;
}

static bool transfer_by_lba(uint32_t sector, bool writing)
{
	*(struct lba_packet *)physical_to_kernel(BIOS_PACKET) =
	        (struct lba_packet){ sizeof(struct lba_packet), 1, BIOS_BUFFER, 0, sector };
	return call(&(struct bios_registers){ .ax = writing ? WRITE_LBA : READ_LBA, .si = BIOS_PACKET });
}

static bool transfer_by_chs(uint32_t sector, bool writing)
{
	uint32_t track = sector / sectors_per_track, cylinder = track / heads;
	struct bios_registers registers = {
		.ax = writing ? WRITE_ONE_CHS : READ_ONE_CHS,
		.bx = BIOS_BUFFER,
		.cx = cylinder << 8 | (cylinder >> 8) << 6 | (sector % sectors_per_track + 1),
		.dx = (track % heads) << 8,
	};

	return cylinder < CHS_CYLINDERS && call(&registers);
}

static bool transfer(uint32_t sector, void *memory, bool writing)
{
	void *buffer = physical_to_kernel(BIOS_BUFFER);

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		/* A read that moves nothing must not pass off what was last written as read back. */
		if (writing)
			memcpy(buffer, memory, SECTOR_SIZE);
		else
			memset(buffer, 0, SECTOR_SIZE);
		if (has_lba ? transfer_by_lba(sector, writing) : transfer_by_chs(sector, writing)) {
			memcpy(memory, buffer, SECTOR_SIZE);
			return true;
		}
		call(&(struct bios_registers){ .ax = RESET });
	}
	return false;
}

/* The BIOS has no way to flush, and a flush has no sectors. */
static int perform(const struct disk_request *request)
{
	struct disk_cursor cursor = { .segment = request->segments };
	bool writing = request->operation == DISK_WRITE;

	if (writing && !(proved && request->disk == &drive.partitions[RESULTS_PARTITION]))
		return -EIO;
	for (uint32_t done = 0; done < request->sector_count; done++) {
		unsigned one = 1;

		if (!transfer(request->drive_sector + done, disk_cursor_take(&cursor, &one), writing))
			return -EIO;
	}
	return 0;
}

static void serve(struct disk_drive *self)
{
	for (struct disk_request *request; (request = disk_next_request(self));)
		disk_complete(request, perform(request));
}

static bool is_ours(void)
{
	const struct disk *results = &drive.partitions[RESULTS_PARTITION];
	uint8_t boot_sector[SECTOR_SIZE];

	return results->sectors > 0 && transfer(results->start, boot_sector, false) &&
	       memcmp(boot_sector + FAT_SERIAL_OFFSET, &volume_serial, sizeof volume_serial) == 0;
}

/* Returns null, or why the drive cannot be used. */
static const char *find_our_drive(void)
{
	if (!volume_serial)
		return "the boot line names no volume";
	if (!learn_addressing())
		return "the boot drive does not answer";
	drive.start = serve;
	disk_attach(&drive, "bios", makedev(BIOS_MAJOR, 0), UINT32_MAX); /* the BIOS knows the end */
	proved = is_ours();
	return proved ? NULL : "the boot drive is not the one that this system was made for";
}

static void attach(void)
{
	const char *problem = attached && !drive.start ? find_our_drive() : NULL;

	if (problem)
		log_printf("bios: %s\n", problem);
	attached = proved;
}
