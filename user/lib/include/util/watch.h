/* Running a command in order to measure it, as time, kprof, trace and kstat do. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#define SECOND 1000000LL

/* Microseconds since boot. */
long long watch_clock(void);

/* Exits if the report's file, which may be null, is one that the command names, and would be erased. */
void watch_check_output(const char *path, char **command);

/*
 * Starts the command; an empty one just exits. While it runs, ^C ends only it, so that we can still report.
 */
pid_t watch_start(char **command);

/* Waits, and returns the status that a shell would give. `usage` may be null. */
int watch_finish(pid_t child, const char *name, struct rusage *usage);

/* `value` / `divisor` to `places` decimals, rounded. The last few results stay valid. */
const char *decimal_text(long long value, long long divisor, int places);
