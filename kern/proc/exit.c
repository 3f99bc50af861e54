/*
 * An exiting process gives back all that it can. It cannot free the kernel stack that it is running on, and
 * its parent will want its status, so it stays as a zombie until it is waited for (wait.c).
 */
#include "kern/proc/exit.h"

#include "kern/core/log.h"
#include "kern/core/power.h"
#include "kern/core/scheduler.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/mount.h"
#include "kern/proc/cred.h"
#include "kern/proc/exec.h"
#include "kern/proc/wait.h"
#include "kern/vm/space.h"
#ifdef SOLVED_VFORK
#include "kern/proc/vfork.h"
#endif

void process_replace_memory(struct address_space *space, struct vnode *program)
{
	struct process *process = current_process();
	struct address_space *old_space = current->space;
	struct vnode *old_program = process->program;

#ifdef SOLVED_VFORK
	vfork_repay(process);
#endif
#ifdef SOLVED_RUSAGE
	rusage_note_memory(process);
#endif
	current->space = space;
	process->program = program;
	current->context.page_directory = space ? kernel_to_physical(space->directory) : 0;
	if (space)
		paging_load(current->context.page_directory);
	if (old_space) {
		space_release(old_space);
		program_release(old_program);
	}
}

static RARELY_CALLED NORETURN void lose_init(int status)
{
	log_printf("init has ended, with status 0x%x, and nothing can run without it\n", status);
	mounts_shut_down();
	power_off("System stopped.");
}

void process_exit(int status)
{
	struct process *process = current_process();

	if (process->pid == INIT_PID)
		lose_init(status);

	timer_cancel(&process->alarm);
	process_replace_memory(NULL, NULL);
	files_destroy(current->files);
	current->files = NULL;

	/* Nothing below sleeps, so the parent cannot run, and free this stack, until we have left it. */
	fpu_forget(&current->context.fpu);
	cred_release(&current->cred);
	group_note_exit(process);
	while (!list_is_empty(&process->children))
		wait_give_to_init(list_first(&process->children, struct process, sibling_link));
	signal_release(process);
#ifdef SOLVED_RUSAGE
	rusage_note_exit(process);
#endif
	wait_report(process, status);

	interrupts_disable();
	scheduler_block(TASK_DEAD);
	panic("a dead process ran again");
}
