/* What newfs and fsck need to know of UFS1, beyond what the kernel does. */
#pragma once

#include <string.h>

#include "kern/ufs/format.h"

/* The structures are laid out as other systems expect. */
#define UFS_FIELD_AT(type, field, offset) _Static_assert(offsetof(struct type, field) == (offset), #field)
UFS_FIELD_AT(ufs_superblock, block_size, 48);
UFS_FIELD_AT(ufs_superblock, superblock_size, 104);
UFS_FIELD_AT(ufs_superblock, id, 144);
UFS_FIELD_AT(ufs_superblock, totals, 192);
UFS_FIELD_AT(ufs_superblock, label, 680);
UFS_FIELD_AT(ufs_superblock, max_block_size, 860);
UFS_FIELD_AT(ufs_superblock, wide_location, 1000);
UFS_FIELD_AT(ufs_superblock, wide_time, 1072);
UFS_FIELD_AT(ufs_superblock, average_file_size, 1196);
UFS_FIELD_AT(ufs_superblock, flags, 1312);
UFS_FIELD_AT(ufs_superblock, magic, 1372);
UFS_FIELD_AT(ufs_group, free_runs, 52);
UFS_FIELD_AT(ufs_group, cluster_blocks, 112);
UFS_FIELD_AT(ufs_group, wide_time, 136);
UFS_FIELD_AT(ufs_inode, direct, 40);
UFS_FIELD_AT(ufs_inode, sectors, 104);
UFS_FIELD_AT(ufs_entry, name, 8);

/*
 * Fills in the fixed part of a new header, in which all counts are zero, and returns the bytes that it
 * needs with its tables. If those are zeroed, every fragment is taken and every inode is free.
 */
static inline uint32_t ufs_lay_out_group(const struct ufs_superblock *super, struct ufs_group *group,
                                         uint32_t number)
{
	uint32_t cylinders = super->cylinders_per_group, shift = super->fragments_per_block_shift;

	memset(group, 0, sizeof(*group));
	group->magic = UFS_GROUP_MAGIC;
	group->number = number;
	group->cylinders = cylinders;
	if (ufs_is_classic(super) && number == super->groups - 1 && cylinders > 0)
		group->cylinders = super->cylinders % cylinders;
	group->inodes = super->inodes_per_group;
	group->fragments = ufs_group_fragments(super, number);
	group->cylinder_totals_offset = sizeof(*group);
	group->rotational_offset = group->cylinder_totals_offset + cylinders * sizeof(int32_t);
	group->inode_map_offset =
	        group->rotational_offset + cylinders * super->rotational_positions * sizeof(int16_t);
	group->fragment_map_offset = group->inode_map_offset + UFS_MAP_BYTES(super->inodes_per_group);
	group->end_offset = group->fragment_map_offset + UFS_MAP_BYTES(super->fragments_per_group);
	if (super->max_cluster > 0) {
		uint32_t first_count = (group->end_offset + 3) & ~3u;

		group->cluster_counts_offset = first_count - sizeof(int32_t);
		group->cluster_map_offset = first_count + super->max_cluster * sizeof(int32_t);
		group->cluster_blocks = group->fragments >> shift;
		group->end_offset =
		        group->cluster_map_offset + UFS_MAP_BYTES(super->fragments_per_group >> shift);
	}
	return group->end_offset;
}
