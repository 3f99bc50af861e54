/*
 * Lab 3: vfork. A child that is only going to exec has no use for a copy of its parent's memory, so it
 * borrows the original, page tables and all. The two share a stack, so the parent must not run a single
 * instruction in user mode until the loan ends.
 */
#include "kern/proc/vfork.h"

#ifdef SOLVED_VFORK
#include "kern/core/kstat.h"
#include "kern/vm/space.h"

COUNTER(vforks, "process.vforks", "processes created that borrowed their parent's memory");

/* On the parent's kernel stack. */
struct loan {
	bool repaid;
	struct wait_queue lender;
};

static void wait_for_repayment(struct process *child)
{
	struct loan loan = { .lender = WAIT_QUEUE_INIT(loan.lender) };
	sigset_t mask = current->blocked_signals;

	// cppcheck-suppress autoVariables ; one side or the other clears it before this returns
	child->loan = &loan;

	/* A handler would run on the borrowed stack, so only signals that kill may end the wait. */
	current->blocked_signals |= current->process->actions->caught | SIGNALS_THAT_STOP;
	while (!loan.repaid) {
		if (wait_interruptibly(&loan.lender) < 0) {
			/*
			 * Only a fatal signal gets through, so the parent is about to exit. Its memory stays
			 * for as long as the child uses it.
			 */
			child->loan = NULL;
			return;
		}
	}
	signal_set_mask(mask);
}

int process_vfork(void)
{
	struct process *child;

	current->space->borrowers++;
	int error = process_spawn(current->space, &child);
	if (error)
		return error;

	pid_t pid = child->pid;
	vforks++;
	wait_for_repayment(child);
	return pid;
}

void vfork_repay(struct process *process)
{
	if (process->loan) {
		process->loan->repaid = true;
		wake_all(&process->loan->lender);
		process->loan = NULL;
	}
}
#else
int process_vfork(void)
{
	return process_fork();
}
#endif
