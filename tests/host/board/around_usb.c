/* The kernel as the USB driver sees it. Its task runs inside run_task(), until it has nothing to do. */
#include "drivers/hardware.h"
#include "kern/core/clock.h"
#include "kern/core/task.h"
#include "kern/core/wait.h"
#include "kern/vm/stack.h"

#define STEP_US 1000

extern bool woken;
uint64_t (*on_clock)(void);

static void (*task_function)(void);
static void *idle[5];

uint64_t clock_now(void)
{
	return on_clock();
}

void sleep_ms(uint32_t milliseconds)
{
	hardware_delay(1000 * milliseconds);
}

int wait_until(struct wait_queue *queue, uint64_t deadline)
{
	struct list waiter;

	list_append(&queue->waiters, &waiter);
	for (woken = false; !woken && clock_now() < deadline;)
		hardware_delay(STEP_US);
	list_remove(&waiter);
	return woken ? 0 : -ETIMEDOUT;
}

void wait_on(struct wait_queue *queue)
{
	(void)queue;
	__builtin_longjmp(idle, 1);
}

void run_task(void)
{
	if (!__builtin_setjmp(idle))
		task_function();
}

struct task *kernel_task_start(const char *name, void (*function)(void))
{
	(void)name;
	task_function = function;
	return NULL;
}

void scheduler_preemption_point(void)
{
}
