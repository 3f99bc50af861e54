/* The end of a process. */
#pragma once

#include "kern/proc/process.h"

/* `status` is what wait4 will report. */
NORETURN void process_exit(int status);

/*
 * For exec and exit: the current process exchanges its memory and program for these, which may be null. May
 * sleep.
 */
void process_replace_memory(struct address_space *space, struct vnode *program);
