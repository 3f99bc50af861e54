/*
 * Editing the current process's regions, which are kept in order of address. Ranges are in whole pages, and
 * lie below the stack's area.
 */
#pragma once

#include "kern/vm/space.h"

/* Returns where `size` bytes are free: at `hint` if they can be, and otherwise as high as possible; or 0. */
uintptr_t regions_find_room(uintptr_t hint, size_t size);

/* Whether every page of the range is in some region. This one may be asked about the stack. */
bool regions_cover(uintptr_t start, uintptr_t end);

/* These fail with -ENOMEM, and then nothing visible has changed. The first two may sleep. */
int regions_replace(const struct region *region);
int regions_remove(uintptr_t start, uintptr_t end);
int regions_protect(uintptr_t start, uintptr_t end, int protection); /* or with -EACCES */

static inline bool region_overlaps(const struct region *region, uintptr_t start, uintptr_t end)
{
	return MAX(region->start, start) < MIN(region->end, end);
}
