/*
 * newfs: makes an empty UFS1 volume, with a root directory and lost+found.
 *
 * The old superblock is erased first and the new one written last, so a volume that was left half made
 * cannot be mounted.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kern/lib/base.h"
#include "user/bin/newfs/newfs.h"
#include "user/lib/survey.h"

#define LOST_FOUND_INODE (UFS_ROOT_INODE + 1)
#define SIGNATURE_AREA (288 * KB) /* where other file systems, UFS2 among them, are recognised */

static struct device device = { .failure_status = 1 };
static bool asks = true;
static union {
	struct ufs_superblock super;
	uint8_t bytes[UFS_SUPERBLOCK_MAX];
} superblock;
static struct ufs_superblock *const super = &superblock.super;
static uint64_t buffer[DEVICE_PIECE / sizeof(uint64_t)];

static NORETURN void usage(int status)
{
	fputs("usage: newfs [-y] [-b block] [-f fragment] [-i bytes-per-inode] [-s size] [-L label] DEVICE\n"
	      "  -y  erase whatever is there, without asking\n",
	      status ? stderr : stdout);
	exit(status);
}

/* A number of bytes, with an optional K, M or G. */
static uint64_t parse_size(const char *what, const char *text, uint64_t least, uint64_t most)
{
	static const char units[] = "kKmMgG";
	const char *end = text;
	uint64_t value = 0;

	while (*end >= '0' && *end <= '9' && value <= most)
		value = value * 10 + (*end++ - '0');

	const char *unit = *end ? strchr(units, *end) : NULL;
	int shift = unit ? 10 * ((unit - units) / 2 + 1) : 0;

	if (end[unit ? 1 : 0] != '\0' || value > most >> shift || value << shift < least)
		errx(2, "%s must be from %llu to %llu bytes (K, M or G may follow), not \"%s\"", what,
		     (unsigned long long)least, (unsigned long long)most, text);
	return value << shift;
}

static void check_sizes(uint32_t block, uint32_t fragment)
{
	if (block & (block - 1) || fragment & (fragment - 1))
		errx(2, "block and fragment sizes must be powers of two");
	if (block && fragment && (fragment > block || block / fragment > UFS_MAX_FRAGMENTS))
		errx(2, "a block must be 1, 2, 4 or 8 fragments");
}

static void parse_options(int argc, char **argv, struct request *request)
{
	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		usage(0);
	for (int option; (option = getopt(argc, argv, "b:f:i:s:L:y")) != -1;) {
		switch (option) {
		case 'b':
			request->block_size =
			        parse_size("the block size", optarg, UFS_MIN_BLOCK, UFS_MAX_BLOCK);
			break;
		case 'f':
			request->fragment_size =
			        parse_size("the fragment size", optarg, UFS_SECTOR_SIZE, UFS_MAX_BLOCK);
			break;
		case 'i':
			request->bytes_per_inode =
			        parse_size("the space per inode", optarg, UFS_SECTOR_SIZE, 64 * MB);
			break;
		case 's':
			request->size =
			        parse_size("the size", optarg, 1, (uint64_t)INT32_MAX * UFS_MAX_BLOCK);
			break;
		case 'L':
			if (strlen(optarg) >= sizeof(ufs_extras(super)->label))
				errx(2, "a label has at most %u bytes",
				     (unsigned)sizeof(ufs_extras(super)->label) - 1);
			strncpy(ufs_extras(super)->label, optarg, sizeof(ufs_extras(super)->label) - 1);
			break;
		case 'y':
			asks = false;
			break;
		default:
			usage(2);
		}
	}
	if (optind != argc - 1)
		usage(2);
	device.path = argv[optind];
	check_sizes(request->block_size, request->fragment_size);
}

/* The kernel finds its root by this identifier, so no two volumes should share one. */
static void choose_identifier(void)
{
	int fd = open("/dev/urandom", O_RDONLY);

	if (fd < 0 || read(fd, super->id, sizeof(super->id)) != sizeof(super->id))
		err(1, "/dev/urandom");
	close(fd);
	super->id[0] ^= super->time;
}

static void write_at(uint32_t address, const void *data, uint32_t bytes)
{
	device_write(&device, ufs_address_to_byte(super, address), data, bytes);
}

static void erase(uint64_t start, uint64_t end)
{
	memset(buffer, 0, sizeof(buffer));
	for (; start < end; start += sizeof(buffer))
		device_write(&device, start, buffer, MIN(end - start, sizeof(buffer)));
}

/* lost+found gets the first whole block after the summary array, and the root directory follows it. */
static uint32_t lost_found_address(void)
{
	return ROUND_UP(super->summary_address + (super->summary_size >> super->fragment_shift),
	                super->fragments_per_block);
}

static uint32_t root_address(void)
{
	return lost_found_address() + super->fragments_per_block;
}

/* Writes a group's empty inode table and its header. Returns its counts. */
static struct ufs_counts write_group(uint32_t number)
{
	uint32_t base = ufs_group_base(super, number), step = super->fragments_per_block;
	struct ufs_group *group = (void *)buffer;

	erase(ufs_address_to_byte(super, base + super->spare_offset),
	      ufs_address_to_byte(super, base + super->data_offset));
	ufs_lay_out_group(super, group, number);
	group->time = super->time;
	group->counts.free_inodes = group->inodes;
	super->totals.free_inodes += group->inodes;
	for (uint32_t first = 0; first < group->fragments; first += step) {
		if (ufs_is_data(super, base + first, step)) {
			ufs_mark_fragments(super, group, first, step, UFS_FREE);
			continue;
		}
		for (uint32_t fragment = first; fragment < first + step; fragment++)
			if (ufs_is_data(super, base + fragment, 1))
				ufs_mark_fragments(super, group, fragment, 1, UFS_FREE);
	}
	if (number == 0) {
		for (uint32_t inode = 0; inode <= LOST_FOUND_INODE; inode++)
			ufs_mark_inode(super, group, inode, inode >= UFS_ROOT_INODE, UFS_USED);
		ufs_mark_fragments(super, group, lost_found_address(), step, UFS_USED);
		ufs_mark_fragments(super, group, root_address(), 1, UFS_USED);
	}
	write_at(ufs_header_address(super, number), group, super->header_size);
	return group->counts;
}

static struct ufs_inode directory_inode(int permissions, int links, uint32_t address, uint32_t size)
{
	return (struct ufs_inode){
		.mode = UFS_DIRECTORY << UFS_TYPE_SHIFT | permissions,
		.links = links,
		.size = size,
		.atime = super->time,
		.mtime = super->time,
		.ctime = super->time,
		.direct = { address },
		.sectors = ufs_bytes_to_fragments(super, size) * ufs_extras(super)->sectors_per_fragment,
		.generation = 1,
	};
}

static void write_directories(void)
{
	static const char name[] = "lost+found";
	uint8_t *bytes = (uint8_t *)buffer;
	struct ufs_entry *dot_dot = (void *)(bytes + ufs_entry_size(1));
	struct ufs_entry *entry = (void *)((uint8_t *)dot_dot + ufs_entry_size(2));
	struct ufs_inode *inodes = (void *)buffer;

	/* A block of empty chunks, so that fsck can put names there even when the disk is full. */
	memset(buffer, 0, sizeof(buffer));
	ufs_fill_first_chunk(buffer, LOST_FOUND_INODE, UFS_ROOT_INODE);
	for (uint32_t offset = UFS_CHUNK; offset < super->block_size; offset += UFS_CHUNK)
		((struct ufs_entry *)(bytes + offset))->length = UFS_CHUNK;
	write_at(lost_found_address(), buffer, super->block_size);

	ufs_fill_first_chunk(buffer, UFS_ROOT_INODE, UFS_ROOT_INODE);
	ufs_fill_entry(entry, LOST_FOUND_INODE, UFS_DIRECTORY, name, strlen(name));
	entry->length = dot_dot->length - ufs_entry_size(2);
	dot_dot->length = ufs_entry_size(2);
	write_at(root_address(), buffer, UFS_CHUNK);

	memset(buffer, 0, UFS_SECTOR_SIZE);
	inodes[UFS_ROOT_INODE] = directory_inode(0755, 3, root_address(), UFS_CHUNK);
	inodes[LOST_FOUND_INODE] = directory_inode(0700, 2, lost_found_address(), super->block_size);
	write_at(ufs_inode_block(super, UFS_ROOT_INODE), inodes, UFS_SECTOR_SIZE);
}

static void write_volume(void)
{
	struct ufs_counts *summary = calloc(1, super->summary_size);

	if (!summary)
		err(1, "summary array");
	erase(0, MIN(SIGNATURE_AREA, ufs_address_to_byte(super, super->fragments)));
	device_flush(&device);
	for (uint32_t number = 0; number < super->groups; number++)
		summary[number] = write_group(number);
	write_at(super->summary_address, summary, super->summary_size);
	free(summary);
	write_directories();

	super->clean = UFS_CLEAN;
	ufs_stamp_superblock(super, super->time);
	for (uint32_t number = 0; number < super->groups; number++)
		write_at(ufs_group_start(super, number) + super->spare_offset, super, super->superblock_size);
	device_flush(&device);
	device_write(&device, UFS_SUPERBLOCK_OFFSET, super, super->superblock_size);
	device_flush(&device);
}

int main(int argc, char **argv)
{
	struct request request = { 0 };

	parse_options(argc, argv, &request);
	if (device_mount_state(device.path) != NOT_MOUNTED)
		errx(1, "%s: is mounted", device.path);
	/* With a size, an image file is created or lengthened, but only once the plan is known to work. */
	if (request.size) {
		plan_volume(super, &request);
		device_open(&device, O_RDWR | O_CREAT);
	} else {
		device_open(&device, O_RDWR);
		request.size = device.size;
		plan_volume(super, &request);
	}
	if (asks && !device_is_blank(&device)) {
		show_contents(&device, stderr);
		if (!may_erase(&device))
			errx(1, "nothing was written; -y erases without asking");
	}
	if (request.size > device.size && ftruncate(device.fd, request.size) < 0)
		err(1, "%s: has %llu bytes, and cannot be lengthened", device.path,
		    (unsigned long long)device.size);
	super->time = time(NULL);
	choose_identifier();
	write_volume();
	printf("%s: %llu KB in %u group%s, blocks of %u, fragments of %u, %u inodes, id %08x%08x\n",
	       device.path, (unsigned long long)ufs_address_to_byte(super, super->fragments) / KB,
	       super->groups, super->groups == 1 ? "" : "s", super->block_size, super->fragment_size,
	       ufs_inode_count(super), super->id[0], super->id[1]);
	return 0;
}
