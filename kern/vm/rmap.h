/* Reverse mapping: from an object's pages to the page-table entries that map them. Nothing here sleeps. */
#pragma once

#include "kern/vm/cache.h"

extern struct list mapped_objects; /* those that have regions, by mapped_link */

static inline bool object_is_mapped(const struct object *object)
{
	return !list_is_empty(&object->regions);
}

/* Makes the next write to a page of the cache fault, wherever it is mapped. */
void rmap_write_protect(const struct page *page);

/* Unmaps all that lies beyond a file's new end, private copies included. */
void rmap_truncate(const struct object *object, off_t size);

/*
 * These unmap the cache's pages, of one object or of every file, so that they can be reclaimed. A fault will
 * bring one back. Unless told to take `all`, they spare those that have been used since the last call.
 */
void rmap_unmap_object(const struct object *object, bool all);
void rmap_unmap_files(bool all);
