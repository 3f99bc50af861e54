/*
 * A drive's partitions, from the table in its master boot record (MBR).
 *
 * The table is believed only as far as it makes sense. A partition that leaves the drive, or overlaps an
 * earlier one, does not become a device: writing to it could destroy something else.
 */
#include "abi/mbr.h"
#include "kern/core/log.h"
#include "kern/io/disk.h"
#include "kern/lib/format.h"

#define TYPE_UNUSED 0x00
#define TYPE_EXTENDED 0x05
#define TYPE_EXTENDED_LBA 0x0F
#define TYPE_EXTENDED_LINUX 0x85
#define TYPE_GPT 0xEE

/* Returns what is wrong with a partition, or null. `accepted` are the drive's others so far. */
static const char *find_problem(const struct disk *partition, uint8_t type, const struct disk *accepted)
{
	uint32_t size = partition->whole->sectors;

	if (type == TYPE_EXTENDED || type == TYPE_EXTENDED_LBA || type == TYPE_EXTENDED_LINUX ||
	    type == TYPE_GPT)
		return "holds further partitions";
	if (partition->start == 0)
		return "covers the partition table";
	if (partition->start >= size || partition->sectors > size - partition->start)
		return "goes past the end of the drive";
	for (int i = 0; i < DISK_PARTITIONS; i++)
		if (disks_overlap(partition, &accepted[i]))
			return "overlaps another partition";
	return NULL;
}

void partitions_read(struct disk *whole, struct disk partitions[DISK_PARTITIONS])
{
	struct page *page = page_alloc();
	bool was_read = page && disk_transfer(whole, DISK_READ, 0,
	                                      (struct disk_segment){ page, 0, SECTOR_SIZE }) == 0;
	const struct mbr *mbr = was_read && mbr_holds_table(page_data(page)) ? page_data(page) : NULL;

	if (!was_read)
		log_printf("%s: cannot read the partition table\n", whole->name);
	for (int i = 0; mbr && i < DISK_PARTITIONS; i++) {
		const struct mbr_entry *entry = &mbr->entries[i];
		struct disk partition = { .whole = whole, .start = entry->start, .sectors = entry->sectors };

		if (entry->type == TYPE_UNUSED || entry->sectors == 0)
			continue;
		snprintf(partition.name, DISK_NAME_SIZE, "%s%d", whole->name, i + 1);

		const char *problem = find_problem(&partition, entry->type, partitions);

		if (problem) {
			log_printf("%s: %s, ignored\n", partition.name, problem);
			continue;
		}
		log_printf("%s: %u sectors from %u\n", partition.name, partition.sectors, partition.start);
		partitions[i] = partition;
	}
	if (page)
		page_release(page);
}
