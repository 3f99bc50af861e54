/* The kernel's table of processes, from /dev/procs. */
#pragma once

#include <stddef.h>

struct process {
	int pid, parent, group, session, priority;
	unsigned user, pages, milliseconds;
	char state;
	char name[16]; /* printable */
};

/* Returns an array that the caller frees, oldest first. Any failure ends the program. */
struct process *read_processes(size_t *count);

/* Processor time, as "1:02.50". Valid until the next call. */
const char *process_time_text(const struct process *process);
