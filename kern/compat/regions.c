/*
 * A call may name any range of pages. So each first splits the regions that straddle its ends, which is the
 * only step that can fail, and from then on deals in whole regions.
 */
#include "kern/compat/regions.h"

#include "abi/mman.h"
#include "kern/core/task.h"
#include "kern/vm/heap.h"
#include "kern/vm/mapping.h"

#define REGION_LIMIT 2048 /* in a process: they are kernel memory, and a fault searches them in turn */
#define STACK_GAP MB      /* left free, so that a stack that overflows meets nothing */

uintptr_t regions_find_room(uintptr_t hint, size_t size)
{
	uintptr_t free_from = USER_START, highest = 0;

	list_for_each (struct region, region, &current->space->regions, link) {
		uintptr_t free_to = MIN(region->start, STACK_FLOOR - STACK_GAP);

		if (free_to >= (uint64_t)free_from + size) {
			highest = free_to - size;
			if (hint >= free_from && hint <= highest)
				return hint;
		}
		free_from = MAX(free_from, region->end);
	}
	return highest;
}

bool regions_cover(uintptr_t start, uintptr_t end)
{
	list_for_each (struct region, region, &current->space->regions, link)
		if (start >= (region == current->space->stack ? STACK_FLOOR : region->start))
			start = MAX(start, region->end);
	return start >= end;
}

/* Adds a copy of `region` just before `next`. */
static struct region *insert(const struct region *region, struct region *next)
{
	unsigned count = 0;

	list_for_each (struct region, other, &current->space->regions, link)
		count++;

	struct region *added = count < REGION_LIMIT ? space_add_region(current->space, region) : NULL;
	if (added) {
		list_remove(&added->link);
		list_append(&next->link, &added->link);
	}
	return added;
}

/* The part below `address` becomes a new region, so the heap is still the part that can grow. */
static int split(struct region *region, uintptr_t address)
{
	struct region *lower = insert(region, region);

	if (!lower)
		return -ENOMEM;
	region->first_index += (address - region->start) / PAGE_SIZE;
	region->start = lower->end = address;
	return 0;
}

/* Afterwards each region is wholly inside the range or wholly outside, and the heap is outside. */
static int isolate(uintptr_t start, uintptr_t end)
{
	list_for_each (struct region, region, &current->space->regions, link) {
		if (!region_overlaps(region, start, end))
			continue;
		if (region->start < start && split(region, start) < 0)
			return -ENOMEM;
		if ((region->end > end || region == current->space->heap) &&
		    split(region, MIN(end, region->end)) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void destroy(struct region *region)
{
	mappings_remove(current->space, region->start, region->end);
	list_remove(&region->link);
	region_free(region);
}

static bool is_plain(const struct region *region)
{
	const struct address_space *space = current->space;

	return !region->object && !region->source && region != space->heap && region != space->stack;
}

/* malloc maps many small pieces side by side; joined, they keep the list short. */
static void join_neighbours(void)
{
	struct region *lower = NULL;

	list_for_each (struct region, region, &current->space->regions, link) {
		if (lower && lower->end == region->start && is_plain(lower) && is_plain(region) &&
		    lower->writable == region->writable && lower->inaccessible == region->inaccessible) {
			region->start = lower->start;
			list_remove(&lower->link);
			region_free(lower);
		}
		lower = region;
	}
}

static void destroy_range(uintptr_t start, uintptr_t end, const struct region *spared)
{
	list_for_each_safe (struct region, region, &current->space->regions, link)
		if (region != spared && region_overlaps(region, start, end))
			destroy(region);
}

int regions_remove(uintptr_t start, uintptr_t end)
{
	int error = isolate(start, end);

	if (!error)
		destroy_range(start, end, NULL);
	return error;
}

int regions_replace(const struct region *region)
{
	struct region *next = list_first(&current->space->regions, struct region, link);

	if (isolate(region->start, region->end) < 0)
		return -ENOMEM;
	while (next->end <= region->start) /* the stack, at least, is above it */
		next = list_first(&next->link, struct region, link);

	const struct region *added = insert(region, next);
	if (!added)
		return -ENOMEM;
	destroy_range(region->start, region->end, added);

	struct region *heap = current->space->heap;
	if (heap->start > region->start &&
	    heap->start < region->end) /* it is empty, and must not grow in there */
		heap->start = heap->end = region->end;
	join_neighbours();
	return 0;
}

int regions_protect(uintptr_t start, uintptr_t end, int protection)
{
	bool writable = protection & PROT_WRITE;

	list_for_each (struct region, region, &current->space->regions, link)
		if (writable && region->shared && region_overlaps(region, start, end) &&
		    !region->source->may_write)
			return -EACCES;
	if (isolate(start, end) < 0)
		return -ENOMEM;
	list_for_each (struct region, region, &current->space->regions, link) {
		if (region_overlaps(region, start, end)) {
			region->writable = writable;
			region->inaccessible = protection == PROT_NONE;
			mappings_restrict(current->space, region);
		}
	}
	join_neighbours();
	return 0;
}
