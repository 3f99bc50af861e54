/*
 * There is no swap, and a page fault cannot return ENOMEM, so some process has to go. The one that asks for
 * the last page is seldom the one that took the rest; we kill the largest. But a user can hold memory
 * that counts towards no process, in pipes for one, so only root's own need costs root a process.
 */
#include "kern/proc/shortage.h"

#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/scheduler.h"
#include "kern/proc/process.h"
#include "kern/vm/cache.h"
#include "kern/vm/space.h"

/*
 * How long a victim has to die. It may be stuck behind a lock that the process which needs memory is holding.
 */
#define GRACE_TICKS TICKS_PER_SECOND

COUNTER(memory_kills, "process.memory_kills", "processes killed because memory ran out");

static bool is_doomed(const struct process *process)
{
	return process->task.pending_signals & SIGNAL_BIT(SIGKILL);
}

/* Returns null if some process is already on its way out, and should be waited for. */
static struct process *choose_victim(bool patient)
{
	struct process *largest = current_process();

	list_for_each (struct process, process, &processes, link) {
		const struct address_space *space = process->task.space;

		if (!space || process->pid == INIT_PID || process_is_driver(process))
			continue;
		if (is_doomed(process) && patient)
			return NULL;
		if (cred_is_root(&process->task.cred) && !cred_is_root(&current->cred))
			continue;
		if (!is_doomed(process) &&
		    (largest->pid == INIT_PID || space->resident > largest->task.space->resident))
			largest = process;
	}
	return largest;
}

bool shortage_relieve(void)
{
	static uint32_t killed_at;

	if (is_doomed(current_process()))
		return false;
	if (cache_wait_for_cleaning())
		return true;

	struct process *victim = choose_victim(clock_ticks - killed_at < GRACE_TICKS);
	if (victim) {
		log_printf("out of memory: killing %s (pid %d), which has %u KB\n", victim->name, victim->pid,
		           victim->task.space->resident * (PAGE_SIZE / KB));
		memory_kills++;
		killed_at = clock_ticks;
		signal_force(victim, SIGKILL, NULL);
	}
	if (wait_until(NULL, clock_now() + MICROSECONDS_PER_TICK) == -ERESTART)
		scheduler_yield();
	return !is_doomed(current_process());
}
