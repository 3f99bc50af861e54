/* Making a process like the current one. */
#pragma once

#include "kern/proc/process.h"

/* Returns the child's pid, or -EAGAIN or -ENOMEM. In the child, the system call returns 0. */
int process_fork(void);

/*
 * Makes a runnable child that has the address space `space`; if it fails, it releases that. The child does
 * not run before the caller sleeps or leaves the kernel.
 */
int process_spawn(struct address_space *space, struct process **child);
