/*
 * A scheduling policy decides which task runs next, and for how long. The dispatcher, scheduler.c, does the
 * switching. It calls these with interrupts masked, perhaps in an interrupt, and never about the idle task.
 */
#pragma once

#include "kern/lib/base.h"

struct task;

struct policy {
	/* Puts back in the run queue a task that was running, and could go on. */
	void (*enqueue)(struct task *task);

	/* Takes the task that should run next out of the run queue. Returns null if that is empty. */
	struct task *(*pick)(void);

	/*
	 * Adds a task that is new or has been asleep; its `state` still says which. Returns whether it should
	 * preempt the current task.
	 */
	bool (*wake)(struct task *task);

	/* A clock tick has found the current task running. Returns whether to preempt it. */
	bool (*tick)(void);
};

/* The multilevel feedback queue, and what it keeps in each task. */
extern const struct policy mlfq_policy;

struct mlfq_state {
	unsigned priority;   /* 0 is the highest */
	unsigned ticks_left; /* of its quantum */
};
