/* Running tasks. The kernel is never preempted: a task runs until it sleeps, yields or leaves for user mode.
 */
#pragma once

#include "kern/core/task.h"

/*
 * Set when there may be something to do before returning to user mode: a signal to deliver, a soft interrupt
 * to run, or a preemption. It is the only test on a system call's way out.
 */
extern volatile bool work_pending;

/* Makes a task runnable, unless it already is or is dead. A new task starts so too. Safe in an interrupt. */
void scheduler_wake(struct task *task);

/* Leaves the current task in `state` and runs others until it is woken. Interrupts must be masked. */
void scheduler_block(enum task_state state);

/* Lets another runnable task go first, whatever its priority. */
void scheduler_yield(void);

/* Switches to another task, if the policy has asked for that. */
void scheduler_preempt(void);

/* For a system call that computes for long: does what a return to user mode would, short of signals. */
void scheduler_preemption_point(void);

/* For the clock's interrupt. */
void scheduler_tick(void);

/* The idle task's loop, with which booting ends. */
NORETURN void scheduler_idle(void);
