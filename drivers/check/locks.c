/*
 * Misuse of sleeping and of sleep locks.
 *
 * A task that waits for a lock waits for its holder, who may be waiting too. If that chain leads back to the
 * task, none of them will ever run again. The task that would close the circle reports it.
 */
#include "drivers/check/internal.h"
#include "kern/core/scheduler.h"
#include "kern/core/wait.h"
#include "kern/lib/string.h"

#define MOST_HELD 128 /* locks beyond these are not known by their takers */
#define CALLERS_SEARCHED 8

static struct held_lock {
	const void *lock;
	const struct task *task;
	uintptr_t taken_by;
} held[MOST_HELD];
static unsigned held_count;

struct lock_waiter {
	struct list link;
	const struct task *task;
	const struct sleep_lock *lock;
	uintptr_t wanted_by;
};

static struct list waiters = LIST_INIT(waiters);

static struct held_lock *find_held(const void *lock)
{
	for (unsigned i = held_count; i-- > 0;)
		if (held[i].lock == lock)
			return &held[i];
	return NULL;
}

static const char *taker_of(const struct sleep_lock *lock)
{
	const struct held_lock *entry = find_held(lock);

	return check_name(entry ? entry->taken_by : 0);
}

void check_lock_taken(const void *lock)
{
	if (in_interrupt)
		panic("sleeping in an interrupt: %s takes a sleep lock", check_name(CALLER));
	if (held_count < MOST_HELD)
		held[held_count++] = (struct held_lock){ lock, current, CALLER };
}

void check_lock_released(const void *lock)
{
	struct held_lock *entry = find_held(lock);

	if (entry)
		*entry = held[--held_count];
}

void check_no_locks(const char *occasion)
{
	for (unsigned i = 0; i < held_count; i++)
		if (held[i].task == current)
			panic("leaked lock: %s took a lock that is still held %s",
			      check_name(held[i].taken_by), occasion);
}

/* What the holder of this lock is waiting for, or null. */
static const struct lock_waiter *wait_of_holder(const struct sleep_lock *lock)
{
	list_for_each (struct lock_waiter, waiter, &waiters, link)
		if (waiter->task == lock->holder)
			return waiter;
	return NULL;
}

static NORETURN void report_deadlock(const struct lock_waiter *self)
{
	const struct lock_waiter *other = self;

	while ((other = wait_of_holder(other->lock)) != self)
		log_printf("check: in %s, %s waits for a lock that %s took\n", other->task->name,
		           check_name(other->wanted_by), taker_of(other->lock));
	other = wait_of_holder(self->lock);
	panic("deadlock: %s wants a lock that %s took in %s", check_name(self->wanted_by),
	      taker_of(self->lock), other == self ? "the same task" : "a task that waits for this one");
}

WRAPPER(void, sleep_lock_wait, struct sleep_lock *lock)
{
	struct lock_waiter self = { .task = current, .lock = lock, .wanted_by = CALLER };

	list_append(&waiters, &self.link);
	while (lock->holder) {
		for (const struct lock_waiter *other = &self; (other = wait_of_holder(other->lock));)
			if (other == &self)
				report_deadlock(&self);
		wait_on(&lock->queue);
	}
	list_remove(&self.link);
}

static bool only_waits(const char *function)
{
	static const char *const prefixes[] = { "wait_", "sleep_", "block_on" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return check_is_own(function);
}

WRAPPER(void, scheduler_block, enum task_state state)
{
	if (in_interrupt) {
		uintptr_t callers[CALLERS_SEARCHED];
		unsigned i = 0;

		check_callers(callers, CALLERS_SEARCHED);
		while (i < CALLERS_SEARCHED - 1 && only_waits(check_name(callers[i])))
			i++;
		panic("sleeping in an interrupt: %s waits", check_name(callers[i]));
	}
	if (state == TASK_DEAD)
		check_no_locks("when its process exits");
	REAL(scheduler_block)(state);
}
