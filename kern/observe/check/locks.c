/*
 * Misuse of sleeping and of sleep locks.
 *
 * A task that waits for a lock waits for its holder, who may be waiting too. A cycle in this wait-for graph
 * is a deadlock, and the task that would close it reports it.
 */
#include "kern/core/wait.h"
#include "kern/observe/check/internal.h"

#define MOST_CLAIMS 128 /* locks beyond these are not known by their takers */
#define CALLERS_SEARCHED 8

/* A task holds a lock, or is waiting for it. */
static struct claim {
	const struct sleep_lock *lock;
	const struct task *task;
	bool waiting;
	uintptr_t made_by;
} claims[MOST_CLAIMS];
static unsigned claim_count;

static void add_claim(const struct sleep_lock *lock, bool waiting, uintptr_t caller)
{
	if (claim_count < MOST_CLAIMS)
		claims[claim_count++] = (struct claim){ lock, current, waiting, caller };
}

static void remove_claim(struct claim *claim)
{
	if (claim)
		*claim = claims[--claim_count];
}

static struct claim *holder_of(const struct sleep_lock *lock)
{
	for (struct claim *claim = claims; claim < claims + claim_count; claim++)
		if (claim->lock == lock && !claim->waiting)
			return claim;
	return NULL;
}

/* What the task is waiting for, or null. */
static struct claim *wait_of(const struct task *task)
{
	for (struct claim *claim = claims; claim < claims + claim_count; claim++)
		if (claim->task == task && claim->waiting)
			return claim;
	return NULL;
}

static const char *taker_of(const struct sleep_lock *lock)
{
	const struct claim *claim = holder_of(lock);

	return check_name(claim ? claim->made_by : 0);
}

static NORETURN void report_deadlock(const struct claim *self)
{
	const struct claim *other = self;

	while ((other = wait_of(other->lock->holder)) != self)
		log_printf("check: in %s, %s waits for a lock that %s took\n", other->task->name,
		           check_name(other->made_by), taker_of(other->lock));
	panic("deadlock: %s wants a lock that %s took in %s", check_name(self->made_by), taker_of(self->lock),
	      self->lock->holder == current ? "the same task" : "a task that waits for this one");
}

/* A task that has just been given a lock is not waiting, so only a new waiter can close a cycle. */
void check_lock_wanted(const struct sleep_lock *lock)
{
	add_claim(lock, true, CALLER_OF_CALLER);

	const struct claim *self = wait_of(current);
	for (const struct claim *other = self; other && (other = wait_of(other->lock->holder));)
		if (other == self)
			report_deadlock(self);
}

void check_lock_taken(const struct sleep_lock *lock)
{
	if (in_interrupt)
		panic("sleeping in an interrupt: %s takes a sleep lock", check_name(CALLER));
	remove_claim(wait_of(current));
	add_claim(lock, false, CALLER);
}

void check_lock_released(const struct sleep_lock *lock)
{
	remove_claim(holder_of(lock));
}

void check_no_locks(const char *occasion)
{
	for (const struct claim *claim = claims; claim < claims + claim_count; claim++)
		if (claim->task == current)
			panic("leaked lock: %s took a lock that is still held %s", check_name(claim->made_by),
			      occasion);
}

void check_sleep(bool for_ever)
{
	if (in_interrupt) {
		uintptr_t callers[CALLERS_SEARCHED];
		unsigned i = 0;

		check_callers(callers, CALLERS_SEARCHED);
		while (i < CALLERS_SEARCHED - 1 && check_is_bystander(check_name(callers[i])))
			i++;
		panic("sleeping in an interrupt: %s waits", check_name(callers[i]));
	}
	if (for_ever)
		check_no_locks("when its process exits");
}
