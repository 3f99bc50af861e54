/*
 * Finding a superblock to believe, and keeping its clean flag honest.
 *
 * Every group has a spare copy, made by newfs and never updated. That is enough, since fsck recomputes all
 * that changes. But only a superblock says where the groups are, so without one the disk must be searched.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "user/bin/fsck/fsck.h"
#include "user/lib/survey.h"

#define SEARCH_LIMIT (1025 * MB) /* reaches the second group of any usual volume */

union superblock {
	struct ufs_superblock super;
	uint8_t bytes[UFS_SUPERBLOCK_MAX];
};

static union superblock superblock;
struct ufs_superblock *const super = &superblock.super;
struct device device = { .failure_status = STATUS_CANNOT_CHECK };

/* Beyond the kernel's check: fsck must be able to build a group header from it. */
static const char *fault_of(const struct ufs_superblock *candidate)
{
	const char *fault = ufs_check_superblock(candidate, device.size);
	struct ufs_group header;

	if (!fault && (ufs_lay_out_group(candidate, &header, 0) > candidate->header_size ||
	               ufs_check_group(candidate, &header, 0)))
		return "inconsistent geometry: size of a group header";
	return fault;
}

static const char *load(uint64_t offset, union superblock *copy)
{
	memset(copy, 0, sizeof(*copy));
	if (offset + sizeof(*copy) <= device.size)
		device_read(&device, offset, copy, sizeof(*copy));
	return fault_of(&copy->super);
}

static uint64_t spare_position(const struct ufs_superblock *of, uint32_t group)
{
	return ufs_address_to_byte(of, ufs_group_start(of, group) + of->spare_offset);
}

/* Compares the fields of two valid superblocks that never change and from which the rest follows. */
static bool same_volume(const struct ufs_superblock *a, const struct ufs_superblock *b)
{
	return a->block_size == b->block_size && a->fragment_size == b->fragment_size &&
	       a->fragments == b->fragments && a->data_fragments == b->data_fragments &&
	       a->fragments_per_group == b->fragments_per_group &&
	       a->inodes_per_group == b->inodes_per_group && a->spare_offset == b->spare_offset &&
	       a->header_offset == b->header_offset && a->inodes_offset == b->inodes_offset &&
	       a->stagger == b->stagger && a->summary_address == b->summary_address &&
	       a->summary_size == b->summary_size && a->header_size == b->header_size &&
	       a->max_cluster == b->max_cluster && a->inline_link == b->inline_link &&
	       ufs_extras(a)->max_file_size == ufs_extras(b)->max_file_size;
}

/*
 * Loads what lies at `offset` if it is a spare of this volume, and not part of an image file or a remnant of
 * an earlier volume. It must lie where it says that spares lie, and the last spare must agree with it.
 */
static bool adopt_spare(uint64_t offset)
{
	static union superblock spare, last;

	if (load(offset, &spare))
		return false;

	const struct ufs_superblock *found = &spare.super;
	uint32_t group = (uint32_t)(offset >> found->fragment_shift) / found->fragments_per_group;

	if (group >= found->groups || spare_position(found, group) != offset ||
	    load(spare_position(found, found->groups - 1), &last) || !same_volume(found, &last.super) ||
	    memcmp(found->id, last.super.id, sizeof(found->id)) != 0)
		return false;
	superblock = spare;
	return true;
}

static bool search_for_spare(void)
{
	uint8_t *piece = allocate(1, DEVICE_PIECE);
	uint32_t end = ROUND_DOWN(MIN(device.size, SEARCH_LIMIT), UFS_MIN_BLOCK);
	bool found = false;

	for (uint32_t start = 0; start < end && !found; start += DEVICE_PIECE) {
		uint32_t length = MIN(end - start, DEVICE_PIECE);

		device_read(&device, start, piece, length);
		for (uint32_t at = 0; at < length && !found; at += UFS_MIN_BLOCK)
			found = ((struct ufs_superblock *)(piece + at))->magic == UFS_MAGIC &&
			        adopt_spare(start + at);
	}
	free(piece);
	return found;
}

const char *superblock_load(void)
{
	static union superblock other;
	const char *fault = load(UFS_SUPERBLOCK_OFFSET, &superblock);

	if (!fault) {
		/*
		 * Plausible but wrong geometry would have us "repair" a sound volume. Two spares outvote it.
		 */
		uint64_t first = spare_position(super, 0);

		if (mode != MODE_PREEN && !load(first, &other) && other.super.groups > 1 &&
		    !same_volume(super, &other.super) && adopt_spare(first))
			return "it disagrees with the spares";
		return NULL;
	}
	if (super->magic != UFS_MAGIC) {
		const char *foreign = load(UFS2_SUPERBLOCK_OFFSET, &other);

		if (ufs_is_version2(&other.super))
			give_up(STATUS_CANNOT_CHECK, "%s", foreign);
		if (ufs_is_version2(super) || super->magic == __builtin_bswap32(UFS_MAGIC))
			give_up(STATUS_CANNOT_CHECK, "%s", fault);
	}
	/* Spares outlive a reformatting by another system, and to restore one would wreck what that made. */
	const char *newer = find_foreign_contents(&device);

	if (newer)
		give_up(STATUS_CANNOT_CHECK, "%s: it holds %s", fault, newer);
	if (mode == MODE_PREEN)
		give_up(STATUS_CANNOT_CHECK, "%s; without -p, fsck looks for a spare superblock", fault);
	if (!search_for_spare())
		give_up(STATUS_CANNOT_CHECK, "%s", fault);
	return fault;
}

/* The flag lies in the first sector, and a single sector is written whole or not at all. */
static void write_flag(uint8_t clean)
{
	super->clean = clean;
	device_write(&device, UFS_SUPERBLOCK_OFFSET, super, UFS_SECTOR_SIZE);
	device_flush(&device);
}

void mark_dirty(void)
{
	if (super->clean == UFS_CLEAN)
		write_flag(0);
}

void write_through(uint64_t offset, const void *buffer, uint32_t length)
{
	mark_dirty();
	device_write(&device, offset, buffer, length);
	device_flush(&device);
}

void superblock_store(bool clean)
{
	ufs_stamp_superblock(super, time(NULL));
	write_through(UFS_SUPERBLOCK_OFFSET, super, super->superblock_size);
	if (clean)
		write_flag(UFS_CLEAN);
}
