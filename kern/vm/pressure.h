/* Memory pressure: how much the buffers of pipes and sockets may take, and how to wait for memory. */
#pragma once

#include "kern/core/timer.h"
#include "kern/core/wait.h"

/* Pages for the data in pipes and sockets. Allocation returns null if memory is short. */
void *stream_page_alloc(void);
void stream_page_free(void *data);

/* Whether those pages are so many that a good deal of memory would come back if they were read. */
bool streams_hold_much(void);

/* Whether buffers should stop growing, to leave the rest of memory to programs. */
bool memory_is_low(void);

/* Whether the current task is about to be refused pages, even those that it needs. */
bool memory_is_exhausted(void);

/* Wakes a queue when an allocation that failed is worth trying again. Cancel its timer before freeing it. */
struct memory_watch {
	struct timer timer;
	struct wait_queue *queue;
	uint32_t available; /* pages, when it was started */
};

void memory_watch_init(struct memory_watch *watch, struct wait_queue *queue);
void memory_watch_start(struct memory_watch *watch); /* it wakes the queue once */

/* Sleeps for a tick, whatever signals come, so that others can free memory. */
void memory_pause(void);
