/*
 * The child starts with a copy of its parent's trap frame, so it too comes out of the system call, but with
 * 0.
 */
#include "kern/proc/fork.h"

#include "kern/core/kstat.h"
#include "kern/core/scheduler.h"
#include "kern/fs/descriptor.h"
#include "kern/lib/string.h"
#include "kern/proc/cred.h"
#include "kern/proc/exec.h"
#include "kern/proc/shortage.h"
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
	child->thread_base = parent->thread_base;
	child->fs = fs_read();
	child->signal_stack = parent->signal_stack;
	child->signal_stack_size = parent->signal_stack_size;
	context_prepare(child, NULL);
}

int process_spawn(struct address_space *space, struct process **spawned)
{
	struct process *parent = current_process(), *child;
	struct shortage shortage = { .may_fail = true };

	while (!(child = process_alloc()) && shortage_relieve(&shortage))
		continue;

	struct files *files = child ? files_copy(current->files) : NULL;
	if (!files) {
		space_release(space);
		if (!child)
			return -EAGAIN;
		process_free(child);
		return -ENOMEM;
	}

	child->task.files = files;
	child->task.space = space;
	child->task.context.page_directory = kernel_to_physical(space->directory);
	child->program = program_hold(parent->program);
	memcpy(child->name, parent->name, sizeof child->name);
	child->trace = parent->trace;
	child->is_expendable = parent->is_expendable;
	cred_copy(&child->task.cred, &current->cred);
	signal_inherit(child, parent);
	inherit_registers(&child->task.context, &current->context);

	child->parent = parent;
	list_append(&parent->children, &child->sibling_link);
	group_join(child, parent->group);
	process_publish(child);
	scheduler_admit(&child->task);
	forks++;
	*spawned = child;
	return 0;
}

int process_fork(void)
{
	struct shortage shortage = { .may_fail = true };
	struct address_space *space;
	struct process *child;

	while (!(space = space_copy(current->space, copy_on_write)) && shortage_relieve(&shortage))
		continue;

	int error = space ? process_spawn(space, &child) : -ENOMEM;
	return error ? error : child->pid;
}
