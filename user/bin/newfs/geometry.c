/* Chooses where everything goes on a new volume. */
#include <err.h>
#include <kstat.h>
#include <unistd.h>

#include "kern/lib/base.h"
#include "user/bin/fsck/inode_state.h"
#include "user/bin/newfs/newfs.h"

#define DEFAULT_BLOCK 8192u
#define DEFAULT_FRAGMENTS_PER_INODE 4
#define MOST_DEFAULT_BYTES_PER_INODE MB
#define MAX_GROUP_FRAGMENTS 16384
#define MAX_GROUP_INODES 32767 /* BSD reads the number as a signed short */
#define MAX_HEADER_SIZE 4096   /* one page of the kernel's cache, and the smallest block */
#define MIN_GROUP_BLOCKS 256
#define WANTED_GROUPS 4 /* each brings a spare superblock */
#define MIN_DATA_BLOCKS 4
#define CLUSTER_BYTES 65536
#define RESERVED_PERCENT 5
#define AVERAGE_FILE_SIZE 16384
#define AVERAGE_FILES 64
#define REVOLUTIONS 60

#define FSCK_OVERHEAD MB /* its buffers and its text, and the processes that run it */

static void set_sizes(struct ufs_superblock *super, uint32_t block, uint32_t fragment)
{
	super->block_size = ufs_extras(super)->max_block_size = block;
	super->block_shift = __builtin_ctz(block);
	super->block_mask = -block;
	ufs_extras(super)->block_offset_mask = block - 1;
	super->fragment_size = fragment;
	super->fragment_shift = __builtin_ctz(fragment);
	super->fragment_mask = -fragment;
	ufs_extras(super)->fragment_offset_mask = fragment - 1;
	super->fragments_per_block = block / fragment;
	super->fragments_per_block_shift = super->block_shift - super->fragment_shift;
	ufs_extras(super)->sectors_per_fragment = fragment / UFS_SECTOR_SIZE;
	super->sectors_per_fragment_shift = super->fragment_shift - UFS_SECTOR_SHIFT;
	super->inodes_per_block = block / sizeof(struct ufs_inode);
	super->addresses_per_block = block / sizeof(uint32_t);
	super->superblock_size = MIN(ROUND_UP((uint32_t)sizeof(*super), fragment), UFS_SUPERBLOCK_MAX);
	super->max_cluster = ufs_extras(super)->max_contiguous = CLUSTER_BYTES / block;
	ufs_extras(super)->max_group_blocks = super->addresses_per_block;

	uint64_t fan = super->addresses_per_block;

	ufs_extras(super)->max_file_size = block * (UFS_DIRECT + fan + fan * fan + fan * fan * fan) - 1;
}

static void set_constants(struct ufs_superblock *super)
{
	super->magic = UFS_MAGIC;
	super->inode_format = UFS_INODE_FORMAT_44BSD;
	super->group_format = UFS_GROUP_FORMAT_DYNAMIC;
	super->old_flags = UFS_FLAG_WIDE;
	ufs_extras(super)->wide_location = UFS_SUPERBLOCK_OFFSET;
	super->inline_link = UFS_INLINE_LINK;
	super->reserved_percent = RESERVED_PERCENT;
	ufs_extras(super)->average_file_size = AVERAGE_FILE_SIZE;
	ufs_extras(super)->average_files = AVERAGE_FILES;
	/* Disks hide their geometry, so each group poses as one cylinder with one track. */
	super->stagger_mask = UINT32_MAX;
	super->cylinders_per_group = super->rotational_positions = ufs_extras(super)->interleave = 1;
	ufs_extras(super)->revolutions = REVOLUTIONS;
}

/* The fragments in the whole blocks that `bytes` need. */
static uint32_t whole_blocks(const struct ufs_superblock *super, uint32_t bytes)
{
	return ROUND_UP(bytes, super->block_size) >> super->fragment_shift;
}

/* Halves the groups until their headers are small enough, and a small volume has several. */
static void size_groups(struct ufs_superblock *super, uint32_t bytes_per_inode)
{
	for (uint32_t fragments = MAX_GROUP_FRAGMENTS;; fragments /= 2) {
		uint32_t inodes = MIN(fragments, super->fragments) * super->fragment_size / bytes_per_inode;
		struct ufs_group header;

		super->fragments_per_group = fragments;
		super->inodes_per_group = ROUND_UP(MAX(inodes, 1), super->inodes_per_block);
		/* BSD's formula for the size is a little generous, and its fsck expects the same. */
		super->header_size = ufs_lay_out_group(super, &header, 0) + 3 * sizeof(int32_t);
		if (super->header_size > MAX_HEADER_SIZE || super->inodes_per_group > MAX_GROUP_INODES)
			continue;
		if (fragments <= super->fragments / WANTED_GROUPS ||
		    fragments <= MIN_GROUP_BLOCKS * super->fragments_per_block)
			break;
	}
	super->header_size = ROUND_UP(super->header_size, super->fragment_size);
	super->spare_offset = whole_blocks(super, UFS_SUPERBLOCK_OFFSET + UFS_SUPERBLOCK_MAX);
	super->header_offset = super->spare_offset + whole_blocks(super, UFS_SUPERBLOCK_MAX);
	super->inodes_offset = super->header_offset + super->fragments_per_block;
	super->data_offset = super->inodes_offset +
	                     whole_blocks(super, super->inodes_per_group * sizeof(struct ufs_inode));
	ufs_extras(super)->sectors_per_cylinder =
	        super->fragments_per_group * ufs_extras(super)->sectors_per_fragment;
	ufs_extras(super)->sectors_per_track = ufs_extras(super)->physical_sectors =
	        ufs_extras(super)->sectors_per_cylinder;
}

/* The bytes that fsck's tables may take on this machine, with a third left for its list of directories. */
static uint64_t memory_for_tables(void)
{
	uint32_t pages;

	if (kstat_get("memory.total", &pages) < 0)
		return UINT64_MAX; /* this is Linux, which has swap */
	return (MAX((uint64_t)pages * getpagesize(), FSCK_OVERHEAD) - FSCK_OVERHEAD) / 3 * 2;
}

/*
 * Makes the choices that the user has left open. After a power cut a volume cannot be written until fsck has
 * passed it, so on a large disk they go up from the defaults until fsck's tables fit in memory.
 */
static struct request complete(const struct request *asked)
{
	struct request request = *asked;
	uint32_t largest = asked->fragment_size ? asked->fragment_size
	                   : asked->block_size  ? asked->block_size
	                                        : UFS_MAX_BLOCK;
	uint64_t memory = memory_for_tables();

	if (!request.fragment_size)
		request.fragment_size =
		        (asked->block_size ? asked->block_size : DEFAULT_BLOCK) / UFS_MAX_FRAGMENTS;
	if (!request.bytes_per_inode)
		request.bytes_per_inode = DEFAULT_FRAGMENTS_PER_INODE * request.fragment_size;
	for (;;) {
		uint64_t map = request.size / request.fragment_size / 8;
		uint64_t inodes = request.size / request.bytes_per_inode * sizeof(struct inode_state);
		bool fewer_inodes =
		        !asked->bytes_per_inode && request.bytes_per_inode < MOST_DEFAULT_BYTES_PER_INODE;

		if (map + inodes <= memory)
			break;
		if (request.fragment_size < largest && (map >= inodes || (!fewer_inodes && inodes < memory)))
			request.fragment_size *= 2;
		else if (fewer_inodes)
			request.bytes_per_inode *= 2;
		else
			errx(1,
			     "fsck would need %llu KB to check such a volume, and this machine can spare "
			     "%llu; "
			     "use a larger -f or -i, or a smaller -s",
			     (unsigned long long)(map + inodes) / KB, (unsigned long long)memory / KB);
	}
	if (!request.block_size)
		request.block_size = MIN(request.fragment_size * UFS_MAX_FRAGMENTS, UFS_MAX_BLOCK);
	return request;
}

void plan_volume(struct ufs_superblock *super, const struct request *asked)
{
	const struct request completed = complete(asked), *request = &completed;

	set_constants(super);
	set_sizes(super, request->block_size, request->fragment_size);
	if (request->size >> super->fragment_shift > INT32_MAX)
		errx(1, "too large for fragments of %u bytes: use larger ones, or -s", super->fragment_size);
	super->fragments = ROUND_DOWN(request->size >> super->fragment_shift, super->fragments_per_block);
	size_groups(super, request->bytes_per_inode);

	/* A last group with hardly more than its own metadata is left out. */
	uint32_t smallest = super->data_offset + MIN_DATA_BLOCKS * super->fragments_per_block;
	uint32_t rest = super->fragments % super->fragments_per_group;

	if (super->fragments < smallest)
		errx(1, "too small: a volume needs at least %u KB", smallest * super->fragment_size / KB);
	if (rest < smallest)
		super->fragments -= rest;
	super->groups = super->cylinders = (super->fragments - 1) / super->fragments_per_group + 1;
	super->summary_address = super->data_offset;
	super->summary_size =
	        ROUND_UP(super->groups * (uint32_t)sizeof(struct ufs_counts), super->fragment_size);
	if (super->groups > 1 &&
	    smallest + whole_blocks(super, super->summary_size) > super->fragments_per_group)
		errx(1, "too large for fragments of %u bytes: use larger ones, or -s", super->fragment_size);
	super->data_fragments = super->fragments - super->spare_offset -
	                        super->groups * (super->data_offset - super->spare_offset) -
	                        (super->summary_size >> super->fragment_shift);
	ufs_extras(super)->wide_fragments = super->fragments;
	ufs_extras(super)->wide_data_fragments = super->data_fragments;
	ufs_extras(super)->wide_summary_address = super->summary_address;

	const char *fault = ufs_check_superblock(super, request->size);

	if (fault)
		errx(1, "no volume can be made with these sizes: %s", fault);
}
