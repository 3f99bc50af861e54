/*
 * System calls that only programs built for Linux need: an optional part. Its calls are at the end of
 * kern/sys/syscalls.def. Otherwise the rest of the kernel includes only this header.
 */
#pragma once

#include "kern/lib/list.h"

struct file;

#ifndef WITHOUT_COMPAT

/* The commands of fcntl() that deal with record locks. Any other fails with -EINVAL. May sleep. */
int compat_fcntl(const struct file *file, int command, void *user);

extern struct list record_locks;
void record_locks_drop(const struct file *file);

/* The current process is closing a descriptor, and so gives up its locks on that file. */
static inline void compat_descriptor_closing(const struct file *file)
{
	if (!list_is_empty(&record_locks))
		record_locks_drop(file);
}

#else

static inline int compat_fcntl(MAYBE_UNUSED const struct file *file, MAYBE_UNUSED int command,
                               MAYBE_UNUSED void *user)
{
	return -EINVAL;
}

static inline void compat_descriptor_closing(MAYBE_UNUSED const struct file *file)
{
}

#endif
