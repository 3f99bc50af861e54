/*
 * The RAM disk. Once the kernel runs, the BIOS can no longer read for it, so on a floppy, a CD or a USB stick
 * the root volume would be out of reach. The boot loader therefore brings a small one along, as a Multiboot
 * module, and this driver serves it from where it was put. The loader is short of memory, so the module lacks
 * the volume's empty end, which we add.
 */
#include "drivers/mem/ramdisk.h"

#include "arch/x86/multiboot.h"
#include "kern/core/log.h"
#include "kern/io/disk.h"
#include "kern/lib/string.h"

#define RAMDISK_MAJOR 1
#define RAMDISK_PAGES (1536 * KB / PAGE_SIZE) /* as in tools/metrixlib/ramdisk.py */

static char *pages[RAMDISK_PAGES];

static void copy(const struct disk_request *request)
{
	struct disk_cursor cursor = { .piece = request->pieces };
	uint32_t end = request->drive_sector + request->sector_count;

	for (uint32_t sector = request->drive_sector; sector < end;) {
		unsigned within = sector % SECTORS_PER_PAGE, count = SECTORS_PER_PAGE - within;
		char *stored = pages[sector / SECTORS_PER_PAGE] + within * SECTOR_SIZE;
		void *memory = disk_cursor_take(&cursor, &count);

		if (request->operation == DISK_READ)
			memcpy(memory, stored, count * SECTOR_SIZE);
		else
			memcpy(stored, memory, count * SECTOR_SIZE);
		sector += count;
	}
}

static void serve(struct disk_drive *drive)
{
	static bool serving;

	/* Completing one request may submit the next, and a long chain of those would overflow the stack. */
	if (serving)
		return;
	serving = true;
	for (struct disk_request *request; (request = disk_next_request(drive));) {
		copy(request); /* a flush has no sectors */
		disk_complete(request, 0);
	}
	serving = false;
}

static bool gather_pages(struct memory_range module)
{
	for (uint32_t i = 0; i < RAMDISK_PAGES; i++) {
		uint32_t address = module.start + i * PAGE_SIZE;
		struct page *page = address < module.end ? page_at_physical(address) : page_alloc();

		if (!page)
			return false;
		pages[i] = page_data(page);
		if (address >= module.end)
			memset(pages[i], 0, PAGE_SIZE);
	}
	return true;
}

int ramdisk_attach(void)
{
	static struct disk_drive drive = { .start = serve };
	struct memory_range module = multiboot_module();

	if (module.start == module.end || !gather_pages(module)) {
		log_printf("%s: the boot loader left out the RAM disk, or there is no room for it.\n"
		           "It needs 4 MB of memory (more with SYSLINUX), and a medium that reads well.\n",
		           RAMDISK_NAME);
		return -ENODEV;
	}
	log_printf("%s: %u KB, in memory only\n", RAMDISK_NAME, RAMDISK_PAGES * PAGE_SIZE / KB);
	disk_attach(&drive, RAMDISK_NAME, makedev(RAMDISK_MAJOR, 0), RAMDISK_PAGES * SECTORS_PER_PAGE);
	return 0;
}

void ramdisk_discard(void)
{
	struct memory_range module = multiboot_module();

	pages_add(module.start, module.end);
}
