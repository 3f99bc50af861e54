/* Lab 3: vfork. */
#pragma once

#ifdef SOLVED_VFORK
#include "kern/proc/process.h"

/* Like process_fork(), but it sleeps until the child has called exec or exited. */
int process_vfork(void);

/* The process has stopped using its address space. If that was borrowed, its parent may go on. */
void vfork_repay(struct process *process);
#endif
