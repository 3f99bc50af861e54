/*
 * Turns the reading or writing of one of the cache's pages into a disk request. It counts the writes, so that
 * a flush of the drive's own cache, which is slow, can be left out when there is nothing new to flush.
 */
#include "kern/io/backing.h"

#include "kern/core/kstat.h"
#include "kern/io/cluster.h"

COUNTER(flushes, "cache.flushes", "times a filesystem waited for writes to reach the medium");

static int transfer(struct backing *base, struct page *page, unsigned first, unsigned count)
{
	struct disk_backing *backing = container_of(base, struct disk_backing, backing);
	struct disk_segment piece = { page, first * SECTOR_SIZE, count * SECTOR_SIZE };

	if (page->transfer & PAGE_READING)
		return disk_transfer(backing->disk, DISK_READ, page->sector + first, piece);

	/* Pages that failed earlier must not land on a volume that fsck may be repairing by now. */
	if (!backing->disk->mounted_writable)
		return -EIO;

	int error = disk_transfer(backing->disk, DISK_WRITE, page->sector + first, piece);

	backing->writes_done++;
	return error;
}

void disk_backing_init(struct disk_backing *backing, struct disk *disk)
{
	*backing = (struct disk_backing){ .backing.transfer = transfer, .disk = disk };
#ifdef SOLVED_CLUSTERING
	backing->backing.read_ahead = cluster_read_ahead;
	backing->backing.start_write = cluster_start_write;
#endif
}

int disk_backing_flush(struct disk_backing *backing)
{
#ifdef SOLVED_CLUSTERING
	cluster_await_writes(backing);
#endif
	uint32_t covered = backing->writes_done;

	if (backing->writes_flushed == covered)
		return 0;
	flushes++;

	int error = disk_flush(backing->disk);

	if (!error)
		backing->writes_flushed = covered;
	return error;
}
