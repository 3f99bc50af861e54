/* Times and clocks. Dates have 64-bit seconds; intervals keep the 32-bit structures. */
#pragma once

#include "abi/types.h"

#define CLOCK_REALTIME 0
#define CLOCK_MONOTONIC 1
#define CLOCK_PROCESS_CPUTIME_ID 2
#define CLOCK_THREAD_CPUTIME_ID 3
#define CLOCK_MONOTONIC_RAW 4
#define CLOCK_REALTIME_COARSE 5
#define CLOCK_MONOTONIC_COARSE 6
#define CLOCK_BOOTTIME 7

#define ITIMER_REAL 0

#define UTIME_NOW ((1 << 30) - 1)
#define UTIME_OMIT ((1 << 30) - 2)

#define CLK_TCK 100 /* times() counts in hundredths of a second */

struct timespec {
	time_t tv_sec;
	long tv_nsec;
	long tv_padding;
};

struct timespec32 { /* nanosleep */
	int32_t tv_sec;
	int32_t tv_nsec;
};

struct timeval {
	long tv_sec;
	long tv_usec;
};

struct itimerval {
	struct timeval it_interval;
	struct timeval it_value;
};
