/* Lab 5: what backing.c needs of cluster.c. */
#pragma once

#include "kern/io/disk.h"
#include "kern/vm/cache.h"

#ifdef SOLVED_CLUSTERING
/* For struct backing. */
void cluster_read_ahead(struct object *object, uint32_t index, uint32_t count);
uint32_t cluster_start_write(struct page *page);

/* Sleeps until the writes that are now on their way to this disk have ended. */
void cluster_await_writes(const struct backing *backing);
#endif
