/*
 * There is a queue of runnable tasks for each of a few priorities, and the first task of the most urgent
 * queue runs. A task that uses up its turn drops a priority, where turns are longer; one that has waited for
 * a device, or for long, goes back to the top. So an editor stays ahead of a compiler without anyone saying
 * which is which. Every decision takes constant time.
 */
#include "kern/core/scheduler.h"

#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/observe/observe.h"

#define PRIORITIES 4
#define IDLE_PRIORITY PRIORITIES
#define LONG_SLEEP_TICKS 2  /* even the shortest sleep may span one tick */
#define STARVATION_TICKS 20 /* how long urgent tasks may keep all the others waiting */

KNOB(turn_ticks, "sched.turn_ticks", 2, 1, 100,
     "ticks in a turn at the top priority; each lower one gets this many more");
COUNTER(switches, "sched.switches", "task switches");
COUNTER(preemptions, "sched.preemptions", "times that a task was made to give way");
COUNTER(user_ticks, "cpu.user_ticks", "clock ticks that found a program running");
COUNTER(system_ticks, "cpu.system_ticks", "clock ticks that found the kernel running");
COUNTER(idle_ticks, "cpu.idle_ticks", "clock ticks that found nothing to do");

volatile bool attention_needed;

/* All guarded by masking interrupts. */
static struct list queues[PRIORITIES];
static unsigned occupied; /* a bit for each queue that is not empty */
static bool should_give_way;
static unsigned starved_ticks;
static struct task idle_task = { .name = "idle", .priority = IDLE_PRIORITY };

static inline void enqueue(struct task *task)
{
	list_append(&queues[task->priority], &task->run_link);
	occupied |= 1 << task->priority;
}

static inline struct task *dequeue(unsigned priority)
{
	struct task *task = list_first(&queues[priority], struct task, run_link);

	list_remove(&task->run_link);
	if (list_is_empty(&queues[priority]))
		occupied &= ~(1 << priority);
	return task;
}

static inline struct task *take_most_urgent(void)
{
	return occupied ? dequeue(__builtin_ctz(occupied)) : &idle_task;
}

static void set_priority(struct task *task, unsigned priority)
{
	task->priority = priority;
	task->ticks_left = turn_ticks * (priority + 1);
}

static inline void switch_to(struct task *next)
{
	struct task *previous = current;

#ifdef SOLVED_RUSAGE
	usage_switch(previous);
#endif
	switches++;
	should_give_way = false;
	if (next->signalled)
		attention_needed = true;
	current = next;
	context_switch(&previous->context, &next->context);
}

static inline void make_runnable(struct task *task)
{
	task->state = TASK_RUNNABLE;
	enqueue(task);
	if (task->priority < current->priority)
		should_give_way = attention_needed = true;
}

void scheduler_admit(struct task *task)
{
	uint32_t saved = interrupts_save();

	/* A new task starts where its creator is, so forking is no way to get ahead. */
	set_priority(task, current == &idle_task ? 0 : current->priority);
	make_runnable(task);
	interrupts_restore(saved);
}

void scheduler_wake(struct task *task)
{
	uint32_t saved = interrupts_save();

	if (task->state != TASK_RUNNABLE && task->state != TASK_DEAD) {
		if (in_interrupt || clock_ticks - task->slept_at >= LONG_SLEEP_TICKS)
			set_priority(task, 0);
		make_runnable(task);
	}
	interrupts_restore(saved);
}

void scheduler_block(enum task_state state)
{
	check_sleep(state == TASK_DEAD);
	if (in_interrupt || current == &idle_task)
		panic("tried to sleep in an interrupt or in the idle task");
	current->state = state;
	current->slept_at = clock_ticks;
	switch_to(take_most_urgent());
}

void scheduler_yield(void)
{
	uint32_t saved = interrupts_save();

	if (occupied) {
		struct task *next = take_most_urgent();

		enqueue(current);
		switch_to(next);
	}
	interrupts_restore(saved);
}

void scheduler_preempt(void)
{
	if (!should_give_way)
		return;
	should_give_way = false;
	if (occupied && (unsigned)__builtin_ctz(occupied) <= current->priority) {
		preemptions++;
		scheduler_yield();
	}
}

void scheduler_pause(void)
{
	interrupts_disable();
	soft_interrupts_run();
	scheduler_preempt();
	interrupts_enable();
}

/* If lower queues have been kept waiting too long, gives the lowest task one turn at the top. */
static void prevent_starvation(void)
{
	if (occupied >> (current->priority + 1) == 0) {
		starved_ticks = 0;
	} else if (++starved_ticks >= STARVATION_TICKS) {
		struct task *task = dequeue(31 - __builtin_clz(occupied));

		starved_ticks = 0;
		set_priority(task, 0);
		make_runnable(task);
	}
}

void scheduler_tick(void)
{
	if (current == &idle_task) {
		idle_ticks++;
		return;
	}
	if (interrupted_mode == MODE_USER)
		user_ticks++;
	else
		system_ticks++;
#ifdef SOLVED_RUSAGE
	usage_tick();
#endif

	prevent_starvation();
	if (--current->ticks_left == 0) {
		set_priority(current, MIN(current->priority + 1, PRIORITIES - 1));
		should_give_way = attention_needed = true;
	}
}

void scheduler_init(void)
{
	for (unsigned i = 0; i < PRIORITIES; i++)
		list_init(&queues[i]);
	current = &idle_task;
}

void scheduler_idle(void)
{
	interrupts_disable();
	for (;;) {
		soft_interrupts_run();
		if (occupied) {
			switch_to(take_most_urgent());
		} else {
			clock_distrust_tsc();
			cpu_wait_for_interrupt();
			clock_distrust_tsc();
		}
	}
}
