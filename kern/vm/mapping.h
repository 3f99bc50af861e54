/* The page tables of user address spaces. Nothing here sleeps. */
#pragma once

#include "kern/vm/space.h"

/* Gives a new space its page directory. Fails with -ENOMEM. */
int mappings_create(struct address_space *space);
void mappings_destroy(struct address_space *space);

/*
 * Maps `page` in place of whatever is there. Takes over the caller's reference, even if it fails with
 * -ENOMEM.
 */
int mapping_set(struct address_space *space, uintptr_t address, struct page *page, bool writable);

void mappings_remove(struct address_space *space, uintptr_t start, uintptr_t end);

/* Advances *address to the next page below `end` that is mapped, and returns its entry; or null. */
static inline pte_t *mapping_next(const struct address_space *space, uintptr_t *address, uintptr_t end)
{
	while (*address < end) {
		pte_t *pte = paging_find(space->directory, *address);

		if (pte && *pte)
			return pte;
		*address = pte ? *address + PAGE_SIZE : ROUND_DOWN(*address, TABLE_SPAN) + TABLE_SPAN;
	}
	return NULL;
}

/*
 * Unmaps pages of the cache from every space, so that they can be reclaimed; a fault will bring them back.
 * Unless told to take `all`, it spares those that have been used since the last call.
 */
void mappings_release_cached(bool all);

/* Gives back the tables that are kept for the next allocation. */
void mappings_trim(void);

/*
 * The rest are for regions that mmap() or mprotect() made. This takes writing away from a region's pages,
 * until a fault gives it back; and all access, for as long as the region is inaccessible.
 */
void mappings_restrict(struct address_space *space, const struct region *region);

/* In every space: makes the next write to a page of the cache fault; unmaps what lies beyond a file's end. */
void mappings_write_protect(const struct page *page);
void mappings_truncate(const struct object *object, off_t size);
