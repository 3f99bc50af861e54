/*
 * The RAM disk. Once the kernel runs, the BIOS can no longer read for it, so on a floppy, a CD or a USB stick
 * the root volume would be out of reach. The boot loader therefore brings a small one along, as a Multiboot
 * module, and this driver serves it from where it was put. The loader is short of memory, so the module lacks
 * the volume's empty end, which we add. Further modules, which install-metrix needs, become ram1 and so on.
 */
#include "drivers/mem/mem.h"

#include "arch/x86/multiboot.h"
#include "kern/core/log.h"
#include "kern/io/disk.h"
#include "kern/lib/format.h"
#include "kern/lib/string.h"

#define RAMDISK_MAJOR 1
#define RAMDISK_PAGES (1152 * KB / PAGE_SIZE) /* as in tools/metrixlib/images/ramdisk.py */

#define MINORS_PER_DISK 8 /* a disk's partitions follow it */

static struct ram_disk {
	struct disk_drive drive;
	struct memory_range module;
} ram_disks[MODULES_MAX];

static char *added_pages[RAMDISK_PAGES]; /* those of ram0 that lie beyond its module */

static void copy(const struct ram_disk *disk, const struct disk_request *request)
{
	struct disk_cursor cursor = { .segment = request->segments };
	uint32_t end = request->drive_sector + request->sector_count;

	for (uint32_t sector = request->drive_sector, count; sector < end; sector += count) {
		uint32_t number = sector / SECTORS_PER_PAGE,
		         address = disk->module.start + number * PAGE_SIZE;
		char *page = address < disk->module.end ? physical_to_kernel(address) : added_pages[number];
		char *stored = page + sector % SECTORS_PER_PAGE * SECTOR_SIZE;

		count = SECTORS_PER_PAGE - sector % SECTORS_PER_PAGE;

		void *memory = disk_cursor_take(&cursor, &count);

		if (request->operation == DISK_READ)
			memcpy(memory, stored, count * SECTOR_SIZE);
		else
			memcpy(stored, memory, count * SECTOR_SIZE);
	}
}

/* There is nothing to wait for, so a request is done before disk_submit() returns. */
static void serve(struct disk_drive *drive)
{
	for (struct disk_request *request; (request = disk_next_request(drive));) {
		copy(container_of(drive, struct ram_disk, drive), request); /* a flush has no sectors */
		disk_complete(request, 0);
	}
}

/* Allocates the empty end of ram0, which the module lacks. */
static bool add_pages(struct memory_range module)
{
	for (uint32_t i = (module.end - module.start + PAGE_SIZE - 1) / PAGE_SIZE; i < RAMDISK_PAGES; i++) {
		struct page *page = page_alloc();

		if (!page)
			return false;
		added_pages[i] = memset(page_data(page), 0, PAGE_SIZE);
	}
	return true;
}

int ramdisk_attach(void)
{
	if (boot_modules.count == 0 || !add_pages(boot_modules.ranges[0])) {
		log_printf("%s: the boot loader left out the RAM disk, or there is no room for it.\n"
		           "It needs 4 MB of memory (more with SYSLINUX), and a medium that reads well.\n",
		           RAMDISK_NAME);
		return -ENODEV;
	}
	log_printf("%s: %u KB, in memory only\n", RAMDISK_NAME, RAMDISK_PAGES * PAGE_SIZE / KB);
	for (unsigned i = 0; i < boot_modules.count; i++) {
		struct memory_range module = boot_modules.ranges[i];
		uint32_t size = i == 0 ? RAMDISK_PAGES * PAGE_SIZE : module.end - module.start;
		char name[DISK_NAME_SIZE];

		ram_disks[i] = (struct ram_disk){ .drive.start = serve, .module = module };
		snprintf(name, sizeof name, "ram%u", i);
		disk_attach(&ram_disks[i].drive, name, makedev(RAMDISK_MAJOR, i * MINORS_PER_DISK),
		            size / SECTOR_SIZE);
	}
	return 0;
}

void ramdisk_discard(void)
{
	for (unsigned i = 0; i < boot_modules.count; i++)
		pages_add(boot_modules.ranges[i].start, ROUND_UP(boot_modules.ranges[i].end, PAGE_SIZE));
}
