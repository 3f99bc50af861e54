/* Tracing system calls. See abi/trace.h. */
#pragma once

#include "arch/x86/trap.h"

/* Registers /dev/trace. */
void trace_device_init(void);

/* syscall_perform(), which also reports the call if this process is being traced. */
int trace_perform(const struct trap_frame *frame);
