/* Clocks and dates. Local time is UTC. */
#pragma once

#include "abi/time.h"
#include <sys/types.h>

#define CLOCKS_PER_SEC 1000000

struct tm {
	int tm_sec, tm_min, tm_hour;
	int tm_mday; /* from 1 */
	int tm_mon;  /* from 0 */
	int tm_year; /* since 1900 */
	int tm_wday; /* Sunday is 0 */
	int tm_yday; /* from 0 */
	int tm_isdst;
	long tm_gmtoff;
	const char *tm_zone;
};

time_t time(time_t *result);
clock_t clock(void);
int clock_gettime(clockid_t clock, struct timespec *time);
int clock_settime(clockid_t clock, const struct timespec *time);
int nanosleep(const struct timespec *duration, struct timespec *remaining);

struct tm *gmtime(const time_t *when);
struct tm *gmtime_r(const time_t *when, struct tm *date);
struct tm *localtime(const time_t *when);
struct tm *localtime_r(const time_t *when, struct tm *date);
time_t timegm(struct tm *date);
time_t mktime(struct tm *date);

size_t strftime(char *text, size_t size, const char *format, const struct tm *date);
char *asctime(const struct tm *date);
char *ctime(const time_t *when);
