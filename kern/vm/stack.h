/* Kernel stacks, and the tasks that need nothing more. */
#pragma once

#include "kern/core/task.h"

/* How many there can be, which depends on the size of memory. */
extern uint32_t stack_limit;

void stacks_init(void);

/* Returns the top of a new stack, or null. */
void *stack_alloc(void);
void stack_free(void *top);

/* Gives back the stacks that are kept for the next allocation. */
void stacks_trim(void);

/* Starts `function`, which must never return, in `task`, which is zeroed and permanent. For boot only. */
void kernel_task_start(struct task *task, const char *name, void (*function)(void));
