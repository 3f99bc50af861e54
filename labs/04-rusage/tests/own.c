/* A process's own time. */
#include <sys/times.h>

#include "load.h"

#define SLACK 500 /* and 3%, as the handout says */

CASE(run, "MICROSECONDS: computes, with a switch before each reading")
{
	warm_up();
	await_tick();
	long long before = own_time();
	timed_compute(number_argument(0));
	await_tick();
	observe("charged", "%lld", own_time() - before);
}

CASE(bursts, "COUNT: computes for part of a tick that many times, and sleeps through the ticks")
{
	warm_up();
	for (int i = number_argument(0); i > 0; i--) {
		await_tick();
		long long before = own_time();
		timed_compute(random_between(3000, 8000));
		observe("charged", "%lld", own_time() - before);
	}
}

CASE(dodge, "COUNT: the same, but it asks only at the end")
{
	warm_up();
	await_tick();
	long long before = own_time();
	for (int i = number_argument(0); i > 0; i--) {
		timed_compute(random_between(6000, 8000));
		await_tick();
	}
	observe("charged", "%lld", own_time() - before);
}

CASE(rest, "computes a little after a sleep, and after being stopped while another computes")
{
	warm_up();
	spawn(child) {
		for (int stopping = 0; stopping <= 1; stopping++) {
			await_tick();
			long long before = own_time();
			if (stopping)
				must(raise(SIGSTOP));
			else
				sleep_for(random_between(100, 200) * MILLISECOND);
			timed_compute(random_between(3000, 8000));
			await_tick();
			observe("charged", "%lld", own_time() - before);
		}
	}
	expect_stopped(child, SIGSTOP);
	compute(30 * MILLISECOND);
	must(kill(child, SIGCONT));
	expect_exit(child, 0);
}

CASE(mix, "USER SYSTEM: a new process computes and then copies, for so many microseconds")
{
	warm_up();
	in_child() {
		timed_compute(number_argument(0));
		start_timer("copied");
		copy_for(number_argument(1));
		stop_timer("copied");
		await_tick();
		struct rusage usage = usage_of(RUSAGE_SELF);
		observe("user", "%lld", microseconds(usage.ru_utime));
		observe("charged", "%lld", total(usage));
	}
}

CASE(change_mode, "FROM TO: sets the knob in the middle of a slice")
{
	warm_up();
	set_knob("rusage.mode", number_argument(0));
	await_tick();
	long long before = own_time();
	start_timer("ran");
	compute(random_between(20000, 30000));
	set_knob("rusage.mode", number_argument(1));
	compute(random_between(20000, 30000));
	stop_timer("ran");
	observe("charged", "%lld", own_time() - before);
}

static void expect_no_less(struct rusage later, struct rusage earlier)
{
	expect_between(microseconds(later.ru_utime), microseconds(earlier.ru_utime), total(later));
	expect_between(microseconds(later.ru_stime), microseconds(earlier.ru_stime), total(later));
}

static void load_for(bool in_kernel, long long duration)
{
	if (in_kernel)
		copy_for(duration);
	else
		compute(duration);
}

/* Time that no tick has seen, which the next few ticks will divide very differently. */
static void run_unseen(void)
{
	for (int i = 0; i < 3; i++) {
		await_tick();
		compute(7 * MILLISECOND);
	}
}

static void watch_own_times(void)
{
	await_tick();
	struct rusage previous = usage_of(RUSAGE_SELF);
	long long start = now(), first = total(previous);

	for (int phase = 0; phase < 6; phase++) {
		for (long long end = now() + random_between(12000, 25000); now() < end;) {
			load_for(phase % 2, 500);
			struct rusage usage = usage_of(RUSAGE_SELF);
			long long ran = now() - start, slack = SLACK + ran * 3 / 100;

			expect_no_less(usage, previous);
			expect_between(total(usage) - first, ran - slack, ran + slack);
			previous = usage;
		}
	}
}

CASE(monotonic, "asks often, while the ratio of the ticks swings")
{
	const struct pipe answers = make_pipe();

	warm_up();
	note("RUSAGE_SELF, while computing and copying by turns");
	in_child()
		watch_own_times();

	for (int in_kernel = 0; in_kernel <= 1; in_kernel++) {
		struct rusage asked, children = usage_of(RUSAGE_CHILDREN);

		spawn(child) {
			run_unseen();
			load_for(in_kernel, TICK);
			asked = usage_of(RUSAGE_SELF);
			must(write(answers.writer, &asked, sizeof asked));
			load_for(!in_kernel, TICK);
		}
		must(read(answers.reader, &asked, sizeof asked));
		note("wait4, against what the child was told");
		expect_no_less(collect(child), asked);
		note("RUSAGE_CHILDREN, after another child");
		expect_no_less(usage_of(RUSAGE_CHILDREN), children);
	}
}

static void expect_ticks(clock_t ticks, struct timeval before, struct timeval after)
{
	expect_between(ticks, microseconds(before) / TICK, microseconds(after) / TICK);
}

/* Run time exceeds getrusage's total by this much if a tick found an interrupt, and its share was left out.
 */
#define INTERRUPT_SHARE (3 * TICK / 2)

static long long time_by(clockid_t clock)
{
	struct timespec time;

	must(clock_gettime(clock, &time));
	return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

CASE(other_calls, "each answer lies between getrusage's before and after")
{
	const clockid_t clocks[] = { CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID };
	struct tms ticks;

	warm_up();
	in_child() {
		compute(random_between(80000, 100000));
		copy_for(random_between(20000, 30000));
	}
	compute(random_between(20000, 30000));
	copy_for(random_between(50000, 60000));

	note("times");
	struct rusage before = usage_of(RUSAGE_SELF), children = usage_of(RUSAGE_CHILDREN);
	times(&ticks);
	struct rusage after = usage_of(RUSAGE_SELF);
	expect(total(before) > 5 * TICK && total(children) > 5 * TICK);
	expect_ticks(ticks.tms_utime, before.ru_utime, after.ru_utime);
	expect_ticks(ticks.tms_stime, before.ru_stime, after.ru_stime);
	expect_ticks(ticks.tms_cutime, children.ru_utime, children.ru_utime);
	expect_ticks(ticks.tms_cstime, children.ru_stime, children.ru_stime);

	for (int i = 0; i < COUNT(clocks); i++) {
		note("clock %d", clocks[i]);
		long long first = time_by(clocks[i]);
		expect_between(first, total(after) - SLACK, own_time() + INTERRUPT_SHARE + SLACK);

		note("clock %d, over part of a tick", clocks[i]);
		first = time_by(clocks[i]);
		long long start = own_time();
		compute(2000);
		bool charged = own_time() - start >= 2000 - SLACK; /* in mode 1 it may not have been */
		expect(!charged || time_by(clocks[i]) - first >= 2000 - SLACK);
	}
	note("/dev/procs");
	long long milliseconds = listed(getpid(), 1);
	expect_between(milliseconds, total(after) / MILLISECOND - 1,
	               (own_time() + INTERRUPT_SHARE) / MILLISECOND + 1);

	note("/dev/procs, for a child that has stopped");
	spawn(child) {
		compute(random_between(20000, 40000));
		must(raise(SIGSTOP));
	}
	expect_equal(wait4(child, NULL, WUNTRACED, &after), child);
	expect_between(listed(child, 1), total(after) / MILLISECOND - 1,
	               (total(after) + INTERRUPT_SHARE) / MILLISECOND + 1);
	end_child(child);
}

CASE(errors, "bad arguments")
{
	void *const nowhere = (void *)16;

	expect_error(getrusage(random_between(2, 100), &(struct rusage){ 0 }), EINVAL);
	expect_error(getrusage(RUSAGE_SELF, nowhere), EFAULT);
	expect_error(getrusage(RUSAGE_CHILDREN, nowhere), EFAULT);
	expect_error(syscall(SYS_times, nowhere), EFAULT);
	long long before = now() / TICK, uptime = must(times(NULL));
	expect_between(uptime, before, now() / TICK);
	spawn(child)
		continue;
	expect_error(wait4(child, NULL, 0, nowhere), EFAULT);
}
