/* Tracing system calls. See abi/trace.h. */
#pragma once

#include "arch/x86/trap.h"

/* Registers /dev/trace. */
void trace_device_init(void);

/* syscall_perform(), which also reports the call if this process is being traced. */
int trace_perform(const struct trap_frame *frame);

/* Reports the current call, which is now sure not to return, if this process is being traced. May sleep. */
void trace_last_call(void);

/* For a process that is about to stop the machine: gives its tracer, if any, time to print the last call. */
void trace_await_printing(void);
