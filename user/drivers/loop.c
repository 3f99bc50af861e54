/*
 * The event loop of a driver's process. It stands in for the kernel's interrupts and clock: it waits, and
 * then calls the handlers of the lines that interrupted and the timers that are due.
 */
#include "arch/x86/pic.h"
#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "user/drivers/process.h"

#define TICK_MS (MICROSECONDS_PER_TICK / 1000)

static struct interrupt_handler *handlers[IRQ_COUNT];
static struct list timers = LIST_INIT(timers); /* a driver has one or two; here a deadline is in ticks */

void hardware_attach(unsigned irq, struct interrupt_handler *handler)
{
	kernel_call(CALL_ATTACH, irq, 0, 0);
	handler->next = handlers[irq];
	handlers[irq] = handler;
}

static void call_handlers(uint32_t lines)
{
	for (; lines; lines &= lines - 1)
		for (struct interrupt_handler *each = handlers[__builtin_ctz(lines)]; each; each = each->next)
			each->handle(each);
}

void timer_start(struct timer *timer, uint32_t milliseconds)
{
	list_remove(&timer->link);
	timer->deadline = MAILBOX->ticks + 1 + (milliseconds + TICK_MS - 1) / TICK_MS;
	list_append(&timers, &timer->link);
}

void timer_cancel(struct timer *timer)
{
	list_detach(&timer->link);
}

static int32_t ticks_left(const struct timer *timer)
{
	return (uint32_t)timer->deadline - MAILBOX->ticks;
}

static struct timer *next_timer(void)
{
	struct timer *next = NULL;

	list_for_each (struct timer, timer, &timers, link)
		if (!next || ticks_left(timer) < ticks_left(next))
			next = timer;
	return next;
}

static void call_timers(void)
{
	for (struct timer *timer; (timer = next_timer()) && ticks_left(timer) <= 0;) {
		timer_cancel(timer);
		timer->expire(timer);
	}
}

/* The kernel's timers run from the next clock tick, so this is a tick less than the time that is left. */
static uint32_t milliseconds_to_wait(void)
{
	const struct timer *timer = next_timer();

	return timer ? (uint32_t)MAX(ticks_left(timer) - 1, 0) * TICK_MS : WAIT_FOR_EVER;
}

NORETURN void process_start(void)
{
	for (const struct kstat *entry = kstat_start; entry < kstat_start + kstat_count(); entry++)
		kernel_call(CALL_SHARE, (uintptr_t)entry->name, (uintptr_t)entry->value, 0);
	services_init();
	program_start();
	for (;;) {
		program_serve();
		call_handlers(kernel_call(CALL_WAIT, milliseconds_to_wait(), 0, 0));
		call_timers();
	}
}
