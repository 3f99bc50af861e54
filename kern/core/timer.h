/* Calling a function later. It runs in the clock interrupt, at the first tick after its deadline. */
#pragma once

#include "kern/lib/list.h"

struct timer {
	struct list link;  /* empty unless the timer is pending */
	uint64_t deadline; /* as clock_now() */
	void (*expire)(struct timer *timer);
};

/* All of these are safe in an interrupt. */
static inline void timer_init(struct timer *timer, void (*expire)(struct timer *))
{
	list_init(&timer->link);
	timer->expire = expire;
}

static inline bool timer_is_pending(const struct timer *timer)
{
	return !list_is_empty(&timer->link);
}

/* Starting a pending timer moves its deadline. */
void timer_start_at(struct timer *timer, uint64_t deadline);
void timer_start(struct timer *timer, uint32_t milliseconds);
void timer_cancel(struct timer *timer);

/* For the clock. */
void timers_init(void);
void timers_run(uint64_t now);
