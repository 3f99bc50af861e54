/*
 * Pass 4: the maps and counts. Each group's header is built anew from what the other passes found, with the
 * kernel's own routines, and compared with the one on the disk.
 */
#include <stdlib.h>
#include <string.h>

#include "user/bin/fsck/fsck.h"

#define GROUP_FIELDS(first, last) (offsetof(struct ufs_group, last) - offsetof(struct ufs_group, first))

static void fill_maps(struct ufs_group *group)
{
	uint32_t base = ufs_group_base(super, group->number), first_inode = group->number * group->inodes;

	for (uint32_t first = 0; first < group->fragments; first += super->fragments_per_block) {
		uint32_t count = MIN(super->fragments_per_block, group->fragments - first);

		if (!map_any(used_fragments, base + first, count)) {
			ufs_mark_fragments(super, group, first, count, UFS_FREE);
			continue;
		}
		for (uint32_t fragment = first; fragment < first + count; fragment++)
			if (!ufs_bit(used_fragments, base + fragment))
				ufs_mark_fragments(super, group, fragment, 1, UFS_FREE);
	}
	group->counts.free_inodes = group->inodes;
	super->totals.free_inodes += group->inodes;
	for (uint32_t index = 0; index < group->inodes; index++) {
		enum ufs_type type = type_of(first_inode + index);

		if (type || first_inode + index < UFS_ROOT_INODE)
			ufs_mark_inode(super, group, index, type == UFS_DIRECTORY, UFS_USED);
	}
}

/* Carries over what cannot be derived: times, hints, and fields that only other systems use. */
static void keep_the_rest(struct ufs_group *group, const struct ufs_group *old)
{
	group->time = old->time;
	group->cylinders = old->cylinders;
	group->block_rotor = old->block_rotor < group->fragments ? old->block_rotor : 0;
	group->fragment_rotor = old->fragment_rotor < group->fragments ? old->fragment_rotor : 0;
	group->inode_rotor = old->inode_rotor < group->inodes ? old->inode_rotor : 0;
	memcpy(group->unused1, old->unused1, sizeof(group->unused1));
	group->wide_time = old->wide_time;
	/* The rotational tables count only in the classic style, and we derive them only for one cylinder. */
	if (super->old_flags & UFS_FLAG_WIDE || ufs_check_writable(super))
		memcpy(group + 1, old + 1, group->inode_map_offset - sizeof(*group));
}

/* Leaves the right header in *group. Returns whether the one on the disk was intact but stale. */
static bool check_group(uint32_t number, struct ufs_group *group, struct ufs_group *old)
{
	uint64_t position = ufs_address_to_byte(super, ufs_header_address(super, number));

	device_read(&device, position, old, super->header_size);
	memset(group, 0, super->header_size);
	ufs_lay_out_group(super, group, number);
	fill_maps(group);

	const char *fault = ufs_check_group(super, old, number);

	if (!fault && memcmp((uint8_t *)old + offsetof(struct ufs_group, cylinder_totals_offset),
	                     (uint8_t *)group + offsetof(struct ufs_group, cylinder_totals_offset),
	                     GROUP_FIELDS(cylinder_totals_offset, unused1)))
		fault = "group header has misplaced maps";
	if (fault) {
		problem(SERIOUS, "rebuild it", "group %u: %s", number, fault);
	} else {
		keep_the_rest(group, old);
		if (memcmp(group, old, group->end_offset) == 0)
			return false;
	}
	if (mode != MODE_NO)
		write_through(position, group, super->header_size);
	return !fault;
}

/* `stored` is the superblock as it was before the totals were counted. */
static bool totals_agree(const struct ufs_superblock *stored)
{
	struct ufs_superblock right = *super;

	ufs_stamp_superblock(&right, right.time);
	return !memcmp(&stored->totals, &right.totals, sizeof(right.totals)) &&
	       !memcmp(stored->wide_totals, right.wide_totals, sizeof(right.wide_totals));
}

void check_groups(void)
{
	struct ufs_group *group = allocate(1, super->header_size), *old = allocate(1, super->header_size);
	struct ufs_counts *summary = allocate(1, super->summary_size);
	uint64_t summary_position = ufs_address_to_byte(super, super->summary_address);
	const struct ufs_superblock stored = *super;
	uint32_t stale_groups = 0;
	bool stale_summary = false;

	device_read(&device, summary_position, summary, super->summary_size);
	super->totals = (struct ufs_counts){ 0 };
	for (uint32_t number = 0; number < super->groups; number++) {
		stale_groups += check_group(number, group, old);
		stale_summary |= memcmp(&summary[number], &group->counts, sizeof(*summary)) != 0;
		summary[number] = group->counts;
	}
	if (stale_groups)
		problem(ROUTINE, "rebuild them", "wrong maps or counts in %u of %u groups", stale_groups,
		        super->groups);
	if (stale_summary && problem(ROUTINE, "rebuild it", "wrong summary array"))
		write_through(summary_position, summary, super->summary_size);
	if (!totals_agree(&stored))
		problem(ROUTINE, "correct them", "wrong totals in the superblock");
	free(summary);
	free(old);
	free(group);
}
