/*
 * The protocols' timers. An ordinary timer expires in the clock interrupt, which may cut into network code.
 * So here it only puts its net_timer on a list, and a soft interrupt calls the functions of those on the
 * list.
 */
#include "kern/net/inet/timer.h"

#include "kern/core/interrupt.h"

static struct list due = LIST_INIT(due); /* guarded by masking interrupts */

static void run_due(struct soft_interrupt *soft)
{
	(void)soft;
	for (;;) {
		uint32_t saved = interrupts_save();
		struct net_timer *timer =
		        list_is_empty(&due) ? NULL : list_first(&due, struct net_timer, due_link);

		if (timer)
			list_detach(&timer->due_link);
		interrupts_restore(saved);
		if (!timer)
			return;
		timer->expire(timer);
	}
}

static void note_expiry(struct timer *timer)
{
	static struct soft_interrupt soft = { .run = run_due };

	list_append(&due, &container_of(timer, struct net_timer, timer)->due_link);
	soft_interrupt_raise(&soft);
}

void net_timer_init(struct net_timer *timer, void (*expire)(struct net_timer *))
{
	timer_init(&timer->timer, note_expiry);
	list_init(&timer->due_link);
	timer->expire = expire;
}

void net_timer_start(struct net_timer *timer, uint32_t milliseconds)
{
	uint32_t saved = interrupts_save();

	list_detach(&timer->due_link);
	timer_start(&timer->timer, milliseconds);
	interrupts_restore(saved);
}

void net_timer_cancel(struct net_timer *timer)
{
	uint32_t saved = interrupts_save();

	list_detach(&timer->due_link);
	timer_cancel(&timer->timer);
	interrupts_restore(saved);
}

bool net_timer_is_running(const struct net_timer *timer)
{
	/* In this order, an expiry between the two tests is still seen. */
	return timer_is_pending(&timer->timer) || !list_is_empty(&timer->due_link);
}
