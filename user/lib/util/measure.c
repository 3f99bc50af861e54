/*
 * Timing an operation. The clock counts microseconds and many operations take less, so they are repeated, and
 * what the repeating itself costs is measured with an empty operation and taken off.
 */
#include "user/lib/util/measure_report.h"
#include <errno.h>
#include <fcntl.h>
#include <kstat.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LEAST_CALLS 4
#define REHEARSALS 2
#define OVERHEAD_TRIALS 3

TEST_SETTING int64_t measure_least_time = 20 * MILLISECOND;
int64_t measure_beat;

/* The last measurement. */
static void (*work_timed)(void);
static uint32_t calls_timed;
static int64_t time_taken;

int must(int result, const char *what)
{
	check(result >= 0, "%s: %s", what, strerror(errno));
	return result;
}

int64_t measure_now(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_MONOTONIC, &now), "clock_gettime");
	return now.tv_sec * SECOND + now.tv_nsec;
}

static void do_nothing(void)
{
}

/* The pointer is volatile so that the compiler makes the same loop for do_nothing() as for real work. */
static int64_t time_calls(void (*volatile work)(void), uint32_t calls)
{
	int64_t start = measure_now();

	while (calls-- > 0)
		work();
	return measure_now() - start;
}

/* Noise only ever adds time, and one disturbed trial would take it off the result. So the shortest counts. */
static int64_t loop_overhead(uint32_t calls)
{
	int64_t shortest = INT64_MAX;

	for (int trial = 0; trial < OVERHEAD_TRIALS; trial++) {
		int64_t time = time_calls(do_nothing, calls);

		shortest = MIN(shortest, time);
	}
	return shortest;
}

/*
 * A sleep ends at a tick. Work that starts there meets the later ticks at the same points in every run,
 * however long the preparations took.
 */
void await_tick(void)
{
	usleep(measure_beat ? (measure_beat - measure_now() % measure_beat) / MICROSECOND : 1);
}

static int64_t time_work(void)
{
	return time_calls(work_timed, calls_timed);
}

static int64_t measure_calls(void (*work)(void), uint32_t calls, uint32_t operations)
{
	await_tick();
	int64_t overhead = loop_overhead(calls);

	work_timed = work;
	calls_timed = calls;
	time_taken = counters_watch(time_work, calls * operations);
	return MAX(time_taken - overhead, 0) / measure_operations();
}

int64_t measure_once(void (*work)(void), uint32_t operations)
{
	return measure_calls(work, 1, operations);
}

void measure_rehearse(void)
{
	for (int i = 0; i < REHEARSALS; i++)
		measure_once(do_nothing, 1);
}

int64_t measure_loop(void (*work)(void), uint32_t operations)
{
	uint32_t calls = 1;
	int64_t time;

	/* A trial of an eighth of the length is enough to tell how many calls will fill it. */
	work();
	await_tick();
	while ((time = time_calls(work, calls)) < measure_least_time / 8)
		calls *= 2;

	/* On a noisy machine the trial may have been held up. The measurement is then a better one. */
	for (;; time = MAX(time_taken, MICROSECOND)) {
		calls = MAX(calls * measure_least_time / time + 1, LEAST_CALLS);

		int64_t each = measure_calls(work, calls, operations);
		if (time_taken >= measure_least_time / 2)
			return each;
	}
}

bool knob_try(const char *name, uint32_t value)
{
	if (kstat_set(name, value) == 0)
		return true;
	check(errno == ENOENT, "setting %s to %u: %s", name, value, strerror(errno));
	return false;
}

uint32_t gauge_read(const char *name)
{
	uint32_t value;

	must(kstat_get(name, &value), name);
	return value;
}

void drop_caches(void)
{
	extern const volatile char __executable_start[], edata[]; /* from the linker */

	must(kstat_set("memory.drop_caches", 1), "memory.drop_caches");

	/* This program's pages went too. Fetch them now, or they would be among the next disk reads. */
	for (uintptr_t page = (uintptr_t)__executable_start; page < (uintptr_t)edata; page += getpagesize())
		(void)*(const volatile char *)page;
}

void create_file(const char *path)
{
	close(must(open(path, O_WRONLY | O_CREAT | O_EXCL, 0644), path));
}

void reap(int child, int expected_status)
{
	int status;

	must(waitpid(child, &status, 0), "waitpid");
	check(WIFEXITED(status), "a child was killed by signal %d", WTERMSIG(status));
	check(WEXITSTATUS(status) == expected_status, "a child exited with %d, not %d", WEXITSTATUS(status),
	      expected_status);
}
