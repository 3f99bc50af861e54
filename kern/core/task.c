/* What any layer may ask about a task, or do to it. */
#include "kern/core/task.h"

#include "kern/core/scheduler.h"

struct task *current;

bool cred_has_group(const struct cred *cred, gid_t gid)
{
	if (cred->gid == gid)
		return true;
	for (unsigned i = 0; cred->groups && i < cred->groups->count; i++)
		if (cred->groups->ids[i] == gid)
			return true;
	return false;
}

void task_post_signal(struct task *task, int signal)
{
	sigset_t bit = SIGNAL_BIT(signal);
	uint32_t saved = interrupts_save();

	if (task->blocked_signals & bit) {
		task->pending_signals |= bit; /* even if ignored: that may change before it is unblocked */
	} else if (!(task->ignored_signals & bit)) {
		task->pending_signals |= bit;
		task->signalled = true;
		if (task == current)
			attention_needed = true;
		else if (task->state == TASK_SLEEPING)
			scheduler_wake(task);
	}
	interrupts_restore(saved);
}

void task_block_signals(sigset_t mask)
{
	current->blocked_signals = mask;
	if (task_has_signal(current))
		current->signalled = attention_needed = true;
}
