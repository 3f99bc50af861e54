/*
 * fork. The child gets a copy of all that its parent has, including the trap frame in which the parent's
 * registers were saved. So when it first runs, it too returns from the system call, but with a result of 0.
 */
#include "kern/compat/compat.h"
#include "kern/core/kstat.h"
#include "kern/fs/descriptor.h"
#include "kern/lib/string.h"
#include "kern/proc/process.h"
#include "kern/vm/space.h"

KNOB(copy_on_write, "fork.copy_on_write", 1, 0, 1,
     "fork shares pages until they are written; with 0 it copies them all");
COUNTER(forks, "process.forks", "processes created");

static void inherit_registers(struct context *child, struct context *parent)
{
	*context_user_frame(child) = *context_user_frame(parent);
	context_user_frame(child)->eax = 0;
	if (parent->fpu.used) {
		fpu_save(&parent->fpu);
		child->fpu = parent->fpu;
	}
	compat_fork(child, parent);
	context_prepare(child, NULL);
}

int process_spawn(struct address_space *space, struct process **spawned)
{
	struct process *parent = current->process, *child;
	struct oom_state oom = { .may_fail = true };

	while (!(child = process_alloc()) && oom_should_retry(&oom))
		continue;

	struct files *files = child ? files_copy(current->files) : NULL;
	if (!files) {
		space_release(space);
		if (!child)
			return -EAGAIN;
		process_free(child);
		return -ENOMEM;
	}

	child->files = child->task->files = files;
	process_set_space(child, space);
	child->cred = parent->cred;
	if (child->cred.groups)
		child->cred.groups->references++;
	memcpy(child->name, parent->name, sizeof child->name);
	child->trace = parent->trace;
	child->is_expendable = parent->is_expendable;
	signal_inherit(child, parent);
	inherit_registers(&child->task->context, &current->context);

	child->parent = parent;
	list_append(&parent->children, &child->sibling_link);
	group_join(child, parent->group);
	process_start(child);
	forks++;
	*spawned = child;
	return 0;
}

int process_fork(void)
{
	struct oom_state oom = { .may_fail = true };
	struct address_space *space;
	struct process *child;

	while (!(space = space_copy(current->space, copy_on_write)) && oom_should_retry(&oom))
		continue;

	int error = space ? process_spawn(space, &child) : -ENOMEM;
	return error ? error : child->pid;
}
