/*
 * Calls into which the host puts a clock tick. Each case takes ROUNDS OLD NEW, the modes before and after it.
 * In each round a new process has run for just under 2^32 microseconds, so that the tick carries into the
 * upper half of a 64-bit number.
 */
#include <sys/times.h>

#include "load.h"

#define CARRY (1LL << 32)
#define LONGEST_SKIP 1800
#define SLACK 1500

static int knobs;

static void turn(const char *knob, int value)
{
	dprintf(knobs, "%s=%d", knob, value);
}

/* Returns just after a tick. */
static void run_up_to_carry(void)
{
	turn("rusage.mode", 3);
	for (long long left; (left = CARRY - TICK / 2 - own_time()) > SLACK;) {
		if (left >= SECOND)
			turn("clock.skip", left < LONGEST_SKIP * SECOND ? left / SECOND : LONGEST_SKIP);
		else
			turn("clock.skip_us", left);
	}
	turn("rusage.mode", number_argument(1));
	await_tick(); /* lets every timer that the skips have passed do its work */
	await_tick();
}

/* Mode 1 charges the tick whole, or may miss it as the mode changes. */
static void expect_charged(long long charged, long long elapsed)
{
	bool changes = number_argument(1) != number_argument(2), by_ticks = number_argument(1) == 1;

	if (by_ticks && !changes)
		expect_equal((charged + 10) / TICK, (elapsed + SLACK) / TICK);
	else
		expect_between(charged, changes ? 0 : elapsed - SLACK, elapsed + SLACK + changes * TICK);
}

/* The call returns the run time that it was told, rounded down to `unit`; or -1 if it asked for none. */
static void in_each_round(long long (*call)(void), long long unit)
{
	knobs = must(open("/dev/kstat", O_WRONLY));
	warm_up();
	sync(); /* a request in progress would seem to have timed out */
	for (int left = number_argument(0); left > 0; left--) {
		/* Not spawn, whose child has an alarm set. */
		pid_t child = must(fork());

		if (child == 0) {
			run_up_to_carry();
			long long before = own_time(), start = now(), told = call();
			long long elapsed = now() - start, after = own_time();

			expect_charged(after - before, elapsed);
			if (told != -1)
				expect_between(told, before - unit, after + 1);
			_exit(0);
		}
		expect_exit(child, 0);
	}
}

static long long ask_getrusage(void)
{
	struct rusage usage;

	memset(&usage, 0, sizeof usage);
	expect_equal(interrupted_call(SYS_getrusage, (void *)RUSAGE_SELF, &usage, 0), 0);
	return total(usage);
}

CASE(getrusage, "asks getrusage")
{
	in_each_round(ask_getrusage, 1);
}

static long long ask_clock(void)
{
	struct timespec time = { 0 };

	expect_equal(interrupted_call(SYS_clock_gettime64, (void *)CLOCK_PROCESS_CPUTIME_ID, &time, 0), 0);
	return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

CASE(clock_gettime, "asks the processor-time clock")
{
	in_each_round(ask_clock, 10);
}

static long long ask_times(void)
{
	struct tms ticks = { 0 };

	interrupted_call(SYS_times, &ticks, NULL, 0);
	return (ticks.tms_utime + ticks.tms_stime) * TICK;
}

CASE(times, "asks times")
{
	in_each_round(ask_times, 2 * TICK);
}

/* The table is made when it is opened, and its last line is the newest process's. */
static long long ask_table(void)
{
	char path[] = "/dev/procs";
	char *table = (char *)read_text(interrupted_call(SYS_open, path, (void *)O_RDONLY, 0));

	*strrchr(table, ' ') = '\0';
	return strtoll(strrchr(table, ' '), NULL, 10) * MILLISECOND;
}

CASE(procs, "opens /dev/procs")
{
	in_each_round(ask_table, MILLISECOND);
}

static long long set_mode(void)
{
	char assignment[16];
	int length = snprintf(assignment, sizeof assignment, "rusage.mode=%d", number_argument(2));

	expect_equal(interrupted_call(SYS_write, (void *)knobs, assignment, length), length);
	return -1;
}

CASE(knob, "sets the mode")
{
	in_each_round(set_mode, 0);
}

CASE(exit, "exits, and the parent asks")
{
	const struct pipe answers = make_pipe();
	struct {
		long long used, when;
	} last;

	knobs = must(open("/dev/kstat", O_WRONLY));
	warm_up();
	sync();
	for (int left = number_argument(0); left > 0; left--) {
		pid_t child = must(fork());

		if (child == 0) {
			run_up_to_carry();
			last.used = own_time();
			last.when = now();
			must(write(answers.writer, &last, sizeof last));
			interrupted_call(SYS_exit, NULL, NULL, 0);
		}
		long long charged = total(collect(child)), end = now();

		must(read(answers.reader, &last, sizeof last));
		expect_between(charged, last.used, last.used + end - last.when + SLACK);
	}
}
