/* System calls that tell the time, or wait for it. */
#include "kern/core/clock.h"
#include "kern/fs/descriptor.h"
#include "kern/sys/syscalls.h"

#define LATEST_DATE (UINT32_MAX - 365 * 24 * 60 * 60) /* leaves a year before seconds overflow, in 2106 */

int sys_gettimeofday(struct timeval *time, void *zone)
{
	struct timeval now = timeval_from_microseconds(clock_date());

	if (zone && zero_user(zone, 2 * sizeof(int)) < 0) /* UTC, with no summer time */
		return -EFAULT;
	return time ? copy_to_user(time, &now, sizeof now) : 0;
}

int sys_clock_gettime64(int clock, struct timespec *time)
{
	struct timestamp now;

	switch (clock) {
	case CLOCK_REALTIME:
		now = timestamp_from_microseconds(clock_date());
		break;
	case CLOCK_REALTIME_COARSE:
		now = clock_coarse_date;
		break;
	case CLOCK_MONOTONIC:
	case CLOCK_MONOTONIC_RAW:
	case CLOCK_MONOTONIC_COARSE:
	case CLOCK_BOOTTIME:
		now = timestamp_from_microseconds(clock_now());
		break;
#ifdef SOLVED_RUSAGE
	case CLOCK_PROCESS_CPUTIME_ID:
	case CLOCK_THREAD_CPUTIME_ID:
		now = timestamp_from_microseconds(usage_of(current).run_time);
		break;
#endif
	default:
		return -EINVAL;
	}
	return copy_to_user(time, &(struct timespec){ now.seconds, now.nanoseconds, 0 }, sizeof *time);
}

int set_clock(int clock, struct timespec date)
{
	if (clock != CLOCK_REALTIME)
		return -EINVAL;
	if (date.tv_sec < 0 || date.tv_sec > LATEST_DATE || date.tv_nsec < 0 ||
	    date.tv_nsec >= NANOSECONDS_PER_SECOND)
		return -EINVAL;
	if (!cred_is_root(current->cred))
		return -EPERM;
	clock_set_date(date.tv_sec * MICROSECONDS_PER_SECOND + date.tv_nsec / NANOSECONDS_PER_MICROSECOND);
	return 0;
}

int sys_clock_settime64(int clock, const struct timespec *time)
{
	struct timespec date;

	return copy_from_user(&date, time, sizeof date) < 0 ? -EFAULT : set_clock(clock, date);
}

/*
 * A sleep that is stopped and continued is called again with the same arguments, but keeps its first
 * deadline.
 */
static uint64_t deadline_after(uint64_t microseconds)
{
	uint64_t deadline = current->interrupted_deadline;

	current->interrupted_deadline = 0;
	return deadline ? deadline : clock_now() + microseconds;
}

static int interrupt_sleep(uint64_t deadline)
{
	current->interrupted_deadline = deadline;
	return -ERESTART_NOHANDLER;
}

int fetch_microseconds(const struct timespec32 *user, uint64_t *microseconds)
{
	struct timespec32 time;

	if (copy_from_user(&time, user, sizeof time) < 0)
		return -EFAULT;
	if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= NANOSECONDS_PER_SECOND)
		return -EINVAL;
	*microseconds = (uint64_t)time.tv_sec * MICROSECONDS_PER_SECOND +
	                (time.tv_nsec + NANOSECONDS_PER_MICROSECOND - 1) / NANOSECONDS_PER_MICROSECOND;
	return 0;
}

int sys_nanosleep(const struct timespec32 *duration, struct timespec32 *remaining)
{
	uint64_t length;
	int error = fetch_microseconds(duration, &length);

	if (error)
		return error;

	uint64_t deadline = deadline_after(length);
	do
		error = wait_until(NULL, deadline);
	while (!error);

	uint64_t now = clock_now();
	if (now >= deadline)
		return 0;
	struct timestamp left = timestamp_from_microseconds(deadline - now);
	if (remaining && copy_to_user(remaining, &(struct timespec32){ left.seconds, left.nanoseconds },
	                              sizeof *remaining) < 0)
		return -EFAULT;
	return interrupt_sleep(deadline);
}

int sys_poll(struct pollfd *fds, unsigned count, int timeout_ms)
{
	if (count > OPEN_MAX)
		return -EINVAL;
	if (timeout_ms <= 0) {
		int result = poll_descriptors(fds, count, timeout_ms < 0 ? NO_DEADLINE : 0);

		return result == -ERESTART ? -ERESTART_NOHANDLER : result;
	}

	uint64_t deadline = deadline_after((uint64_t)timeout_ms * 1000);
	int result = poll_descriptors(fds, count, deadline);
	return result == -ERESTART ? interrupt_sleep(deadline) : result;
}
