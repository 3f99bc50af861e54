/* How the kernel's counters move over an interval, for vmstat, iostat and top. Failures end the program. */
#pragma once

#include <kstat.h>

#define PAGE_KB 4

/* Starts zeroed, which stands for the moment of boot. */
struct interval {
	struct kstat_list before, after;
	long long ended, length; /* in microseconds */
};

/* Makes it the interval from its own end until now. */
void interval_advance(struct interval *interval);

/* A value at the end; how far a counter moved; and that for each second. */
unsigned interval_level(const struct interval *interval, const char *name);
long long interval_change(const struct interval *interval, const char *name);
long long interval_rate(const struct interval *interval, const char *name);

/* The percentage of clock ticks that went to "cpu.user_ticks", "cpu.system_ticks" or "cpu.idle_ticks". */
unsigned interval_share(const struct interval *interval, const char *name);

/* Microseconds, from seconds such as "2" or "0.25". */
long long parse_interval(const char *text);

/*
 * A whole main() for "[SECONDS [COUNT]]": prints a line for the time since boot, then one for each interval.
 */
int report_intervals(int argc, char **argv, const char *heading, void (*print_line)(const struct interval *));
