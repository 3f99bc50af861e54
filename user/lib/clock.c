/* Reading clocks, sleeping and alarms. */
#include "user/lib/internal.h"
#include <errno.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define MICROSECONDS_PER_SECOND 1000000
#define NANOSECONDS_PER_MICROSECOND 1000

time_t time(time_t *result)
{
	struct timespec now;

	if (clock_gettime(CLOCK_REALTIME, &now) < 0)
		return -1;
	if (result)
		*result = now.tv_sec;
	return now.tv_sec;
}

clock_t clock(void)
{
	struct timespec used;

	if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) < 0)
		return -1;
	return used.tv_sec * CLOCKS_PER_SEC + used.tv_nsec / NANOSECONDS_PER_MICROSECOND;
}

/* The kernel's intervals have 32-bit seconds, so a sleep ends after 68 years at the latest. */
int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
	struct timespec32 wanted = { duration->tv_sec > INT32_MAX ? INT32_MAX : duration->tv_sec,
		                     duration->tv_nsec };
	struct timespec32 left;

	if (duration->tv_sec < 0)
		return __fail(EINVAL);
	if (__sys_nanosleep(&wanted, &left) == 0)
		return 0;
	if (errno == EINTR && remaining)
		*remaining = (struct timespec){ .tv_sec = left.tv_sec, .tv_nsec = left.tv_nsec };
	return -1;
}

unsigned sleep(unsigned seconds)
{
	struct timespec duration = { .tv_sec = seconds };

	return nanosleep(&duration, &duration) < 0 ? duration.tv_sec : 0;
}

int usleep(useconds_t microseconds)
{
	struct timespec duration = {
		.tv_sec = microseconds / MICROSECONDS_PER_SECOND,
		.tv_nsec = microseconds % MICROSECONDS_PER_SECOND * NANOSECONDS_PER_MICROSECOND,
	};

	return nanosleep(&duration, NULL);
}

unsigned alarm(unsigned seconds)
{
	struct itimerval timer = { .it_value.tv_sec = seconds > INT32_MAX ? INT32_MAX : seconds },
	                 old = { 0 };

	setitimer(ITIMER_REAL, &timer, &old);
	/* Rounded up: 0 would say that no alarm was set. */
	return old.it_value.tv_sec + (old.it_value.tv_usec > 0);
}
