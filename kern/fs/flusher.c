/*
 * The flusher, which is Unix's update daemon. The cache is write-back, and dirty data is written on three
 * occasions:
 *
 *  - every few seconds the flusher task syncs everything, which bounds what a power cut can lose;
 *  - once half the permitted pages are dirty, it writes the oldest, while the program that made them runs on;
 *  - a program that still reaches the limit has to write pages itself, and so slows to the disk's pace.
 *
 * Nobody ever waits for the flusher task, so it cannot be part of a deadlock.
 */
#include "kern/core/kstat.h"
#include "kern/fs/vnode.h"
#include "kern/vm/stack.h"

#define ALWAYS_PERMITTED 16 /* dirty pages, however short memory is */

static struct wait_queue work = WAIT_QUEUE_INIT(work);

static void wake_flusher(void)
{
	wake_all(&work);
}

KNOB_WITH_HOOK(interval, "flusher.interval", 5, 1, 3600, "seconds between syncs", wake_flusher);
KNOB(dirty_limit, "flusher.dirty_limit", 1024, ALWAYS_PERMITTED, 65536, "most dirty pages, if memory allows");
COUNTER(syncs, "flusher.syncs", "periodic syncs");
COUNTER(early_writes, "flusher.early_writes", "pages written between syncs because many were dirty");
COUNTER(throttled_writes, "flusher.throttled_writes", "pages that writers had to write themselves");

/* Half as many as are free or clean, so dirty pages take at most a third of what the cache could use. */
static uint32_t permitted_pages(void)
{
	uint32_t share = (pages_free + cache_reclaimable) / 2;

	return MAX(MIN(share, dirty_limit), ALWAYS_PERMITTED);
}

void flusher_throttle(void)
{
	if (cache_dirty <= permitted_pages() / 2)
		return;
	wake_flusher();

	uint32_t written = cache_write_down_to(permitted_pages());

	throttled_writes += written; /* a statement of its own: others add to the counter while we sleep */
}

static void run_flusher(void)
{
	uint64_t last_sync = clock_now();

	for (;;) {
		uint64_t next_sync = last_sync + (uint64_t)interval * MICROSECONDS_PER_SECOND;

		if (clock_now() < next_sync)
			wait_until(&work, next_sync);
		if (clock_now() >= next_sync) {
			syncs++;
			mounts_sync(NULL);
			last_sync = clock_now();
		}
		early_writes += cache_write_down_to(permitted_pages() / 4);
	}
}

void flusher_start(void)
{
	kernel_task_start("flusher", run_flusher)->may_use_reserve = true;
}
