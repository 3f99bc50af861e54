/*
 * The answer to Ctrl-Break, or to a break on the serial line: who is waiting for what.
 *
 * It runs in the interrupt handler itself, because a kernel that is stuck in a loop runs nothing else. The
 * interrupted code may be halfway through changing anything, so no pointer is followed unchecked. A stack
 * is just a row of names, innermost first, so that a whole small system fits on the screen.
 */
#include "kern/observe/observe.h"

#include "arch/x86/paging.h"
#include "kern/core/log.h"
#include "kern/observe/symbol.h"
#include "kern/proc/process.h"

#define MOST_FRAMES 32
#define MOST_PROCESSES 10000 /* in case the list has become a circle */

extern const char trap_return[]; /* in entry.asm: where trap_dispatch() returns to */

static bool is_readable(const void *object, size_t size)
{
	return paging_is_mapped((uintptr_t)object) && paging_is_mapped((uintptr_t)object + size - 1);
}

static void log_function(uintptr_t address)
{
	uintptr_t start;
	const char *name = symbol_find(address, &start);

	log_printf(" %s", name ? name : "?");
}

static void log_stack(const struct call_frame *frame)
{
	log_printf("   ");
	for (int depth = 0; depth < MOST_FRAMES && is_readable(frame, sizeof *frame); depth++) {
		const struct trap_frame *trap = (const void *)(frame + 1);

		if (frame->return_address != (uintptr_t)trap_return) {
			log_function(frame->return_address - 1);
		} else if (is_readable(trap, offsetof(struct trap_frame, esp))) {
			/* The interrupted function called nothing, so only the trap frame names it. */
			log_printf(" [trap %u at %08x]", trap->vector, trap->eip);
			if (trap_is_from_user(trap))
				break;
			log_function(trap->eip);
		}
		frame = (const void *)frame->caller_frame;
	}
	log_printf("\n");
}

/* A saved ebp below a return address is just what a function's first instructions leave. */
static const struct call_frame *saved_frame(const struct task *task)
{
	return (const void *)(task->context.stack_pointer + offsetof(struct switch_frame, ebp));
}

static void log_process(const struct process *process)
{
	static const char *const states[] = {
		[TASK_RUNNABLE] = "runnable", [TASK_SLEEPING] = "sleeping", [TASK_BLOCKED] = "blocked",
		[TASK_STOPPED] = "stopped",   [TASK_DEAD] = "zombie",
	};
	const struct task *task = process->task;

	log_printf("%d %s, %s\n", process->pid, process->name,
	           task->state < ARRAY_SIZE(states) ? states[task->state] : "?");
	if (task->state != TASK_DEAD)
		log_stack(saved_frame(task));
}

void processes_dump(void)
{
	int count = 0;

	log_printf("\nProcesses and their kernel stacks:\n");
	list_for_each (struct process, process, &processes, link) {
		if (!is_readable(process, sizeof *process) ||
		    !is_readable(process->task, sizeof *process->task) || ++count > MOST_PROCESSES)
			break;
		if (process->task != current)
			log_process(process);
	}
	/* Last, so that it stays on the screen. */
	if (current->process)
		log_printf("%d ", current->process->pid);
	log_printf("%s, running\n", current->name);
	log_stack(__builtin_frame_address(0));
}
