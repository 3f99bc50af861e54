/*
 * wait4: how a parent learns that a child has exited, stopped or continued, and how a zombie is freed
 * (reaped). A child with something to report goes on its parent's list of changed children, so the parent
 * need not search the others.
 */
#include "kern/proc/process.h"

#include "kern/lib/string.h"

static bool is_stopped(int status)
{
	return (status & 0xff) == STATUS_STOPPED(0);
}

static bool is_final(int status)
{
	return !is_stopped(status) && status != STATUS_CONTINUED;
}

static struct signal_cause describe(const struct process *process, int status)
{
	struct signal_cause cause = { CLD_EXITED, status >> 8, process->pid, process->cred.real_uid };

	if (status == STATUS_CONTINUED) {
		cause.code = CLD_CONTINUED;
		cause.status = SIGCONT;
	} else if (is_stopped(status)) {
		cause.code = CLD_STOPPED;
	} else if (status & 0xff) {
		cause.code = CLD_KILLED;
		cause.status = status;
	}
	return cause;
}

void wait_report(struct process *process, int status)
{
	struct process *parent = process->parent;
	const struct kernel_sigaction *action = &parent->actions->of[SIGCHLD];

	process->status = status;
	list_remove(&process->changed_link);
	list_append(&parent->changed_children, &process->changed_link);
	wake_all(&parent->child_changed);

	if (action->handler != SIG_IGN && (is_final(status) || !(action->flags & SA_NOCLDSTOP))) {
		struct signal_cause cause = describe(process, status);

		signal_send(parent, SIGCHLD, &cause);
	}

	/* Ignoring SIGCHLD is how a parent says that it will never wait. Then init does the reaping. */
	if (is_final(status) && parent->pid != INIT_PID &&
	    (action->handler == SIG_IGN || (action->flags & SA_NOCLDWAIT)))
		reparent_to_init(process);
}

void reparent_to_init(struct process *process)
{
	process->parent = process_find(INIT_PID);
	list_remove(&process->sibling_link);
	list_append(&process->parent->children, &process->sibling_link);
	if (!list_is_empty(&process->changed_link))
		wait_report(process, process->status);
}

/* As for kill, a pid of -1 means any child, 0 the caller's group, and any other below 0 the group -pid. */
static bool is_wanted(const struct process *child, pid_t pid)
{
	if (pid == 0)
		return child->group == current->process->group;
	return pid == -1 || child->group->id + pid == 0;
}

static bool is_reportable(const struct process *child, int options)
{
	return is_final(child->status) || (options & (is_stopped(child->status) ? WUNTRACED : WCONTINUED));
}

/* Finds a wanted child with a status to report; or leaves *found null. Fails with -ECHILD if no child is
 * wanted at all. */
static int find_changed(struct process *parent, pid_t pid, int options, struct process **found)
{
	*found = NULL;
	if (pid > 0) {
		struct process *child = process_find(pid);

		if (!child || child->parent != parent)
			return -ECHILD;
		if (!list_is_empty(&child->changed_link) && is_reportable(child, options))
			*found = child;
		return 0;
	}

	list_for_each (struct process, child, &parent->changed_children, changed_link) {
		if (is_wanted(child, pid) && is_reportable(child, options)) {
			*found = child;
			return 0;
		}
	}
	list_for_each (struct process, child, &parent->children, sibling_link)
		if (is_wanted(child, pid))
			return 0;
	return -ECHILD;
}

int wait_for_child(pid_t pid, int options, int *status, struct rusage *usage)
{
	struct process *parent = current->process, *child;

	for (;;) {
		int error = find_changed(parent, pid, options, &child);

		if (child)
			break;
		if (error || (options & WNOHANG))
			return error;
		error = wait_interruptibly(&parent->child_changed);
		if (error)
			return error;
	}

	pid = child->pid;
	*status = child->status;
	list_detach(&child->changed_link);
#ifdef SOLVED_RUSAGE
	rusage_collect(parent, child, usage);
#else
	if (usage)
		memset(usage, 0, sizeof *usage);
#endif
	if (is_final(child->status)) {
		list_remove(&child->sibling_link);
		group_leave(child);
		process_free(child);
	}
	return pid;
}
