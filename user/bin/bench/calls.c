/* Single system calls that do almost nothing, so that their time is the price of entering the kernel. */
#include "bench.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#define ORDINARY_USER 1
#define PATIENCE (100 * MILLISECOND) /* several clock ticks */

static pid_t own_pid;
static uid_t own_uid;
static int null_device;
static struct timeval now;
static struct rusage usage;

static int64_t in_nanoseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static void call_getpid(void)
{
	check(getpid() == own_pid, "getpid gave the wrong number");
}

void time_getpid(void)
{
	own_pid = getpgrp(); /* a benchmark leads its group */
	time_operations(call_getpid, 1);
}

static void call_setuid(void)
{
	check(setuid(own_uid) == 0, "setuid refused our own number");
}

void time_setuid(void)
{
	own_uid = getuid();
	time_operations(call_setuid, 1);
	if (own_uid == 0 && setuid(ORDINARY_USER) == 0)
		check(getuid() == ORDINARY_USER, "setuid did nothing");
	if (getuid() != 0)
		check(setuid(0) < 0, "setuid made an ordinary user root");
}

static void call_gettimeofday(void)
{
	check(gettimeofday(&now, NULL) == 0, "gettimeofday failed");
}

void time_gettimeofday(void)
{
	call_gettimeofday();
	int64_t start = in_nanoseconds(now);

	time_operations(call_gettimeofday, 1);
	check(now.tv_usec >= 0 && now.tv_usec < SECOND / MICROSECOND, "the microseconds are out of range");
	check(in_nanoseconds(now) > start, "the time of day did not advance");
}

static void write_null(void)
{
	check(write(null_device, "", 1) == 1, "/dev/null refused a byte");
}

void time_null_write(void)
{
	char byte;

	null_device = must(open("/dev/null", O_RDWR), "/dev/null");
	time_operations(write_null, 1);
	check(read(null_device, &byte, 1) == 0, "/dev/null is not empty");
}

static void call_getrusage(void)
{
	check(getrusage(RUSAGE_SELF, &usage) == 0, "getrusage failed");
}

static int64_t cpu_time(void)
{
	call_getrusage();
	return in_nanoseconds(usage.ru_utime) + in_nanoseconds(usage.ru_stime);
}

static bool cpu_time_grows(void)
{
	int64_t start = cpu_time(), deadline = measure_now() + PATIENCE;

	while (cpu_time() == start && measure_now() < deadline)
		continue;
	return cpu_time() > start;
}

void time_getrusage(void)
{
	need_lab(4, cpu_time_grows());
	time_operations(call_getrusage, 1);
}

static void thousand_nops(void)
{
	__asm__ volatile(".rept 1000; nop; .endr");
}

void time_nops(void)
{
	time_operations(thousand_nops, 1);
}
