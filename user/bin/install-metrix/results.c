/* The smallest FAT16 volume, with one sector to a cluster and one file: a blank RESULTS.TXT. */
#include <string.h>
#include <util/command.h>
#include <util/results.h>

#include "user/bin/install-metrix/install.h"

#define TABLES 2
#define TABLE_SECTORS 17
#define ROOT_SECTORS 32
#define FILE_SECTORS MEGABYTE_SECTORS
#define FIXED_DISK 0xf8
#define END_OF_CHAIN 0xffff
#define HAS_SERIAL_AND_LABEL 0x29
#define VOLUME_LABEL 0x08                /* an attribute */
#define FIRST_DATE (0 << 9 | 1 << 5 | 1) /* 1 January 1980 */
#define LABEL "METRIX     "

static const struct device *target;
static uint64_t position;

static void append(const void *data, size_t length)
{
	device_write(target, position, data, length);
	position += length;
}

static void append_boot_sector(uint32_t start, uint32_t serial)
{
	struct fat_boot_sector boot = {
		.jump = { 0xeb, 0x3c, 0x90 }, /* to `code` */
		.sector_size = SECTOR,
		.cluster_sectors = 1,
		.reserved_sectors = 1,
		.tables = TABLES,
		.root_entries = ROOT_SECTORS * SECTOR / sizeof(struct fat_entry),
		.short_sectors = RESULTS_SECTORS,
		.medium = FIXED_DISK,
		.table_sectors = TABLE_SECTORS,
		.track_sectors = TRACK_SECTORS,
		.heads = HEADS,
		.first_sector = start,
		.extension = HAS_SERIAL_AND_LABEL,
		.serial = serial,
		.code = { 0xcd, 0x18 }, /* int 18h: there is nothing to boot here */
		.signature = MBR_SIGNATURE,
	};

	memcpy(boot.maker, LABEL, sizeof boot.maker);
	memcpy(boot.label, LABEL, sizeof boot.label);
	memcpy(boot.type, "FAT16   ", sizeof boot.type);
	append(&boot, sizeof boot);
}

static void append_tables(void)
{
	static uint16_t table[TABLE_SECTORS * SECTOR / sizeof(uint16_t)];
	uint16_t last = FAT_FIRST_CLUSTER + FILE_SECTORS - 1;

	table[0] = 0xff00 | FIXED_DISK;
	table[1] = table[last] = END_OF_CHAIN;
	for (uint16_t cluster = FAT_FIRST_CLUSTER; cluster < last; cluster++)
		table[cluster] = cluster + 1;
	for (int copy = 0; copy < TABLES; copy++)
		append(table, sizeof table);
}

static void append_directory(void)
{
	static struct fat_entry entries[ROOT_SECTORS * SECTOR / sizeof(struct fat_entry)];

	entries[0] = (struct fat_entry){ .attributes = VOLUME_LABEL, .date = FIRST_DATE };
	entries[1] = (struct fat_entry){ .date = FIRST_DATE,
		                         .cluster = FAT_FIRST_CLUSTER,
		                         .size = FILE_SECTORS * SECTOR };
	memcpy(entries[0].name, LABEL, sizeof entries->name);
	memcpy(entries[1].name, RESULTS_FILE_NAME, sizeof entries->name);
	append(entries, sizeof entries);
}

static void append_blank_lines(void)
{
	static char lines[32][SECTOR];

	for (size_t i = 0; i < COUNT_OF(lines); i++)
		results_blank_sector(lines[i]);
	for (size_t done = 0; done < FILE_SECTORS; done += COUNT_OF(lines))
		append(lines, sizeof lines);
}

void format_results(const struct device *drive, const struct mbr_entry *partition, uint32_t serial)
{
	target = drive;
	position = (uint64_t)partition->start * SECTOR;
	append_boot_sector(partition->start, serial);
	append_tables();
	append_directory();
	append_blank_lines();
}
