/*
 * Drivers in user mode: an optional part. The rest of the kernel includes only this header. To read the part
 * itself, start with driver.h.
 */
#pragma once

#include "kern/lib/base.h"

struct driver;
struct process;
struct trap_frame;

#ifndef WITHOUT_USERMODE
/* If the boot line asks for it, these start that driver as a process and return true. They sleep. */
bool user_ide_init(void);
bool user_pro100_init(void);

/* Once all drivers have started: if none is a process, frees the memory that was kept for them. */
void usermode_trim(void);

/* Before a restart, with interrupts masked: stops the DMA of the drivers' devices. */
void usermode_stop(void);

bool usermode_is_driver(const struct process *process);

/* For a context switch to or from a driver. The other task's `driver` may be null. */
void usermode_switch(const struct driver *from, const struct driver *to);

/* Serves a call of the current task, which is a driver. It has no ordinary system calls. May sleep. */
int usermode_system_call(const struct trap_frame *frame);

/* The current process has a fatal signal. If it is a driver, this ends it, and does not return. */
void usermode_exit_if_driver(int signal);
#else
static inline bool user_ide_init(void)
{
	return false;
}

static inline bool user_pro100_init(void)
{
	return false;
}

static inline void usermode_trim(void)
{
}

static inline void usermode_stop(void)
{
}

static inline bool usermode_is_driver(MAYBE_UNUSED const struct process *process)
{
	return false;
}

static inline void usermode_switch(MAYBE_UNUSED const struct driver *from,
                                   MAYBE_UNUSED const struct driver *to)
{
}

static inline int usermode_system_call(MAYBE_UNUSED const struct trap_frame *frame)
{
	return -ENOSYS;
}

static inline void usermode_exit_if_driver(MAYBE_UNUSED int signal)
{
}
#endif
