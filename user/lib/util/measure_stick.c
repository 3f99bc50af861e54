/*
 * Keeping result lines where Windows and macOS can read them: in RESULTS.TXT, on the FAT16 partition of the
 * drive that holds the root. The host made that file at its full size, all blank, so adding to it means
 * overwriting blanks. Nothing else on the partition is ever written, and a power cut cannot damage it.
 *
 * Another system may have moved the file, or put its own beside it, so we do follow FAT's chain of clusters.
 */
#include "user/lib/util/measure_report.h"
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/mounts.h>

#define SECTOR 512
#define RESULTS_PARTITION '3'
#define FILE_NAME "RESULTS TXT"
#define FIRST_CLUSTER 2
#define LEAST_CLUSTERS 4085 /* fewer would make it FAT12 */
#define MOST_CLUSTERS 65524 /* and more, FAT32 */

struct boot_sector {
	uint8_t jump_and_maker[11];
	uint16_t sector_size;
	uint8_t cluster_sectors;
	uint16_t reserved_sectors;
	uint8_t tables;
	uint16_t root_entries, short_sectors;
	uint8_t medium;
	uint16_t table_sectors;
	uint8_t geometry[8];
	uint32_t long_sectors; /* if the short count is 0 */
	uint8_t rest[476];
} __attribute__((packed));

struct entry {
	char name[11];
	uint8_t attributes_and_times[15];
	uint16_t cluster;
	uint32_t size;
} __attribute__((packed));

static char device[sizeof "/dev/sda3"];
static int fd = -1;
static uint32_t table_start, data_start, cluster_sectors, clusters;

/* The place for the next byte, and the sector that it is in. */
static uint32_t cluster, sector_in_cluster, sectors_left, used;
static char sector[SECTOR];

static bool read_sector(uint32_t number, void *buffer)
{
	return pread(fd, buffer, SECTOR, (off_t)number * SECTOR) == SECTOR;
}

static uint32_t current_sector(void)
{
	return data_start + (cluster - FIRST_CLUSTER) * cluster_sectors + sector_in_cluster;
}

static bool load(void)
{
	errno = ENOSPC;
	return sectors_left > 0 && cluster - FIRST_CLUSTER < clusters &&
	       read_sector(current_sector(), sector);
}

static bool store(void)
{
	return pwrite(fd, sector, SECTOR, (off_t)current_sector() * SECTOR) == SECTOR;
}

static bool advance(void)
{
	uint16_t table[SECTOR / sizeof(uint16_t)];

	if (++sector_in_cluster == cluster_sectors) {
		if (!read_sector(table_start + cluster / COUNT_OF(table), table))
			return false;
		cluster = table[cluster % COUNT_OF(table)];
		sector_in_cluster = 0;
	}
	sectors_left--;
	used = 0;
	return load();
}

static bool find_file(void)
{
	struct entry entries[SECTOR / sizeof(struct entry)];
	struct boot_sector boot;

	if (!read_sector(0, &boot) || boot.sector_size != SECTOR || boot.cluster_sectors == 0)
		return false;
	table_start = boot.reserved_sectors;
	uint32_t root_start = table_start + boot.tables * boot.table_sectors;
	uint32_t sectors = boot.short_sectors ? boot.short_sectors : boot.long_sectors;

	data_start = root_start + boot.root_entries / COUNT_OF(entries);
	cluster_sectors = boot.cluster_sectors;
	clusters = sectors > data_start ? (sectors - data_start) / cluster_sectors : 0;
	if (clusters < LEAST_CLUSTERS || clusters > MOST_CLUSTERS)
		return false;
	for (uint32_t at = root_start; at < data_start; at++) {
		if (!read_sector(at, entries))
			return false;
		for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
			if (entry->name[0] == '\0')
				return false;
			if (memcmp(entry->name, FILE_NAME, sizeof entry->name) == 0) {
				cluster = entry->cluster;
				sectors_left = entry->size / SECTOR;
				return true;
			}
		}
	}
	return false;
}

static bool is_blank(void)
{
	for (size_t i = 0; i < SECTOR; i++)
		if (!isspace((unsigned char)sector[i]))
			return false;
	return true;
}

/* Each run starts a sector, so that writing it cannot tear an earlier one. */
static bool find_blank_sector(void)
{
	bool more = load();

	while (more && !is_blank())
		more = advance();
	return more;
}

static void give_up(const char *reason)
{
	warnx("the results are NOT saved in RESULTS.TXT on %s: %s", device, reason);
	close(fd);
	fd = -1;
}

static void give_up_with_errno(void)
{
	give_up(errno == ENOSPC ? "it is full" : strerror(errno));
}

void stick_open(void)
{
	const struct mntent *root = find_mount("/");

	if (on_ram_disk("/"))
		warnx("the root is a RAM disk, so the results are NOT saved; photograph them, or log COM1");
	if (!root || strlen(root->mnt_fsname) != sizeof device - 1 || on_ram_disk("/"))
		return;
	strlcpy(device, root->mnt_fsname, sizeof device);
	device[sizeof device - 2] = RESULTS_PARTITION;

	/* The disks that tools/metrix makes for emulators have no such partition. */
	if ((fd = open(device, O_RDWR | O_CLOEXEC)) < 0)
		return;
	if (!find_file())
		give_up("there is no such file");
	else if (!find_blank_sector())
		give_up_with_errno();
}

void stick_add(const char *text)
{
	if (fd < 0)
		return;
	for (; *text; text++) {
		if (used == SECTOR && !(store() && advance())) {
			give_up_with_errno();
			return;
		}
		sector[used++] = *text;
	}
}

void stick_close(void)
{
	if (fd < 0)
		return;
	if (!store() || fsync(fd) < 0) {
		give_up_with_errno();
		return;
	}
	close(fd);
	fd = -1;
	print_flush();
	warnx("saved in RESULTS.TXT on %s", device);
}
