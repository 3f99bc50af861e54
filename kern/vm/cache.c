/*
 * The page cache. read(), write() and the fault handler all find a file's data here, so they always agree.
 *
 * The cache has no size of its own. A page that nobody refers to waits on a list, stalest first, and the page
 * allocator takes from that list when nothing is free. A dirty page has a reference for being dirty, so all
 * on the list can be taken at once, without sleeping.
 *
 * A page enters the hash table before it is read, marked PAGE_READING. Whoever else wants it meanwhile waits
 * for that read instead of starting another.
 */
#include "kern/vm/cache.h"

#include "kern/core/kstat.h"
#include "kern/core/task.h"
#include "kern/core/wait.h"
#include "kern/lib/string.h"
#include "kern/vm/rmap.h"
#include "kern/vm/runs.h"

#define PAGES_PER_BUCKET 2
#define SHORT_TAIL 16         /* pages */
#define SEED_STEP 0x9e3779b1u /* odd, and scatters successive objects over the table */

static struct page **buckets;
static uint32_t bucket_mask;
static struct list reclaimable = LIST_INIT(reclaimable);

/* Transfers are few and slow, so one queue serves all who wait for any of them. */
static struct wait_queue transfer_ended = WAIT_QUEUE_INIT(transfer_ended);

uint32_t cache_reclaimable;
KSTAT(cache_reclaimable, .kind = KSTAT_GAUGE, .name = "cache.reclaimable",
      .description = "clean pages that nobody is using");
GAUGE(cached, "cache.pages", "pages in the cache");
COUNTER(hits, "cache.hits", "pages found in the cache");
COUNTER(misses, "cache.misses", "pages added to the cache");
COUNTER(reads, "cache.reads", "pages read from a disk, one at a time");
COUNTER(evictions, "cache.evictions", "pages given up for other uses");

void cache_init(void)
{
	uint32_t count = 1;

	while (count * PAGES_PER_BUCKET < pages_total)
		count *= 2;
	buckets = table_alloc(count * sizeof(*buckets));
	bucket_mask = count - 1;
}

void object_init(struct object *object, const struct object_ops *ops, struct backing *backing)
{
	static uint32_t next_seed;

	*object = (struct object){ .ops = ops, .backing = backing, .hash_seed = next_seed };
	next_seed += SEED_STEP;
	list_init(&object->pages);
	list_init(&object->regions);
	list_init(&object->dirty_pages);
	list_init(&object->dirty_link);
}

static struct page **bucket_of(const struct object *object, uint32_t index)
{
	return &buckets[(object->hash_seed + index) & bucket_mask];
}

static struct page *look_up(const struct object *object, uint32_t index)
{
	struct page *page = *bucket_of(object, index);

	while (page && (page->object != object || page->index != index))
		page = page->hash_next;
	return page;
}

struct page *cache_look_up(const struct object *object, uint32_t index)
{
	return look_up(object, index);
}

void cache_begin_read(struct page *page, struct object *object, uint32_t index)
{
	struct page **bucket = bucket_of(object, index);

	page->object = object;
	page->index = index;
	page->sector = 0;
	page->dirty = page->checked = page->failures = 0;
	page->transfer = PAGE_READING;
	page->hash_next = *bucket;
	*bucket = page;
	list_append(&object->pages, &page->object_link);
	object->end = MAX(object->end, index + 1);
	cached++;
	misses++;
}

static void take_out(struct page *page)
{
	struct page **link = bucket_of(page->object, page->index);

	while (*link != page)
		link = &(*link)->hash_next;
	*link = page->hash_next;
	list_remove(&page->object_link);
	page->object = NULL;
	cached--;
}

/* Unlike page_hold(), this may add the first reference. */
static void hold(struct page *page)
{
	if (page->references++ == 0) {
		list_remove(&page->link);
		cache_reclaimable--;
	}
}

void cache_page_unused(struct page *page)
{
	list_append(&reclaimable, &page->link);
	cache_reclaimable++;
}

struct page *cache_evict(struct page *page)
{
	list_remove(&page->link);
	cache_reclaimable--;
	take_out(page);
	evictions++;
	return page;
}

struct page *cache_reclaim(void)
{
	return list_is_empty(&reclaimable) ? NULL : cache_evict(list_first(&reclaimable, struct page, link));
}

void cache_end_transfer(struct page *page)
{
	page->transfer &= ~(PAGE_READING | PAGE_WRITING);
	wake_all(&transfer_ended);
}

void cache_end_read(struct page *page, int error)
{
	cache_end_transfer(page);
	if (error)
		take_out(page);
}

void cache_wait_for_transfer(void)
{
	wait_on(&transfer_ended);
}

void cache_wait_for_page(struct page *page)
{
	while (page_is_busy(page))
		cache_wait_for_transfer();
}

struct page *cache_find(struct object *object, uint32_t index)
{
	struct page *page = look_up(object, index);

	if (!page || page->transfer & PAGE_WITHHELD)
		return NULL;
	hold(page);
	hits++;
	return page;
}

static int fill(struct page *page, bool wanted)
{
	struct object *object = page->object;
	struct extent extent;
	int error = object->ops->locate(object, page->index, &extent);

	if (error)
		return error;
	page->sector = extent.sector;

	uint32_t bytes = wanted ? extent.bytes : 0;

	if (bytes > 0) {
		reads++;
		current->needed_disk = true;
		error = object->backing->transfer(object->backing, page, 0,
		                                  ((bytes - 1) >> CACHE_SECTOR_SHIFT) + 1);
	}
	memset((char *)page_data(page) + bytes, 0, PAGE_SIZE - bytes);
	return error;
}

/* A large file that is taken in order will go to the disk in order, so its pages come in runs. */
static struct page *allocate_for(const struct object *object, uint32_t index)
{
	struct page *previous = index >= LONGEST_RUN ? look_up(object, index - 1) : NULL;

	if (!previous)
		return page_alloc();
	return index % LONGEST_RUN == 0 ? run_first_page(LONGEST_RUN) : run_next_page(previous);
}

/* Each sleep may have let another task bring the page in, so the search starts again after one. */
static int get_slowly(struct object *object, uint32_t index, bool contents_wanted, struct page **found)
{
	struct page *page = NULL;

	while (!page) {
		struct page *present = look_up(object, index);

		if (!present) {
			if (!(page = allocate_for(object, index)) && !cache_wait_for_cleaning())
				return -ENOMEM;
		} else if (present->transfer & PAGE_READING) {
			current->needed_disk = true;
			cache_wait_for_transfer();
		} else {
			present->transfer &= ~PAGE_WITHHELD;
			*found = cache_find(object, index);
			return 0;
		}
	}
	cache_begin_read(page, object, index);

	int error = fill(page, contents_wanted);

	cache_end_read(page, error);
	if (error) {
		page_release(page);
		return error;
	}
	*found = page;
	return 0;
}

int cache_get(struct object *object, uint32_t index, struct page **found)
{
	*found = cache_find(object, index);
	return *found ? 0 : get_slowly(object, index, true, found);
}

int cache_read(struct object *object, uint32_t index, uint32_t count, struct page **found)
{
#ifdef SOLVED_CLUSTERING
	/* If that fails or declines, the page is read alone, and any error is then its own. */
	object->backing->read_ahead(object, index, count);
#else
	(void)count;
#endif
	return get_slowly(object, index, true, found);
}

int cache_get_for_overwrite(struct object *object, uint32_t index, struct page **found)
{
	return get_slowly(object, index, false, found);
}

static void discard(struct page *page)
{
	hold(page);
	cache_forget_changes(page, 0);
	take_out(page);
	page_release(page);
}

/* Returns the page, with no reference, once it is idle; or null if it is absent. */
static struct page *look_up_idle(struct object *object, uint32_t index)
{
	struct page *page;

	while ((page = look_up(object, index)) && page_is_busy(page))
		cache_wait_for_transfer();
	return page;
}

void cache_discard(struct object *object, uint32_t index)
{
	struct page *page = look_up_idle(object, index);

	if (page)
		discard(page);
}

/* Returns false if some had to stay for now. Sleeping for each would let the flusher start on the next. */
static bool discard_idle_pages(struct object *object, uint32_t first)
{
	bool all = true;

	/* Cutting the tail off a large file should not take a look at every page that stays. */
	if (first > 0 && object->end <= first + SHORT_TAIL) {
		for (; object->end > first; object->end--) {
			struct page *page = look_up(object, object->end - 1);

			if (page && page_is_busy(page))
				return false;
			if (page)
				discard(page);
		}
		return true;
	}

	list_for_each_safe (struct page, page, &object->pages, object_link) {
		if (page->index < first)
			continue;
		if (!page_is_busy(page))
			discard(page);
		else
			all = false;
	}
	if (all)
		object->end = MIN(object->end, first);
	return all;
}

void cache_truncate(struct object *object, off_t size)
{
	uint32_t last = size >> PAGE_SHIFT, kept = size & (PAGE_SIZE - 1);

	while (!discard_idle_pages(object, kept > 0 ? last + 1 : last))
		cache_wait_for_transfer();

	struct page *page = kept > 0 ? look_up_idle(object, last) : NULL;

	if (page) {
		memset((char *)page_data(page) + kept, 0, PAGE_SIZE - kept);
		cache_forget_changes(page, ((kept - 1) >> CACHE_SECTOR_SHIFT) + 1);
	}
}

void cache_invalidate(struct object *object)
{
	for (;;) {
		rmap_unmap_object(object, true); /* or its regions would go on showing the old pages */
		if (discard_idle_pages(object, 0))
			return;
		cache_wait_for_transfer();
	}
}

void cache_zero_tail(struct object *object, off_t size)
{
	uint32_t kept = size & (PAGE_SIZE - 1);
	const struct page *page = kept > 0 ? look_up(object, size >> PAGE_SHIFT) : NULL;

	if (page && !(page->transfer & PAGE_READING))
		memset((char *)page_data(page) + kept, 0, PAGE_SIZE - kept);
}
