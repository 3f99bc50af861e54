/*
 * Choosing which task runs. The kernel is never preempted: a task runs until it sleeps or leaves for user
 * mode.
 */
#pragma once

#include "kern/core/task.h"

/*
 * Set when there may be something to do before returning to user mode: a signal, a soft interrupt or a more
 * urgent task. It is the only test on a system call's way out.
 */
extern volatile bool attention_needed;

/* Makes the code that is running, on the boot stack, into the idle task. */
void scheduler_init(void);
NORETURN void scheduler_idle(void);

/* Lets a new task run. Its context must be ready. */
void scheduler_admit(struct task *task);

/* Makes a task runnable, if it is not already. Safe in an interrupt. */
void scheduler_wake(struct task *task);

/* Leaves the current task in `state` and runs others until it is woken. Interrupts must be masked. */
void scheduler_block(enum task_state state);

/* Lets the other runnable tasks go first. */
void scheduler_yield(void);

/* Gives way if this task's turn is over or a more urgent one is waiting. */
void scheduler_preempt(void);

/* For a system call that computes for long: does what a return to user mode would, short of signals. */
void scheduler_pause(void);

/* For the clock. */
void scheduler_tick(void);
