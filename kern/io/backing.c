/*
 * Turns the reading or writing of one of the cache's pages into a disk request. It counts the writes, so that
 * a flush of the drive's own cache, which is slow, can be left out when there is nothing new to flush.
 */
#include "kern/core/kstat.h"
#include "kern/io/cluster.h"

COUNTER(flushes, "cache.flushes", "times a filesystem waited for writes to reach the medium");

static int transfer(struct backing *backing, struct page *page, unsigned first, unsigned count)
{
	struct disk_segment segment = { page, first * SECTOR_SIZE, count * SECTOR_SIZE };
	bool writing = page->transfer & PAGE_WRITING;

	/*
	 * A page that failed earlier must not be tried again once its volume is read-only: fsck may be at
	 * work.
	 */
	if (writing && !backing->disk->mounted_writable)
		return -EIO;

	int error =
	        disk_transfer(backing->disk, writing ? DISK_WRITE : DISK_READ, page->sector + first, segment);

	backing->writes_done += writing;
	return error;
}

void backing_init(struct backing *backing, struct disk *disk)
{
	*backing = (struct backing){ .transfer = transfer, .disk = disk };
#ifdef SOLVED_CLUSTERING
	backing->read_ahead = cluster_read_ahead;
	backing->start_write = cluster_start_write;
#endif
}

int backing_flush(struct backing *backing)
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
