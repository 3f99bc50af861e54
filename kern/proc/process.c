/* The table of processes. */
#include "kern/proc/process.h"

#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/scheduler.h"
#include "kern/lib/string.h"
#include "kern/proc/alarm.h"
#include "kern/vm/heap.h"
#include "kern/vm/stack.h"

#define KEPT_FOR_ROOT 8 /* kernel stacks, so that root can run kill when others have forked too much */

struct list processes = LIST_INIT(processes);

GAUGE(process_count, "process.count", "processes, zombies included");

struct process *process_find(pid_t pid)
{
	struct id_link *link = id_find(ID_PROCESS, pid);

	return link ? container_of(link, struct process, id_link) : NULL;
}

struct process *process_alloc(void)
{
	if (process_count + KEPT_FOR_ROOT >= stack_limit && !cred_is_root(&current->cred))
		return NULL;

	struct process *process = heap_alloc(sizeof *process);
	void *stack = process ? stack_alloc() : NULL;
	if (!stack) {
		heap_free(process);
		return NULL;
	}
	memset(process, 0, offsetof(struct process, causes));
	process->task.context.stack_top = stack;
	process->task.process = process;
	process->task.name = process->name;
	list_init(&process->children);
	list_init(&process->news);
	list_init(&process->news_link);
	wait_queue_init(&process->child_changed);
	timer_init(&process->alarm, alarm_expire);
	process_count++;
	return process;
}

void process_publish(struct process *process)
{
	process->pid = id_choose();
	id_add(&process->id_link, ID_PROCESS, process->pid);
	list_append(&processes, &process->link);
}

void process_free(struct process *process)
{
	if (process->pid) {
		id_remove(&process->id_link);
		list_remove(&process->link);
	}
	stack_free(process->task.context.stack_top);
	heap_free(process);
	process_count--;
}

void process_start_init(void (*function)(void))
{
	struct process *init = process_alloc();

	if (!init)
		panic("no memory for init");
	strlcpy(init->name, "init", sizeof init->name);
	process_publish(init);
	signal_init_first(init);
	context_prepare(&init->task.context, function);
	scheduler_admit(&init->task);
}
