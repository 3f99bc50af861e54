/*
 * Dates. There are no time zones: local time is UTC.
 *
 * The arithmetic counts years from March, which puts the leap day last; the months from March on then
 * follow a pattern of 153 days in every five.
 */
#include <errno.h>
#include <limits.h>
#include <time.h>

#define SECONDS_PER_DAY 86400
#define DAYS_PER_400_YEARS 146097
#define DAYS_BEFORE_EPOCH 719468 /* from 1 March of the year 0 to 1 January 1970 */
#define EPOCH_WEEKDAY 4          /* a Thursday */
#define MARCH 2

static long long floor_divide(long long dividend, int divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

/* Days from the epoch to the first of a month. January is 0, and months beyond a year carry over. */
static long long days_to_month(long long year, long long month)
{
	long long carry = floor_divide(month - MARCH, 12);
	int since_march = month - MARCH - carry * 12;

	year += carry;
	return year * 365 + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400) +
	       (153 * since_march + 2) / 5 - DAYS_BEFORE_EPOCH;
}

struct tm *gmtime_r(const time_t *when, struct tm *date)
{
	long long day = floor_divide(*when, SECONDS_PER_DAY);
	int second = (*when % SECONDS_PER_DAY + SECONDS_PER_DAY) % SECONDS_PER_DAY;
	/* The average length of a year gives an estimate that is at most one off. */
	long long year = 1970 + floor_divide(day * 400, DAYS_PER_400_YEARS) + 1;

	while (days_to_month(year, 0) > day)
		year--;
	if (year - 1900 < INT_MIN || year - 1900 > INT_MAX) {
		errno = EOVERFLOW;
		return NULL;
	}

	int day_of_year = day - days_to_month(year, 0);
	int month = day_of_year / 31;

	if (days_to_month(year, month + 1) <= day)
		month++;
	*date = (struct tm){
		.tm_sec = second % 60,
		.tm_min = second / 60 % 60,
		.tm_hour = second / 3600,
		.tm_mday = day - days_to_month(year, month) + 1,
		.tm_mon = month,
		.tm_year = year - 1900,
		.tm_wday = (day % 7 + 7 + EPOCH_WEEKDAY) % 7,
		.tm_yday = day_of_year,
		.tm_zone = "UTC",
	};
	return date;
}

struct tm *gmtime(const time_t *when)
{
	static struct tm date;

	return gmtime_r(when, &date);
}

struct tm *localtime_r(const time_t *when, struct tm *date)
{
	return gmtime_r(when, date);
}

struct tm *localtime(const time_t *when)
{
	return gmtime(when);
}

time_t timegm(struct tm *date)
{
	long long day = days_to_month(date->tm_year + 1900ll, date->tm_mon) + date->tm_mday - 1;
	time_t when = day * SECONDS_PER_DAY + date->tm_hour * 3600ll + date->tm_min * 60ll + date->tm_sec;

	return gmtime_r(&when, date) ? when : -1;
}

time_t mktime(struct tm *date)
{
	return timegm(date);
}
