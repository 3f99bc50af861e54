/* A timer whose function runs in a soft interrupt, and so may use the rest of the network code. */
#pragma once

#include "kern/core/timer.h"

struct net_timer {
	struct timer timer;
	struct list due_link; /* empty unless it has expired and its function has yet to run */
	void (*expire)(struct net_timer *timer);
};

/* None of these sleeps. Starting a timer that is running moves its deadline. */
void net_timer_init(struct net_timer *timer, void (*expire)(struct net_timer *));
void net_timer_start(struct net_timer *timer, uint32_t milliseconds);
void net_timer_cancel(struct net_timer *timer);
bool net_timer_is_running(const struct net_timer *timer);
