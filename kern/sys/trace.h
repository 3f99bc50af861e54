/* Tracing system calls. See abi/trace.h. */
#pragma once

#include "arch/x86/trap.h"

/* Registers /dev/trace. */
void trace_device_init(void);

/* For syscall_entry, when a call's number is not below syscall_limit. Returns the call's result. */
int syscall_slowly(const struct trap_frame *frame);
