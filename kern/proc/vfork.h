/* Lab 3: vfork. */
#pragma once

#include "kern/proc/process.h"

/* The system call. It returns as process_fork() does. */
int process_vfork(void);

#ifdef SOLVED_VFORK
/* The process has stopped using its address space. If that was borrowed, its parent may go on. */
void vfork_repay(struct process *process);
#endif
