/* Interval timers. A timeval has 32-bit seconds: for dates, use clock_gettime. */
#pragma once

#include <time.h>

int gettimeofday(struct timeval *time, void *zone);
int setitimer(int which, const struct itimerval *value, struct itimerval *old_value);
