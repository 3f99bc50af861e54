/* How a parent learns what has become of its children. */
#pragma once

#include "kern/proc/process.h"

/* Tells the parent that the process has this new status. Never sleeps. */
void wait_report(struct process *process, int status);

/* Makes init the parent, as when the real one exits. */
void wait_give_to_init(struct process *process);

/*
 * wait4, with results in kernel memory; `usage` may be null. Returns the child's pid, 0, -ECHILD or
 * -ERESTART.
 */
int wait_for_child(pid_t pid, int options, int *status, struct rusage *usage);
