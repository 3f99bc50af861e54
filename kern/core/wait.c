/*
 * Wait queues: sleep and wakeup. A sleeping task puts a struct waiter, which lives on its own stack, on the
 * queue. Waking takes the waiter off, so the woken task never touches the queue again, and whoever woke it
 * may free the queue at once.
 */
#include "kern/core/wait.h"

#include "kern/core/clock.h"
#include "kern/core/log.h"
#include "kern/core/timer.h"

struct timeout {
	struct timer timer;
	struct task *task;
};

void wake_waiters(struct wait_queue *queue)
{
	uint32_t saved = interrupts_save();

	while (!list_is_empty(&queue->waiters)) {
		struct waiter *waiter = list_first(&queue->waiters, struct waiter, link);

		list_detach(&waiter->link);
		scheduler_wake(waiter->task);
	}
	interrupts_restore(saved);
}

/* Sleeps on the queue, until it is woken or something else wakes the task. Interrupts must be masked. */
static inline void block_on(struct wait_queue *queue, enum task_state state)
{
	struct waiter waiter;

	waiter_join(&waiter, queue);
	scheduler_block(state);
	list_remove(&waiter.link);
}

void wait_on(struct wait_queue *queue)
{
	uint32_t saved = interrupts_save();

	block_on(queue, TASK_BLOCKED);
	interrupts_restore(saved);
}

int wait_interruptibly(struct wait_queue *queue)
{
	uint32_t saved = interrupts_save();
	int error = task_has_signal(current) ? -ERESTART : 0;

	if (!error)
		block_on(queue, TASK_SLEEPING);
	interrupts_restore(saved);
	return error;
}

static void wake_sleeper(struct timer *timer)
{
	scheduler_wake(container_of(timer, struct timeout, timer)->task);
}

int wait_until(struct wait_queue *queue, uint64_t deadline)
{
	struct wait_queue nobody = WAIT_QUEUE_INIT(nobody);
	struct timeout timeout = { .task = current };

	if (!queue)
		queue = &nobody;
	if (deadline == NO_DEADLINE)
		return wait_interruptibly(queue);
	if (clock_now() >= deadline)
		return -ETIMEDOUT;

	uint32_t saved = interrupts_save();
	timer_init(&timeout.timer, wake_sleeper);
	timer_start_at(&timeout.timer, deadline);
	int error = wait_interruptibly(queue);
	timer_cancel(&timeout.timer);
	interrupts_restore(saved);
	return error;
}

void sleep_ms(uint32_t milliseconds)
{
	struct timeout timeout = { .task = current };
	uint32_t saved = interrupts_save();

	timer_init(&timeout.timer, wake_sleeper);
	timer_start(&timeout.timer, milliseconds);
	while (timer_is_pending(&timeout.timer))
		scheduler_block(TASK_BLOCKED);
	interrupts_restore(saved);
}

void sleep_lock_wait(struct sleep_lock *lock)
{
	check_lock_wanted(lock);
	if (lock->holder == current)
		panic("deadlock: this task already holds the lock that it wants");
	while (lock->holder)
		wait_on(&lock->queue);
}
