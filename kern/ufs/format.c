/*
 * The rules of the UFS1 format: what makes a structure valid, and what must change together.
 *
 * A disk may hold anything. The checks here stand between it and the code that uses its numbers as shifts,
 * divisors and array indexes.
 */
#include "kern/ufs/format.h"

#include "kern/lib/string.h"

#define MAX_SECTORS_SHIFT 6 /* log2(UFS_MAX_BLOCK / UFS_SECTOR_SIZE) */
#define MAX_FRAGMENTS_SHIFT 3

/* The superblock states its two sizes in many forms. */
static bool sizes_agree(const struct ufs_superblock *super)
{
	uint32_t block = super->block_size, fragment = super->fragment_size;

	return super->sectors_per_fragment_shift <= MAX_SECTORS_SHIFT &&
	       super->fragments_per_block_shift <= MAX_FRAGMENTS_SHIFT &&
	       super->fragment_shift == UFS_SECTOR_SHIFT + super->sectors_per_fragment_shift &&
	       super->block_shift == super->fragment_shift + super->fragments_per_block_shift &&
	       block == 1u << super->block_shift && fragment == 1u << super->fragment_shift &&
	       super->block_mask == -block && super->fragment_mask == -fragment &&
	       super->fragments_per_block == block / fragment &&
	       super->addresses_per_block == block / sizeof(uint32_t) &&
	       super->inodes_per_block == block / sizeof(struct ufs_inode) &&
	       super->superblock_size >= sizeof(*super) && super->superblock_size <= UFS_SUPERBLOCK_MAX &&
	       super->superblock_size % UFS_SECTOR_SIZE == 0 && super->inline_link <= UFS_INLINE_LINK;
}

/* The groups must tile the volume, and a header must have room for its maps. */
static bool groups_agree(const struct ufs_superblock *super)
{
	uint32_t fragments = super->fragments_per_group, inodes = super->inodes_per_group;

	return fragments > 0 && fragments <= 8 * super->block_size &&
	       fragments % super->fragments_per_block == 0 && inodes > 0 && inodes <= UFS_MAX_GROUP_INODES &&
	       inodes % super->inodes_per_block == 0 && super->fragments > 0 &&
	       super->fragments <= INT32_MAX && super->groups == (super->fragments - 1) / fragments + 1 &&
	       super->groups <= INT32_MAX / inodes && super->data_fragments <= super->fragments &&
	       super->reserved_percent < 100 && super->max_cluster <= UFS_MAX_CLUSTER &&
	       super->header_size <= super->block_size && super->header_size % UFS_SECTOR_SIZE == 0 &&
	       super->header_size >=
	               sizeof(struct ufs_group) + UFS_MAP_BYTES(inodes) + UFS_MAP_BYTES(fragments);
}

/* The parts of a group must be aligned to blocks, follow each other, and fit even in the last group. */
static bool metadata_fits(const struct ufs_superblock *super)
{
	uint32_t spare = super->spare_offset, header = super->header_offset;
	uint32_t inodes = super->inodes_offset, data = super->data_offset;
	uint32_t last = super->groups - 1, steps = ~super->stagger_mask;
	uint64_t widest_stagger = (uint64_t)super->stagger * (steps < last ? steps : last);

	return (spare | header | inodes | data | super->stagger) % super->fragments_per_block == 0 &&
	       spare < header && header < inodes && inodes < data &&
	       widest_stagger + data <= super->fragments_per_group &&
	       spare >= ufs_bytes_to_fragments(super, UFS_SUPERBLOCK_OFFSET + super->superblock_size) &&
	       header - spare >= ufs_bytes_to_fragments(super, super->superblock_size) &&
	       data - inodes ==
	               ufs_bytes_to_fragments(super, super->inodes_per_group * sizeof(struct ufs_inode)) &&
	       ufs_group_start(super, last) + data <= super->fragments;
}

/* The summary array must lie in the data area of one group: the first, unless the volume has been grown. */
static bool summary_fits(const struct ufs_superblock *super)
{
	uint32_t address = super->summary_address, number = address / super->fragments_per_group;
	uint32_t length = super->summary_size >> super->fragment_shift;

	return address < super->fragments && super->summary_size % super->fragment_size == 0 &&
	       super->summary_size / sizeof(struct ufs_counts) >= super->groups &&
	       address >= ufs_group_start(super, number) + super->data_offset &&
	       address + length <= ufs_group_base(super, number) + ufs_group_fragments(super, number);
}

bool ufs_is_version2(const struct ufs_superblock *super)
{
	return super->magic == UFS2_MAGIC || super->magic == __builtin_bswap32(UFS2_MAGIC);
}

const char *ufs_check_superblock(const struct ufs_superblock *super, uint64_t device_bytes)
{
	if (ufs_is_version2(super))
		return "UFS2 is not supported";
	if (super->magic == __builtin_bswap32(UFS_MAGIC))
		return "big-endian UFS is not supported";
	if (super->magic != UFS_MAGIC)
		return "not a UFS volume";
	if (super->inode_format != UFS_INODE_FORMAT_44BSD)
		return "old inode format (before 4.4BSD) is not supported";
	if (super->group_format != UFS_GROUP_FORMAT_DYNAMIC)
		return "old cylinder group format is not supported";
	if (super->block_size < UFS_MIN_BLOCK || super->block_size > UFS_MAX_BLOCK)
		return "block size is not between 4K and 32K";
	if (!sizes_agree(super))
		return "inconsistent geometry: block and fragment sizes";
	if (!groups_agree(super))
		return "inconsistent geometry: number and size of groups";
	if (!metadata_fits(super))
		return "inconsistent geometry: layout of a group";
	if (!summary_fits(super))
		return "inconsistent geometry: summary array";
	if ((uint64_t)super->fragments << super->fragment_shift > device_bytes)
		return "volume is larger than the device";
	return NULL;
}

const char *ufs_check_writable(const struct ufs_superblock *super)
{
	uint32_t flags = ufs_is_classic(super) ? super->old_flags : super->flags;

	if (flags & UFS_FLAG_JOURNALS)
		return "volume has a journal";
	if (flags & UFS_FLAG_SOFT_UPDATES)
		return "volume uses soft updates";
	if (flags & ~UFS_FLAG_WIDE)
		return "volume has unknown feature flags";
	if (super->cylinders_per_group != 1 || super->rotational_positions != 1)
		return "volume has real cylinder geometry";
	return NULL;
}

/* Whether a table lies between *end and the end of the header. Moves *end past it. */
static bool table_fits(const struct ufs_superblock *super, uint32_t *end, uint32_t offset, uint32_t bytes)
{
	if (offset < *end || offset > super->header_size || bytes > super->header_size - offset)
		return false;
	*end = offset + bytes;
	return true;
}

static bool tables_fit(const struct ufs_superblock *super, const struct ufs_group *group)
{
	uint32_t end = sizeof(*group),
	         blocks = super->fragments_per_group >> super->fragments_per_block_shift;

	if (group->cylinder_totals_offset % sizeof(int32_t) || group->rotational_offset % sizeof(int16_t) ||
	    !table_fits(super, &end, group->cylinder_totals_offset, sizeof(int32_t)) ||
	    !table_fits(super, &end, group->rotational_offset, sizeof(int16_t)) ||
	    !table_fits(super, &end, group->inode_map_offset, UFS_MAP_BYTES(super->inodes_per_group)) ||
	    !table_fits(super, &end, group->fragment_map_offset, UFS_MAP_BYTES(super->fragments_per_group)))
		return false;
	if (super->max_cluster == 0)
		return true;
	/* Entry 0 of the cluster counts is never used, and overlaps the fragment map. */
	return group->cluster_counts_offset % sizeof(int32_t) == 0 &&
	       group->cluster_blocks == group->fragments >> super->fragments_per_block_shift &&
	       table_fits(super, &end, group->cluster_counts_offset + sizeof(int32_t),
	                  super->max_cluster * sizeof(int32_t)) &&
	       table_fits(super, &end, group->cluster_map_offset, UFS_MAP_BYTES(blocks));
}

const char *ufs_check_group(const struct ufs_superblock *super, const struct ufs_group *group,
                            uint32_t number)
{
	if (group->magic != UFS_GROUP_MAGIC)
		return "group header has a bad magic number";
	if (group->number != number || group->inodes != super->inodes_per_group ||
	    group->fragments != ufs_group_fragments(super, number))
		return "group header disagrees with the superblock";
	if (!tables_fit(super, group))
		return "group header has misplaced maps";
	return NULL;
}

const char *ufs_check_entry(const struct ufs_superblock *super, const struct ufs_entry *entry,
                            uint32_t offset)
{
	uint32_t room = UFS_CHUNK - offset % UFS_CHUNK;

	if (room < sizeof(*entry) || entry->length < sizeof(*entry) || entry->length > room ||
	    entry->length % 4)
		return "directory entry has a bad length";
	if (entry->inode == 0)
		return NULL;
	if (entry->name_length == 0 || entry->length < ufs_entry_size(entry->name_length))
		return "directory entry has a bad name length";
	if (entry->inode < UFS_ROOT_INODE || entry->inode >= ufs_inode_count(super))
		return "directory entry has a bad inode number";
	return NULL;
}

bool ufs_is_data(const struct ufs_superblock *super, uint32_t address, uint32_t count)
{
	uint32_t number = address / super->fragments_per_group, start = ufs_group_start(super, number);
	uint32_t summary = super->summary_address;

	if (address >= super->fragments || count > super->fragments - address ||
	    (address & (super->fragments_per_block - 1)) + count > super->fragments_per_block)
		return false;
	if (address < start + super->data_offset)
		return number > 0 && address < start + super->spare_offset;
	return address + count <= summary ||
	       address >= summary + (super->summary_size >> super->fragment_shift);
}

/* A block has become wholly free (sign 1), joining the free runs on its two sides, or the reverse (-1). */
static void count_cluster(const struct ufs_superblock *super, struct ufs_group *group, uint32_t block,
                          int sign)
{
	uint8_t *map = (uint8_t *)group + group->cluster_map_offset;
	uint32_t *runs = (void *)((uint8_t *)group + group->cluster_counts_offset);
	uint32_t longest = super->max_cluster, before = 0, after = 0;

	while (before < longest && before < block && ufs_bit(map, block - before - 1))
		before++;
	while (after < longest && block + after + 1 < group->cluster_blocks &&
	       ufs_bit(map, block + after + 1))
		after++;
	ufs_flip_bit(map, block);
	runs[before + 1 + after < longest ? before + 1 + after : longest] += sign;
	if (before > 0)
		runs[before] -= sign;
	if (after > 0)
		runs[after] -= sign;
}

/* Adds (sign 1) or withdraws (-1) what a block with the free fragments `bits` contributes to the counts. */
static void count_block(struct ufs_superblock *super, struct ufs_group *group, uint32_t first, uint32_t bits,
                        int sign)
{
	if (bits == ufs_whole_block(super)) {
		group->counts.free_blocks += sign;
		super->totals.free_blocks += sign;
		if (super->max_cluster > 0)
			count_cluster(super, group, first >> super->fragments_per_block_shift, sign);
		if (ufs_is_classic(super)) {
			/* With one cylinder and one rotational position, each table is a single number. */
			uint8_t *header = (uint8_t *)group;

			*(int32_t *)(header + group->cylinder_totals_offset) = group->counts.free_blocks;
			*(int16_t *)(header + group->rotational_offset) = group->counts.free_blocks;
		}
		return;
	}
	while (bits != 0) {
		bits >>= __builtin_ctz(bits);
		int run = __builtin_ctz(~bits);

		bits >>= run;
		group->free_runs[run] += sign;
		group->counts.free_fragments += sign * run;
		super->totals.free_fragments += sign * run;
	}
}

bool ufs_mark_fragments(struct ufs_superblock *super, struct ufs_group *group, uint32_t first, uint32_t count,
                        enum ufs_state state)
{
	uint32_t within = first & (super->fragments_per_block - 1), block = first - within;

	if (first >= group->fragments || count > group->fragments - first ||
	    within + count > super->fragments_per_block)
		return false;

	uint32_t mask = ((1u << count) - 1) << within;
	uint32_t before = ufs_block_bits(super, group, block), after = before ^ mask;

	if (((state == UFS_USED ? before : after) & mask) != mask)
		return false;
	ufs_fragment_map(group)[block / 8] ^= mask << block % 8;
	/* A full block contributes nothing, which halves the work for the usual case of a whole block. */
	if (before != 0)
		count_block(super, group, block, before, -1);
	if (after != 0)
		count_block(super, group, block, after, 1);
	return true;
}

bool ufs_mark_inode(struct ufs_superblock *super, struct ufs_group *group, uint32_t index, bool directory,
                    enum ufs_state state)
{
	int sign = state == UFS_USED ? 1 : -1;

	if (index >= group->inodes || ufs_bit(ufs_inode_map(group), index) == (state == UFS_USED))
		return false;
	ufs_flip_bit(ufs_inode_map(group), index);
	group->counts.free_inodes -= sign;
	super->totals.free_inodes -= sign;
	if (directory) {
		group->counts.directories += sign;
		super->totals.directories += sign;
	}
	return true;
}

void ufs_stamp_superblock(struct ufs_superblock *super, uint32_t now)
{
	super->time = now;
	if (ufs_is_classic(super))
		return;
	super->wide_time = now;
	super->wide_totals[0] = super->totals.directories;
	super->wide_totals[1] = super->totals.free_blocks;
	super->wide_totals[2] = super->totals.free_inodes;
	super->wide_totals[3] = super->totals.free_fragments;
}

void ufs_fill_entry(struct ufs_entry *entry, uint32_t inode, enum ufs_type type, const char *name,
                    uint32_t name_length)
{
	entry->inode = inode;
	entry->type = type;
	entry->name_length = name_length;
	memcpy(entry->name, name, name_length);
	memset(entry->name + name_length, 0, ufs_entry_size(name_length) - sizeof(*entry) - name_length);
}

void ufs_fill_first_chunk(void *chunk, uint32_t self, uint32_t parent)
{
	struct ufs_entry *dot = chunk, *dot_dot = (void *)((uint8_t *)chunk + ufs_entry_size(1));

	memset(chunk, 0, UFS_CHUNK);
	ufs_fill_entry(dot, self, UFS_DIRECTORY, ".", 1);
	dot->length = ufs_entry_size(1);
	ufs_fill_entry(dot_dot, parent, UFS_DIRECTORY, "..", 2);
	dot_dot->length = UFS_CHUNK - dot->length;
}
