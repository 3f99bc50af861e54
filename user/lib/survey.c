/* What a disk holds: see survey.h. */
#include "user/lib/survey.h"

#include <string.h>

#include "abi/mbr.h"
#include "kern/lib/base.h"

#define SECTOR 512
#define TYPE_GPT 0xee
#define BLANK_AREA (64 * KB) /* every format that is not in the table has some mark in here */
#define LINE_SIZE 128
#define UNKNOWN "data of a kind that Metrix does not know"

static const char ufs[] = "a UFS filesystem (Metrix or BSD)";

/* A filesystem is known by some bytes at a certain offset. */
static const struct signature {
	const char *name;
	uint32_t offset;
	const char *bytes;
} signatures[] = {
	{ "a FAT filesystem (DOS or Windows)", 54, "FAT" },
	{ "a FAT32 filesystem (Windows)", 82, "FAT32" },
	{ "an NTFS filesystem (Windows)", 3, "NTFS" },
	{ "an exFAT filesystem", 3, "EXFAT" },
	{ "an XFS filesystem (Linux)", 0, "XFSB" },
	{ "an encrypted volume (LUKS)", 0, "LUKS\xba\xbe" },
	{ "an LVM volume (Linux)", 512, "LABELONE" },
	{ "an ext filesystem (Linux)", 1080, "\x53\xef" },
	{ "a swap area (Linux)", 4086, "SWAPSPACE2" },
	{ ufs, 9564, "\x54\x19\x01" },
	{ "a UFS2 filesystem (BSD)", 9564, "\x19\x01\x54\x19" },
	{ "a CD's filesystem", 32769, "CD001" },
	{ "a ReiserFS filesystem (Linux)", 65588, "ReIsEr" },
	{ "a Btrfs filesystem (Linux)", 65600, "_BHRfS_M" },
	{ "a UFS2 filesystem (BSD)", 66908, "\x19\x01\x54\x19" },
};

/* What lies past the end reads as zeros. */
static void peek(const struct device *device, uint64_t offset, void *buffer, size_t length)
{
	memset(buffer, 0, length);
	if (offset < device->size)
		device_read(device, offset, buffer, MIN(length, device->size - offset));
}

static const char *find_filesystem(const struct device *device, uint64_t start)
{
	for (const struct signature *each = signatures; each < signatures + ARRAY_SIZE(signatures); each++) {
		size_t length = strlen(each->bytes);
		char found[16];

		peek(device, start + each->offset, found, length);
		if (memcmp(found, each->bytes, length) == 0)
			return each->name;
	}
	return NULL;
}

/* Reads the table, and returns how many of its slots are in use. The others get a size of 0. */
static unsigned read_partitions(const struct device *device, struct mbr *mbr)
{
	unsigned count = 0;

	peek(device, 0, mbr, sizeof *mbr);
	if (!mbr_holds_table(mbr))
		memset(mbr, 0, sizeof *mbr);
	for (int slot = 0; slot < MBR_SLOTS; slot++) {
		if (mbr->entries[slot].type == 0)
			mbr->entries[slot].sectors = 0;
		count += mbr->entries[slot].sectors > 0;
	}
	return count;
}

const char *find_foreign_contents(const struct device *device)
{
	const char *filesystem = find_filesystem(device, 0);
	struct mbr mbr;

	if (filesystem && filesystem != ufs)
		return filesystem;
	return read_partitions(device, &mbr) > 0 ? "a partition table" : NULL;
}

/*
 * Not only zeros are blank: flash is erased to 0xff, and a low-level format leaves 0xe5 or 0xf6. Noise is not
 * blank, since an encrypted volume may look like nothing else.
 */
bool device_is_blank(const struct device *device)
{
	uint8_t sector[SECTOR];

	for (uint32_t offset = 0; offset < BLANK_AREA; offset += SECTOR) {
		peek(device, offset, sector, SECTOR);
		if (memcmp(sector, sector + 1, SECTOR - 1) != 0)
			return false;
	}
	return !find_filesystem(device, 0);
}

/* hwinfo's line for a drive is "disk hda: N sectors, MODEL". */
static void show_model(const struct device *device, FILE *to)
{
	FILE *inventory = fopen("/dev/hardware", "r");
	const char *model = NULL, *slash = strrchr(device->path, '/');
	char line[LINE_SIZE], start[LINE_SIZE];

	snprintf(start, sizeof start, "disk %s:", slash ? slash + 1 : device->path);
	while (inventory && !model && fgets(line, sizeof line, inventory))
		if (strncmp(line, start, strlen(start)) == 0)
			model = strchr(line, ',');
	fprintf(to, "%s: %llu MB%s", device->path, (unsigned long long)device->size / MB,
	        model ? model : "\n");
	if (inventory)
		fclose(inventory);
}

void show_contents(const struct device *device, FILE *to)
{
	const char *filesystem = find_filesystem(device, 0);
	struct mbr mbr;

	show_model(device, to);
	if (filesystem)
		fprintf(to, "  all of it: %s\n", filesystem);
	if (read_partitions(device, &mbr) == 0 && !filesystem)
		fprintf(to, "  no partitions; %s\n",
		        device_is_blank(device) ? "its start is blank" : "it holds " UNKNOWN);
	for (int slot = 0; slot < MBR_SLOTS; slot++) {
		const struct mbr_entry *entry = &mbr.entries[slot];

		if (entry->sectors == 0)
			continue;
		filesystem = entry->type == TYPE_GPT
		                     ? "a GUID partition table, and its partitions"
		                     : find_filesystem(device, (uint64_t)entry->start * SECTOR);
		fprintf(to, "  partition %d, type %02x, %u MB: %s\n", slot + 1, entry->type,
		        entry->sectors / (MB / SECTOR), filesystem ? filesystem : UNKNOWN);
	}
	fflush(to);
}

bool may_erase(const struct device *device)
{
	char answer[LINE_SIZE];

	fprintf(stderr, "Everything on %s will be lost. Type yes to go on: ", device->path);
	if (!fgets(answer, sizeof answer, stdin)) {
		fputc('\n', stderr);
		return false;
	}
	return strcmp(answer, "yes\n") == 0 || strcmp(answer, "yes") == 0;
}
