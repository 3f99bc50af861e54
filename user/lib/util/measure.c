/*
 * Timing an operation. The clock counts microseconds and many operations take less, so they are repeated, and
 * what the repeating itself costs is measured with an empty operation and taken off. The kernel's counters
 * get the same treatment, since reading them is work that they count.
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

int64_t measure_least_time = 20 * MILLISECOND;

static struct kstat_list moved; /* by the last measurement */
static uint32_t operations_done;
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

/* Linux has no such counters; there, every list is empty. */
static void read_counters(struct kstat_list *list)
{
	if (kstat_read(list) < 0)
		check(errno == ENOENT, "%s: %s", KSTAT_DEVICE, strerror(errno));
}

static int64_t measure_calls(void (*work)(void), uint32_t calls, uint32_t operations)
{
	struct kstat_list first, before;
	int64_t overhead = loop_overhead(calls);

	/* Nothing happens between the first two readings, so they differ by what a reading costs. */
	kstat_free(&moved);
	read_counters(&first);
	read_counters(&before);
	time_taken = time_calls(work, calls);
	read_counters(&moved);

	check(first.count == moved.count && before.count == moved.count, "the list of counters changed");
	for (size_t i = 0; i < moved.count; i++) {
		uint32_t reading = before.entries[i].value - first.entries[i].value;
		uint32_t all = moved.entries[i].value - before.entries[i].value;

		moved.entries[i].value = all - MIN(reading, all);
	}
	kstat_free(&first);
	kstat_free(&before);
	operations_done = calls * operations;
	return MAX(time_taken - overhead, 0) / operations_done;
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

int64_t measure_counted(const char *counter)
{
	const struct kstat *entry = kstat_find(&moved, counter);

	return entry && entry->kind == KSTAT_COUNTER ? (int64_t)entry->value : -1;
}

uint32_t measure_operations(void)
{
	return operations_done;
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
