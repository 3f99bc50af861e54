/*
 * Lab 5: reading ahead, and moving many pages in one request.
 *
 * A request costs a command, an interrupt and perhaps a turn of the platter, whatever its size. A cluster is
 * one request for pages of an object that follow each other on the disk too. It lends the driver the cache's
 * own pages, so its size depends on no buffer's. Each file is cut into windows of `cluster.limit` KB, and a
 * cluster stays within one: reads then keep step with the runs of memory that earlier ones leave behind.
 *
 * Nobody waits for a cluster as such. Its pages are busy, and whoever needs one waits for that page. The
 * interrupt handler may not touch the cache, so it leaves the ending to a soft interrupt.
 *
 * A reader is taken to be sequential if it misses the file's first page, or the one after its last miss. It
 * gets a few pages more than it asked for, and the first of those is marked. Reaching a mark starts the next
 * window, with a new mark at its front. So the disk works on one window while the program uses another, and
 * any number of readers can share a file.
 *
 * The drive does not say which sector of a request failed. So all its pages fail, and each is then tried
 * alone.
 */
#include "kern/io/cluster.h"

#ifdef SOLVED_CLUSTERING
#include "kern/core/interrupt.h"
#include "kern/core/kstat.h"
#include "kern/core/task.h"
#include "kern/lib/string.h"
#include "kern/vm/runs.h"

#define CLUSTERS 4      /* for each direction: enough to keep a disk busy */
#define FIRST_GUESS 4   /* a new sequential reader's pages are rounded up to a multiple of this */
#define MOST_AT_ONCE 32 /* pages started for one large read */
#define MEMORY_SHARE 8  /* a read takes at most this fraction of the available pages */
#define NO_MARK UINT32_MAX

struct cluster {
	struct disk_request request;
	struct disk_backing *backing; /* null if this one is unused */
	uint32_t serial;              /* tells one use from the next */
	uint32_t end_sector;
	uint32_t last_bytes; /* of a read: how much of its last page is in the file */
	volatile bool is_done;
};

/* Apart, because a reader that holds a cluster may run out of memory, and then must be able to write. */
static struct cluster readers[CLUSTERS], writers[CLUSTERS];

KNOB(limit, "cluster.limit", 64, 4, 64, "the largest transfer to or from the cache, in KB");
KNOB(guessing, "cluster.read_ahead", 1, 0, 1, "read what a sequential reader will want next");
COUNTER(reads, "cluster.reads", "clusters read");
COUNTER(writes, "cluster.writes", "clusters written");
COUNTER(pages_ahead, "cluster.pages_ahead", "pages read before anyone asked for them");
COUNTER(failures, "cluster.failures", "clusters that failed");

static uint32_t window_pages(void)
{
	return limit / (PAGE_SIZE / KB);
}

static uint32_t window_end(uint32_t index)
{
	return index - index % window_pages() + window_pages();
}

/* Requests */

static unsigned sectors_in(struct disk_segment piece)
{
	return ((1u << piece.length / SECTOR_SIZE) - 1) << piece.offset / SECTOR_SIZE;
}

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

	for (const struct disk_segment *piece = request->segments; piece <= last; piece++) {
		if (request->operation == DISK_WRITE) {
			cache_end_write(piece->page, sectors_in(*piece), request->error);
			continue;
		}
		if (request->error)
			piece->page->object->failed_end = piece->page->index + 1;
		cache_end_read(piece->page, request->error);
		page_release(piece->page);
	}
}

static void finish_those_done(struct soft_interrupt *soft)
{
	(void)soft;
	for (unsigned i = 0; i < CLUSTERS; i++) {
		if (readers[i].is_done)
			finish(&readers[i]);
		if (writers[i].is_done)
			finish(&writers[i]);
	}
}

static void note_done(struct disk_request *request)
{
	static struct soft_interrupt finisher = { .run = finish_those_done };

	container_of(request, struct cluster, request)->is_done = true;
	soft_interrupt_raise(&finisher);
}

static struct cluster *find_unused(struct cluster *pool)
{
	for (struct cluster *cluster = pool; cluster < pool + CLUSTERS; cluster++) {
		if (!cluster->backing)
			return cluster;
	}
	return NULL;
}

static void begin(struct cluster *cluster, const struct object *object, enum disk_operation operation,
                  uint32_t sector)
{
	cluster->backing = container_of(object->backing, struct disk_backing, backing);
	cluster->serial++;
	cluster->end_sector = sector;
	cluster->request = (struct disk_request){
		.disk = cluster->backing->disk, .operation = operation, .sector = sector, .done = note_done
	};
}

static void add(struct cluster *cluster, struct disk_segment piece)
{
	cluster->request.segments[cluster->request.segment_count++] = piece;
	cluster->end_sector += piece.length / SECTOR_SIZE;
}

static void submit(struct cluster *cluster)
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
}

/* Reading */

/* Enters a page into the cache as being read, and finds its place. Returns false if it has none. */
static bool locate_new_page(struct page *page, struct object *object, uint32_t index, struct extent *extent)
{
	/* In this order, as a truncation must find the page and wait for it before it frees the block. */
	cache_begin_read(page, object, index);
	if (object->ops->locate(object, index, extent) != 0 || extent->bytes == 0) {
		cache_end_read(page, -ENOENT);
		page_release(page);
		return false;
	}
	page->sector = extent->sector;
	return true;
}

/*
 * Starts reading the absent pages from `index` up to `end`, which is in the same window. Returns how far it
 * got: a hole, the end of the file or any trouble stops it.
 */
static uint32_t read_in_window(struct object *object, uint32_t index, uint32_t end, uint32_t mark)
{
	struct cluster *cluster = NULL;
	struct page *page = NULL;

	for (; index < end; index++) {
		struct extent extent;

		if (cache_look_up(object, index))
			continue;
		page = page ? run_next_page(page) : run_first_page(end - index);
		if (!page || !locate_new_page(page, object, index, &extent))
			break;

		if (cluster && cluster->end_sector != extent.sector) {
			submit(cluster);
			cluster = NULL;
		}
		if (!cluster) {
			while (!(cluster = find_unused(readers)))
				cache_wait_for_transfer();
			begin(cluster, object, DISK_READ, extent.sector);
			reads++;
			current->needed_disk = true;
		}
		add(cluster, (struct disk_segment){ page, 0, ROUND_UP(extent.bytes, SECTOR_SIZE) });
		cluster->last_bytes = extent.bytes;
		pages_ahead += index >= mark;
		if (index == mark)
			page->transfer |= PAGE_MARKED;
	}
	if (cluster)
		submit(cluster);
	return index;
}

/* What is being read cannot be reclaimed, and what was read too early would push out what is needed first. */
static uint32_t read_pages(struct object *object, uint32_t index, uint32_t count, uint32_t mark)
{
	uint32_t end = index + MIN(count, pages_available() / MEMORY_SHARE);

	while (index < end) {
		uint32_t stop = MIN(end, window_end(index));

		if ((index = read_in_window(object, index, stop, mark)) < stop)
			break;
	}
	return index;
}

static void read_after_mark(struct object *object, uint32_t marked)
{
	uint32_t index = marked + 1;

	while (index <= marked + DISK_MAX_SEGMENTS && cache_look_up(object, index))
		index++;
	if (index <= marked + DISK_MAX_SEGMENTS)
		read_pages(object, index, window_end(index) - index, index);
}

static void read_after_miss(struct object *object, uint32_t index, uint32_t count)
{
	bool is_sequential = guessing && (index == 0 || index == object->next_miss);
	bool failed_before = index < object->failed_end && object->failed_end - index <= DISK_MAX_SEGMENTS;
	uint32_t end = index + MIN(count, MOST_AT_ONCE), reached = index;

	if (!failed_before && is_sequential)
		reached = read_pages(object, index, ROUND_UP(end + 1, FIRST_GUESS) - index, end);
	else if (!failed_before && count > 1)
		reached = read_pages(object, index, end - index, NO_MARK);
	object->next_miss = MAX(reached, index + 1);
}

void cluster_read_ahead(struct object *object, uint32_t index, uint32_t count)
{
	struct page *page = cache_look_up(object, index);

	if (!page) {
		read_after_miss(object, index, count);
	} else if (page->transfer & PAGE_MARKED) {
		page->transfer &= ~PAGE_MARKED;
		if (guessing)
			read_after_mark(object, index);
	}
}

/* Writing */

static bool may_join(const struct page *page)
{
	return page && page->dirty && !page_is_busy(page) && page->failures == 0;
}

/* Whether the dirty sectors of one run straight on into the other's. A gap might belong to another file. */
static bool touch(const struct page *page, const struct page *next)
{
	return may_join(page) && may_join(next) &&
	       page->sector + dirty_end(page->dirty) == next->sector + dirty_start(next->dirty);
}

static bool is_first_of_window(uint32_t index)
{
	return index % window_pages() == 0;
}

/* From here until the request is submitted nothing sleeps, so the pages stay as they were found. */
static void gather(struct cluster *cluster, struct page *page)
{
	struct object *object = page->object;
	struct page *other;

	while (!is_first_of_window(page->index) &&
	       touch(other = cache_look_up(object, page->index - 1), page))
		page = other;
	begin(cluster, object, DISK_WRITE, page->sector + dirty_start(page->dirty));

	for (; page; page = other) {
		unsigned first = dirty_start(page->dirty), end = dirty_end(page->dirty);

		other = is_first_of_window(page->index + 1) ? NULL : cache_look_up(object, page->index + 1);
		if (!touch(page, other))
			other = NULL;
		add(cluster, (struct disk_segment){ page, first * SECTOR_SIZE, (end - first) * SECTOR_SIZE });
		cache_begin_write(page);
	}
}

uint32_t cluster_start_write(struct page *page)
{
	struct cluster *cluster;
	uint32_t count = 0;

	page_hold(page);
	while (!(cluster = find_unused(writers)) || page_is_busy(page))
		cache_wait_for_transfer();
	if (page->dirty) {
		gather(cluster, page);
		count = cluster->request.segment_count;
		writes++;
		submit(cluster);
	}
	page_release(page);
	return count;
}

/* Not for the pool to be empty: under a steady writer it never is. */
void cluster_await_writes(const struct disk_backing *backing)
{
	for (const struct cluster *cluster = writers; cluster < writers + CLUSTERS; cluster++) {
		uint32_t serial = cluster->serial;

		while (cluster->backing == backing && cluster->serial == serial)
			cache_wait_for_transfer();
	}
}
#endif
