/*
 * A DMA engine fetches a descriptor for each separate stretch of memory, so pages that go to or from the disk
 * together should lie together. No stretch may cross a multiple of 64 KB, so a run starts at a multiple of
 * its own size.
 *
 * Nothing depends on getting a run, so nothing is reserved or moved for one. A rotor goes round memory, looks
 * at a few places each time, and settles for any page if none of them is free.
 */
#include "kern/vm/runs.h"

#include "kern/core/kstat.h"
#include "kern/vm/cache.h"

#define PLACES_TRIED 32
#define PLENTY 128 /* available pages: with fewer, the reserves and the cache matter more than runs */

KNOB(enabled, "memory.runs", 1, 0, 1, "give a disk transfer pages that are adjacent in memory");
COUNTER(found, "memory.runs_found", "runs of free pages found");
COUNTER(missed, "memory.runs_missed", "runs of free pages looked for in vain");

static uint32_t rotor; /* a physical page number */

static bool worth_trying(void)
{
	return enabled && pages_available() >= PLENTY;
}

static bool are_free(uint32_t first, uint32_t count)
{
	if (first + count > page_count)
		return false;
	while (count > 0 && page_is_free(&page_array[first + count - 1]))
		count--;
	return count == 0;
}

static struct page *search(uint32_t size)
{
	for (unsigned tries = 0; tries < PLACES_TRIED; tries++) {
		uint32_t first = rotor < page_count ? ROUND_UP(rotor, size) : 0;

		rotor = first + size;
		if (are_free(first, size))
			return &page_array[first];
	}
	return NULL;
}

/* Evicts the cached pages of a run, unless some page of it is in use. */
static bool clear(uint32_t first, uint32_t count)
{
	struct page *start = &page_array[first], *end = start + count;

	if (first + count > page_count)
		return false;
	for (struct page *page = start; page < end; page++) {
		if (page->references > 0)
			return false;
	}
	for (struct page *page = start; page < end; page++) {
		if (page->object)
			page_unused(cache_evict(page));
	}
	return true;
}

/*
 * The cache has filled memory. The stalest page goes, and its neighbours with it: most came in with it and
 * are as stale. To spare the others would leave memory scattered for good, once it was scattered.
 */
static struct page *evict(uint32_t size)
{
	struct page *page;

	while (pages_free < 2 * LONGEST_RUN && (page = cache_reclaim())) {
		uint32_t first = ROUND_DOWN((uint32_t)(page - page_array), size);

		page_unused(page);
		if (clear(first, size))
			return &page_array[first];
	}
	return NULL;
}

struct page *run_first_page(uint32_t count)
{
	uint32_t size = 2;

	if (count < 2 || !worth_trying())
		return page_alloc();
	while (size < MIN(count, LONGEST_RUN))
		size *= 2;

	struct page *page = evict(size);

	if (!page && !(page = search(size))) {
		missed++;
		return page_alloc();
	}
	found++;
	return page_claim(page);
}

struct page *run_next_page(struct page *previous)
{
	struct page *page = previous + 1;

	return page < page_array + page_count && page_is_free(page) && worth_trying() ? page_claim(page)
	                                                                              : page_alloc();
}

void runs_restart(void)
{
	rotor = page_count / 2;
}
