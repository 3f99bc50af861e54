/*
 * Memory pressure. Data in a pipe or socket cannot be dropped to free memory, as a cached file can: only its
 * reader frees it. Two rules keep that from causing a deadlock. Each stream owns one page from the start, so
 * a writer can always go on once its reader has caught up. And buffers stop growing at a low watermark, which
 * leaves the readers the memory that they need to run.
 *
 * A task that is refused memory sleeps, and tries again when the amount available has changed. A timer
 * watches for that, so freeing a page costs nothing extra.
 */
#include "kern/vm/pressure.h"

#include "kern/core/kstat.h"
#include "kern/vm/page.h"

#define LOW_SHARE 16  /* memory is low when no more than this fraction is left, besides the reserves */
#define MUCH_SHARE 32 /* streams hold much when they hold this fraction */
#define LAST_PAGES 8  /* enough for the largest packet */

GAUGE(stream_pages, "memory.stream_pages", "pages in the buffers of pipes and of the network");
COUNTER(waits, "memory.waits", "times that a task began to wait for memory");

void *stream_page_alloc(void)
{
	const struct page *page = page_alloc_for_user();

	stream_pages += page != NULL;
	return page ? page_data(page) : NULL;
}

void stream_page_free(void *data)
{
	stream_pages--;
	page_release(page_containing(data));
}

bool streams_hold_much(void)
{
	return stream_pages >= pages_total / MUCH_SHARE;
}

bool memory_is_low(void)
{
	return pages_available() <= USER_RESERVE + ROOT_RESERVE + pages_total / LOW_SHARE;
}

bool memory_is_exhausted(void)
{
	return pages_available() <= pages_kept_from_user() + LAST_PAGES;
}

static void look_again(struct timer *timer)
{
	struct memory_watch *watch = container_of(timer, struct memory_watch, timer);

	if (pages_available() != watch->available)
		wake_all(watch->queue);
	else
		timer_start(timer, 0);
}

void memory_watch_init(struct memory_watch *watch, struct wait_queue *queue)
{
	timer_init(&watch->timer, look_again);
	watch->queue = queue;
}

void memory_watch_start(struct memory_watch *watch)
{
	waits++;
	watch->available = pages_available();
	timer_start(&watch->timer, 0);
}

void memory_pause(void)
{
	waits++;
	sleep_ms(0);
}
