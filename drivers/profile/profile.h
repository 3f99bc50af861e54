/* The kernel profiler. See docs/profiling.md. */
#pragma once

/* Registers /dev/kprof. Nothing else happens until that is written to. */
void profile_device_init(void);
