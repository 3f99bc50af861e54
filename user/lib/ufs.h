/* What newfs and fsck need to know of UFS1, beyond what the kernel does. */
#pragma once

#include <string.h>

#include "kern/ufs/format.h"

#define UFS_NAME_MAX 255

/* A second view of a superblock, for the fields that only other systems read. Comments give BSD's names. */
struct __attribute__((may_alias)) ufs_extras {
	uint8_t skip0[68];
	uint32_t revolutions; /* rps */
	uint8_t skip1[16];
	uint32_t max_contiguous;   /* maxcontig */
	uint32_t max_group_blocks; /* maxbpg */
	uint8_t skip2[28];
	uint32_t sectors_per_fragment; /* nspf */
	uint32_t optimization;         /* optim */
	uint32_t physical_sectors;     /* npsect */
	uint32_t interleave;
	uint8_t skip3[28];
	uint32_t sectors_per_track;    /* nsect */
	uint32_t sectors_per_cylinder; /* spc */
	uint8_t skip4[504];
	char label[32]; /* volname */
	uint8_t skip5[148];
	uint32_t max_block_size; /* maxbsize */
	uint8_t skip6[136];
	int64_t wide_location; /* sblockloc */
	uint8_t skip7[72];
	int64_t wide_fragments, wide_data_fragments, wide_summary_address;
	uint8_t skip8[92];
	uint32_t average_file_size; /* avgfilesize */
	uint32_t average_files;     /* avgfpdir */
	uint8_t skip9[124];
	uint64_t max_file_size;
	uint64_t block_offset_mask;    /* qbmask */
	uint64_t fragment_offset_mask; /* qfmask */
};

#define ufs_extras(super) ((struct ufs_extras *)(super))

/* The structures are laid out as other systems expect. */
#define UFS_FIELD_AT(type, field, offset) _Static_assert(offsetof(struct type, field) == (offset), #field)
UFS_FIELD_AT(ufs_superblock, block_size, 48);
UFS_FIELD_AT(ufs_superblock, superblock_size, 104);
UFS_FIELD_AT(ufs_superblock, id, 144);
UFS_FIELD_AT(ufs_superblock, totals, 192);
UFS_FIELD_AT(ufs_extras, label, 680);
UFS_FIELD_AT(ufs_extras, max_block_size, 860);
UFS_FIELD_AT(ufs_extras, wide_location, 1000);
UFS_FIELD_AT(ufs_superblock, wide_time, 1072);
UFS_FIELD_AT(ufs_extras, average_file_size, 1196);
UFS_FIELD_AT(ufs_superblock, flags, 1312);
UFS_FIELD_AT(ufs_superblock, magic, 1372);
UFS_FIELD_AT(ufs_extras, max_contiguous, 88);
UFS_FIELD_AT(ufs_extras, sectors_per_fragment, 124);
UFS_FIELD_AT(ufs_extras, sectors_per_track, 168);
UFS_FIELD_AT(ufs_extras, wide_fragments, 1080);
UFS_FIELD_AT(ufs_extras, max_file_size, 1328);
UFS_FIELD_AT(ufs_superblock, wide_totals, 1008);
UFS_FIELD_AT(ufs_group, free_runs, 52);
UFS_FIELD_AT(ufs_group, cluster_blocks, 112);
UFS_FIELD_AT(ufs_group, wide_time, 136);
UFS_FIELD_AT(ufs_inode, direct, 40);
UFS_FIELD_AT(ufs_inode, sectors, 104);
UFS_FIELD_AT(ufs_entry, name, 8);

static inline uint64_t ufs_address_to_byte(const struct ufs_superblock *super, uint32_t address)
{
	return (uint64_t)address << super->fragment_shift;
}

static inline enum ufs_type ufs_inode_type(const struct ufs_inode *inode)
{
	return inode->mode >> UFS_TYPE_SHIFT;
}

/*
 * Fills in the fixed part of a new header, in which all counts are zero, and returns the bytes that it needs
 * with its tables. If those are zeroed, every fragment is taken and every inode is free.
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
