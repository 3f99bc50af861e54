/*
 * The answer to Ctrl-Break, or to a break on the serial line: who is waiting for what.
 *
 * It runs in the interrupt handler itself, because a kernel that is stuck in a loop runs nothing else. The
 * interrupted code may be halfway through changing anything, so no pointer is followed unchecked. A stack
 * is just a row of names, innermost first, and a row of addresses, so that a small system fits on the screen.
 */
#include "kern/observe/observe.h"

#include "kern/core/log.h"
#include "kern/observe/symbol.h"
#include "kern/proc/process.h"

#define MOST_FRAMES 32
#define MOST_PROCESSES 10000 /* in case the list has become a circle */

/* For tools/metrixlib/emulators/hangs.py, which makes the same list from outside the machine. */
const uint32_t process_layout[] = {
	offsetof(struct process, link),     offsetof(struct process, pid),
	offsetof(struct process, name),     offsetof(struct process, task),
	offsetof(struct task, state),       offsetof(struct task, context.stack_pointer),
	offsetof(struct switch_frame, ebp),
};

static void log_function(uintptr_t address)
{
	uintptr_t start;
	const char *name = symbol_find(address, &start);

	log_printf(" %s", name ? name : "?");
}

/* The addresses leave out the interrupt that asked for the dump. */
static void log_stack(const struct call_frame *frame, bool in_own_interrupt)
{
	struct stack_walk walk = { .frame = frame };
	uintptr_t addresses[MOST_FRAMES];
	unsigned count = 0;

	log_printf("   ");
	for (int depth = 0; depth < MOST_FRAMES && stack_walk_next(&walk); depth++) {
		if (walk.trap) {
			log_printf(" [trap %u at %08x]", walk.trap->vector, walk.address);
			count = in_own_interrupt ? 0 : count;
			in_own_interrupt = false;
		}
		if (!walk.trap || !trap_is_from_user(walk.trap))
			log_function(walk.address);
		addresses[count++] = walk.address;
	}
	log_printf("\n");
	stack_log_addresses(addresses, count);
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
		log_stack(saved_frame(task), false);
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
	log_stack(__builtin_frame_address(0), in_interrupt);
}
