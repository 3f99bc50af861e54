/* A disk as the cache uses it. */
#pragma once

#include "kern/io/disk.h"
#include "kern/vm/cache.h"

struct disk_backing {
	struct backing backing;
	struct disk *disk;
	uint32_t writes_done, writes_flushed;
};

void disk_backing_init(struct disk_backing *backing, struct disk *disk);

/* Sleeps until every page written so far is on the medium, not just in the drive. Returns 0 or -EIO. */
int disk_backing_flush(struct disk_backing *backing);
