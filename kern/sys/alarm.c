/* setitimer: each process's interval timer, which sends it SIGALRM. */
#include "kern/core/clock.h"
#include "kern/proc/process.h"
#include "kern/sys/syscalls.h"

static void alarm_expire(struct timer *timer)
{
	struct process *process = container_of(timer, struct process, alarm);

	signal_send(process, SIGALRM, NULL);
	/* Counting from the deadline, not from now, keeps a repeating timer from drifting. */
	if (process->alarm_interval)
		timer_start_at(timer, MAX(timer->deadline + process->alarm_interval, clock_now()));
}

static bool is_valid(struct timeval time)
{
	return time.tv_sec >= 0 && time.tv_usec >= 0 && time.tv_usec < MICROSECONDS_PER_SECOND;
}

static uint64_t to_microseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * MICROSECONDS_PER_SECOND + time.tv_usec;
}

int alarm_set(const struct itimerval *value, struct itimerval *old_value)
{
	struct process *process = current->process;
	struct timer *alarm = &process->alarm;

	if (!is_valid(value->it_value) || !is_valid(value->it_interval))
		return -EINVAL;

	uint32_t saved = interrupts_save();
	uint64_t now = clock_now(), delay = to_microseconds(value->it_value);
	uint64_t left = timer_is_pending(alarm) ? MAX(alarm->deadline, now + 1) - now : 0;

	old_value->it_value = timeval_from_microseconds(left);
	old_value->it_interval = timeval_from_microseconds(process->alarm_interval);
	process->alarm_interval = delay ? to_microseconds(value->it_interval) : 0;
	alarm->expire = alarm_expire;
	if (delay)
		timer_start_at(alarm, now + delay);
	else
		timer_cancel(alarm);
	interrupts_restore(saved);
	return 0;
}

int sys_setitimer(int which, const struct itimerval *value, struct itimerval *old_value)
{
	struct itimerval wanted = { 0 }, old;

	if (value && copy_from_user(&wanted, value, sizeof wanted) < 0)
		return -EFAULT;
	int error = which == ITIMER_REAL ? alarm_set(&wanted, &old) : -EINVAL;
	return error || !old_value ? error : copy_to_user(old_value, &old, sizeof old);
}
