/*
 * Waiting for something to happen. As with a condition variable, a wakeup only means that it may have
 * happened, so a sleeper always tests in a loop:
 *
 *	while (!ready)
 *		wait_on(&queue);
 *
 * If an interrupt handler can make the condition true, mask interrupts around the whole loop, or a wakeup
 * that comes between the test and the sleep is lost. Other tasks run with interrupts enabled meanwhile.
 */
#pragma once

#include "kern/core/task.h"
#include "kern/observe/observe.h"

#define NO_DEADLINE UINT64_MAX

struct wait_queue {
	struct list waiters;
};

#define WAIT_QUEUE_INIT(queue)             \
	{                                  \
		LIST_INIT((queue).waiters) \
	}

static inline void wait_queue_init(struct wait_queue *queue)
{
	list_init(&queue->waiters);
}

/* Ignores signals, so it is only for waits that are sure to end, such as for the disk. */
void wait_on(struct wait_queue *queue);

/* Returns 0, or -ERESTART without sleeping if a signal is pending. */
int wait_interruptibly(struct wait_queue *queue);

/* The same, or -ETIMEDOUT once clock_now() has reached `deadline`. `queue` may be null. */
int wait_until(struct wait_queue *queue, uint64_t deadline);

/* Sleeps for at least this long, and until a tick, whatever signals come. */
void sleep_ms(uint32_t milliseconds);

/* The slow half of wake_all(). */
void wake_waiters(struct wait_queue *queue);

/* Safe in an interrupt. */
static inline void wake_all(struct wait_queue *queue)
{
	if (!list_is_empty(&queue->waiters))
		wake_waiters(queue);
}

/* A task's place on one queue. poll takes several, to wait on all those queues at once. */
struct waiter {
	struct list link; /* empty once it has been woken */
	struct task *task;
};

/* Interrupts must be masked. To leave, remove the link; that is harmless if waking has done it already. */
static inline void waiter_join(struct waiter *waiter, struct wait_queue *queue)
{
	waiter->task = current;
	list_append(&queue->waiters, &waiter->link);
}

/* A mutex: a lock that may be held while sleeping, and whose waiters sleep. Not for interrupt handlers. */
struct sleep_lock {
	struct task *holder;
	struct wait_queue queue;
};

static inline void sleep_lock_init(struct sleep_lock *lock)
{
	lock->holder = NULL;
	wait_queue_init(&lock->queue);
}

/* The slow half of acquiring: sleeps until the lock has no holder. */
void sleep_lock_wait(struct sleep_lock *lock);

static ALWAYS_INLINE void sleep_lock_acquire(struct sleep_lock *lock)
{
	if (lock->holder)
		sleep_lock_wait(lock);
	lock->holder = current;
	check_lock_taken(lock);
}

static inline void sleep_lock_release(struct sleep_lock *lock)
{
	check_lock_released(lock);
	lock->holder = NULL;
	wake_all(&lock->queue);
}
