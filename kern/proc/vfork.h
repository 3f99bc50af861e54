/* Lab 3: vfork. */
#pragma once

/* The system call. It returns as process_fork() does. */
int process_vfork(void);

#ifdef SOLVED_VFORK
struct process;

/* The process has stopped using its address space. If that was borrowed, its parent may go on. */
void vfork_repay(struct process *process);
#endif
