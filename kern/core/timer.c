/*
 * A hashed timing wheel. A timer waits in the slot that its deadline falls in, modulo one revolution of about
 * two seconds. Starting one takes constant time, and a tick looks only at the slots that time has just
 * passed, however many processes are asleep. A timer that is due in a later revolution stays where it is.
 */
#include "kern/core/timer.h"

#include "arch/x86/cpu.h"
#include "kern/core/clock.h"

#define SLOT_SHIFT 13 /* a slot is 8192 microseconds */
#define SLOT_COUNT 256
#define REVOLUTION (SLOT_COUNT << SLOT_SHIFT)

static struct list wheel[SLOT_COUNT];
static uint64_t last_run; /* the time of the last tick */

static struct list *slot_at(uint64_t time)
{
	return &wheel[(time >> SLOT_SHIFT) % SLOT_COUNT];
}

void timers_init(void)
{
	for (unsigned i = 0; i < SLOT_COUNT; i++)
		list_init(&wheel[i]);
}

void timer_start_at(struct timer *timer, uint64_t deadline)
{
	uint32_t saved = interrupts_save();

	list_remove(&timer->link);
	timer->deadline = deadline;
	list_append(slot_at(MAX(deadline, last_run)), &timer->link);
	interrupts_restore(saved);
}

void timer_start(struct timer *timer, uint32_t milliseconds)
{
	uint32_t saved = interrupts_save();

	/* Counting from the next tick is never early, and saves reading the clock. */
	timer_start_at(timer, last_run + MICROSECONDS_PER_TICK + (uint64_t)milliseconds * 1000);
	interrupts_restore(saved);
}

void timer_cancel(struct timer *timer)
{
	uint32_t saved = interrupts_save();

	list_detach(&timer->link);
	interrupts_restore(saved);
}

void timers_run(uint64_t now)
{
	struct list due = LIST_INIT(due);

	/* However far the clock has jumped, one revolution of the wheel passes every timer. */
	if (now - last_run > REVOLUTION)
		last_run = now - REVOLUTION;
	/* Gather the timers first, since a timer's function may start or cancel any other, in any slot. */
	for (uint64_t time = ROUND_DOWN(last_run, 1 << SLOT_SHIFT); time <= now; time += 1 << SLOT_SHIFT) {
		list_for_each_safe (struct timer, timer, slot_at(time), link) {
			if (timer->deadline <= now) {
				list_remove(&timer->link);
				list_append(&due, &timer->link);
			}
		}
	}
	last_run = now;

	while (!list_is_empty(&due)) {
		struct timer *timer = list_first(&due, struct timer, link);

		list_detach(&timer->link);
		timer->expire(timer);
	}
}
