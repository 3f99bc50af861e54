/*
 * Lab 5: read-ahead and I/O clustering, which moves many pages in one request.
 *
 * A request costs a command, an interrupt and perhaps a turn of the platter, whatever its size. A cluster is
 * one request for pages of an object that follow each other on the disk too. Its scatter-gather list holds
 * the cache's own pages, so it needs no buffer. Each file is cut into windows of `cluster.limit` KB, and a
 * cluster stays within one window. So the pages that one read frees make a run of just the size that a later
 * one needs.
 *
 * Nobody waits for a cluster as such. Its pages are busy, and whoever needs one waits for that page. The
 * interrupt handler may not touch the cache, so it leaves the ending to a soft interrupt.
 *
 * A reader is taken to be sequential if it misses the file's first page, or the one after its last miss. It
 * gets a few pages more than it asked for, and the first of those is marked. Reaching a mark starts the next
 * window, with a new mark at its front. So the disk works on one window while the program uses another, and
 * any number of readers can share a file. Linux calls this asynchronous read-ahead.
 *
 * The drive does not say which sector of a request failed. So all its pages fail, and each is then tried
 * alone.
 */
#include "kern/io/cluster.h"

#ifdef SOLVED_CLUSTERING
#include "kern/core/interrupt.h"
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/vm/runs.h"

#define CLUSTERS 4      /* for each direction: enough to keep a disk busy */
#define FIRST_GUESS 4   /* a new sequential reader's pages are rounded up to a multiple of this */
#define MOST_AT_ONCE 32 /* pages started for one large read */
#define MEMORY_SHARE 8  /* a read takes at most this fraction of the available pages */
#define NO_MARK UINT32_MAX
#define WINDOW (limit / (PAGE_SIZE / KB)) /* in pages */

struct cluster {
	struct disk_request request;
	struct backing *backing; /* null if this cluster is unused */
	uint32_t serial;         /* tells one use from the next */
	uint32_t end_sector;
	uint32_t last_bytes; /* of a read: how much of its last page is in the file */
	volatile bool is_done;
};

/* Two pools, because a reader that holds a cluster may run out of memory, and must then be able to write. */
static struct cluster pools[DISK_WRITE + 1][CLUSTERS];

KNOB(limit, "cluster.limit", 64, 4, 64, "the largest transfer to or from the cache, in KB");
KNOB(guessing, "cluster.read_ahead", 1, 0, 1, "read what a sequential reader will want next");
COUNTER(reads, "cluster.reads", "clusters read");
COUNTER(writes, "cluster.writes", "clusters written");
COUNTER(pages_ahead, "cluster.pages_ahead", "pages read before anyone asked for them");
COUNTER(failures, "cluster.failures", "clusters that failed");

/* Requests */

/* Ends the transfer of each page of a cluster whose request is done, and frees the cluster. */
static void finish(struct cluster *cluster)
{
	const struct disk_request *request = &cluster->request;
	const struct disk_segment *last = &request->segments[request->segment_count - 1];

	failures += request->error != 0;
	if (request->operation == DISK_WRITE)
		cluster->backing->writes_done++;
	else
		memset((char *)page_data(last->page) + cluster->last_bytes, 0,
		       PAGE_SIZE - cluster->last_bytes);
	cache_in_transit -= request->segment_count;
	cluster->backing = NULL;
	cluster->is_done = false;

	for (const struct disk_segment *segment = request->segments; segment <= last; segment++) {
		unsigned sectors = ((1u << segment->length / SECTOR_SIZE) - 1)
		                   << segment->offset / SECTOR_SIZE;

		if (request->operation == DISK_WRITE) {
			cache_end_write(segment->page, sectors, request->error);
			continue;
		}
		if (request->error)
			segment->page->object->failed_end = segment->page->index + 1;
		cache_end_read(segment->page, request->error);
		page_release(segment->page);
	}
}

static void finish_those_done(MAYBE_UNUSED struct soft_interrupt *soft)
{
	for (unsigned i = 0; i < CLUSTERS; i++)
		for (unsigned operation = DISK_READ; operation <= DISK_WRITE; operation++)
			if (pools[operation][i].is_done)
				finish(&pools[operation][i]);
}

/* A request's `done`. It may run in the drive's interrupt handler. */
static void note_done(struct disk_request *request)
{
	static struct soft_interrupt finisher = { .run = finish_those_done };

	container_of(request, struct cluster, request)->is_done = true;
	soft_interrupt_raise(&finisher);
}

/* Sleeps until a cluster is unused, and returns it. It is not reserved, so the caller must not sleep next. */
static struct cluster *await_unused(enum disk_operation operation)
{
	for (;;) {
		for (unsigned i = 0; i < CLUSTERS; i++)
			if (!pools[operation][i].backing)
				return &pools[operation][i];
		wait_on(&cache_transfer_ended);
	}
}

/* Adds part of a page to a cluster. The first puts the cluster in use, and decides where it starts. */
static void add(struct cluster *cluster, struct disk_segment segment, enum disk_operation operation)
{
	if (!cluster->backing) {
		cluster->backing = segment.page->object->backing;
		cluster->serial++;
		cluster->request = (struct disk_request){ .disk = cluster->backing->disk,
			                                  .operation = operation,
			                                  .done = note_done };
		cluster->request.sector = cluster->end_sector =
		        segment.page->sector + segment.offset / SECTOR_SIZE;
	}
	cluster->request.segments[cluster->request.segment_count++] = segment;
	cluster->end_sector += segment.length / SECTOR_SIZE;
}

/* Hands a cluster to the disk. The caller may no longer use it, so this returns null for its variable. */
static struct cluster *submit(struct cluster *cluster)
{
	struct disk_request *request = &cluster->request;

	cache_in_transit += request->segment_count;
	if (request->operation == DISK_WRITE && !request->disk->mounted_writable) {
		request->error = -EIO; /* see backing.c */
		cluster->is_done = true;
	} else {
		disk_submit(request);
	}
	if (cluster->is_done) /* a RAM disk is that quick */
		finish(cluster);
	return NULL;
}

/* Reading */

/*
 * Starts reading the absent ones of `count` pages from `index` on, and marks page `mark`. Returns how far it
 * got: a hole, the end of the file or any error stops it.
 */
static uint32_t read_pages(struct object *object, uint32_t index, uint32_t count, uint32_t mark)
{
	/*
	 * A page cannot be evicted while it is being read, and one read too early pushes out one that is
	 * needed.
	 */
	uint32_t end = index + MIN(count, pages_available() / MEMORY_SHARE), window = WINDOW;
	struct cluster *cluster = NULL;
	struct page *page = NULL;

	for (struct extent extent = { .bytes = PAGE_SIZE }; index < end && extent.bytes == PAGE_SIZE;
	     index++) {
		if (cluster && index % window == 0)
			cluster = submit(cluster);
		if (cache_look_up(object, index))
			continue;
		page = cluster ? run_next_page(page)
		               : run_first_page(MIN(end - index, window - index % window));
		if (!page)
			break;
		/*
		 * The page enters the cache first, as a truncation must find it and wait before it frees the
		 * block.
		 */
		cache_begin_read(page, object, index);
		if (object->ops->bmap(object, index, &extent) != 0 || extent.bytes == 0) {
			cache_end_read(page, -ENOENT);
			page_release(page);
			break;
		}
		page->sector = extent.sector;
		if (cluster && cluster->end_sector != extent.sector)
			cluster = submit(cluster);
		if (!cluster) {
			cluster = await_unused(DISK_READ);
			reads++;
			current->needed_disk = true;
		}
		add(cluster, (struct disk_segment){ page, 0, ROUND_UP(extent.bytes, SECTOR_SIZE) },
		    DISK_READ);
		cluster->last_bytes = extent.bytes;
		pages_ahead += index >= mark;
		page->transfer |= index == mark ? PAGE_MARKED : 0;
	}
	if (cluster)
		submit(cluster);
	return index;
}

/*
 * The reader has reached a mark. Starts on the first absent page after it, and goes to the end of that
 * window.
 */
static void read_after_mark(struct object *object, uint32_t marked)
{
	uint32_t index = marked + 1;

	while (index <= marked + DISK_MAX_SEGMENTS && cache_look_up(object, index))
		index++;
	if (index <= marked + DISK_MAX_SEGMENTS)
		read_pages(object, index, WINDOW - index % WINDOW, index);
}

void cluster_read_ahead(struct object *object, uint32_t index, uint32_t count)
{
	struct page *page = cache_look_up(object, index);
	bool is_sequential = guessing && (index == 0 || index == object->next_miss);
	bool failed_before = index < object->failed_end && object->failed_end - index <= DISK_MAX_SEGMENTS;
	uint32_t end = index + MIN(count, MOST_AT_ONCE), reached = index;

	if (!page) {
		if (!failed_before && is_sequential)
			reached = read_pages(object, index, ROUND_UP(end + 1, FIRST_GUESS) - index, end);
		else if (!failed_before && count > 1)
			reached = read_pages(object, index, end - index, NO_MARK);
		object->next_miss = MAX(reached, index + 1);
	} else if (page->transfer & PAGE_MARKED) {
		page->transfer &= ~PAGE_MARKED;
		if (guessing)
			read_after_mark(object, index);
	}
}

/* Writing */

/* A page whose last write failed goes alone, or it would use up the tries of its neighbours. */
static bool may_join(const struct page *page)
{
	return page && page->dirty && !page_is_busy(page) && page->failures == 0;
}

/*
 * Whether one request can take both pages: they are in one window, and the dirty sectors of the first run
 * straight on into those of the next. A gap between them might belong to another file.
 */
static bool touch(const struct page *page, const struct page *next)
{
	return may_join(page) && may_join(next) && next->index % WINDOW != 0 &&
	       page->sector + dirty_end(page->dirty) == next->sector + dirty_start(next->dirty);
}

/*
 * Fills the cluster with a dirty page and its neighbours. Nothing here sleeps, so they stay as they were
 * found.
 */
static void gather(struct cluster *cluster, struct page *page)
{
	struct page *other;

	while (touch(other = cache_look_up(page->object, page->index - 1), page))
		page = other;
	for (; page; page = other) {
		unsigned first = dirty_start(page->dirty), end = dirty_end(page->dirty);

		if (!touch(page, other = cache_look_up(page->object, page->index + 1)))
			other = NULL;
		add(cluster, (struct disk_segment){ page, first * SECTOR_SIZE, (end - first) * SECTOR_SIZE },
		    DISK_WRITE);
		cache_begin_write(page);
	}
}

uint32_t cluster_start_write(struct page *page)
{
	struct cluster *cluster;
	uint32_t count = 0;

	page_hold(page);
	do { /* waiting for a cluster may sleep, and then the page may be busy again */
		cache_wait_for_page(page);
		cluster = await_unused(DISK_WRITE);
	} while (page_is_busy(page));
	if (page->dirty) {
		gather(cluster, page);
		count = cluster->request.segment_count;
		writes++;
		submit(cluster);
	}
	page_release(page);
	return count;
}

/*
 * Waits only for the clusters already started. Waiting for all of them could last for ever, since a steady
 * writer keeps adding more.
 */
void cluster_await_writes(const struct backing *backing)
{
	for (unsigned i = 0; i < CLUSTERS; i++) {
		const struct cluster *cluster = &pools[DISK_WRITE][i];

		for (uint32_t serial = cluster->serial;
		     cluster->backing == backing && cluster->serial == serial;)
			wait_on(&cache_transfer_ended);
	}
}
#endif
