/* System calls about what processes have used. */
#include "kern/core/clock.h"
#include "kern/proc/process.h"
#include "kern/sys/syscalls.h"

#define MICROSECONDS_PER_CLOCK_UNIT (MICROSECONDS_PER_SECOND / CLK_TCK)

int sys_getrusage(int who, struct rusage *usage)
{
	if (who != RUSAGE_SELF && who != RUSAGE_CHILDREN)
		return -EINVAL;
#ifdef SOLVED_RUSAGE
	struct rusage report;

	rusage_get(who, &report);
	return copy_to_user(usage, &report, sizeof report);
#else
	return zero_user(usage, sizeof *usage);
#endif
}

/* Returns the time since boot. */
int sys_times(struct tms *times)
{
	struct tms report = { 0 };

#ifdef SOLVED_RUSAGE
	struct rusage own, children;

	rusage_get(RUSAGE_SELF, &own);
	rusage_get(RUSAGE_CHILDREN, &children);
	report = (struct tms){ to_clock_units(own.ru_utime), to_clock_units(own.ru_stime),
		               to_clock_units(children.ru_utime), to_clock_units(children.ru_stime) };
#endif
	if (times && copy_to_user(times, &report, sizeof report) < 0)
		return -EFAULT;
	return clock_now() / MICROSECONDS_PER_CLOCK_UNIT & INT32_MAX;
}
