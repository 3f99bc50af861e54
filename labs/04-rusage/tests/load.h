/*
 * What lab 4's programs share: loads, and readings of usage in microseconds. A case tells the host what it
 * was charged, and puts the timer "ran" around the load, so that the host knows the truth.
 */
#pragma once

#include <sys/resource.h>

#include "labs/support/lab.h"

#define TICK (10 * MILLISECOND)
#define TURNS_PER_MICROSECOND 25 /* of compute()'s loop, under the grader's Bochs */

static inline struct rusage usage_of(int who)
{
	struct rusage usage;

	memset(&usage, 0xff, sizeof usage);
	must(getrusage(who, &usage));
	return usage;
}

/* What a field of this process's own usage has risen by. */
#define since(before, field) (usage_of(RUSAGE_SELF).field - (before).field)

static inline long long total(struct rusage usage)
{
	expect_between(usage.ru_utime.tv_usec, 0, SECOND - 1);
	expect_between(usage.ru_stime.tv_usec, 0, SECOND - 1);
	return microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
}

static inline long long own_time(void)
{
	return total(usage_of(RUSAGE_SELF));
}

static inline long long childrens_time(void)
{
	return total(usage_of(RUSAGE_CHILDREN));
}

static inline struct rusage collect(pid_t child)
{
	struct rusage usage;
	int status;

	memset(&usage, 0xff, sizeof usage);
	expect_equal(wait4(child, &status, 0, &usage), child);
	expect_equal(status, 0);
	return usage;
}

/* A fixed amount of work in user mode, two instructions a turn, whoever else is running. */
static inline void compute(long long duration)
{
	unsigned turns = duration * TURNS_PER_MICROSECOND;

	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

static inline void timed_compute(long long duration)
{
	start_timer("ran");
	compute(duration);
	stop_timer("ran");
}

/* Nearly all of this is system time. */
static inline void copy_for(long long duration)
{
	static char buffer[32 * KB];
	int zero = must(open("/dev/zero", O_RDONLY));

	for (long long end = now() + duration; now() < end;)
		must(read(zero, buffer, sizeof buffer));
	close(zero);
}

/* Sleeps end only at ticks. */
static inline void await_tick(void)
{
	sleep_for(200);
}

/* A column of /dev/procs, counted back from the name: 1 is CPU_MS, and 2 the pages that are mapped. */
static inline long long listed(pid_t pid, int column)
{
	FILE *table = fopen("/dev/procs", "r");
	long long found = -1;
	char line[128];

	expect(table != NULL);
	while (fgets(line, sizeof line, table)) {
		if (atoi(line) == pid) {
			for (int i = 0; i < column; i++)
				*strrchr(line, ' ') = '\0';
			found = strtoll(strrchr(line, ' '), NULL, 10);
		}
	}
	fclose(table);
	return found;
}

/* Reads all that the case will need, so that no timer runs while it waits for the disk. */
static inline void warm_up(void)
{
	char buffer[PAGE];
	int program = must(open(this_program, O_RDONLY));

	while (must(read(program, buffer, sizeof buffer)) > 0)
		continue;
	close(program);
	close(must(open("/dev/zero", O_RDONLY)));
}
