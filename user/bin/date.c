/* date: prints or sets the date, always in UTC. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>

#define CONVERSION_SIZE 64
#define FIRST_YEAR_IN_1900S 69 /* of two-digit years, as POSIX has it */

const char usage_text[] = "date [-uIR] [-d DATE | -r FILE | -s DATE] [+FORMAT]\n"
                          "       date MMDDhhmm[[CC]YY][.ss]\n"
                          "  -d  show DATE: 'YYYY-MM-DD [hh:mm[:ss]]' or @SECONDS\n"
                          "  -r  show when FILE was modified\n"
                          "  -s  set the clock, until the next boot";

static _Noreturn void bad_date(const char *text)
{
	errx(1, "invalid date '%s'; write it like '2001-12-31 23:59:00'", text);
}

/* timegm() would quietly turn 30 February into a day in March. */
static time_t to_seconds(struct tm given, const char *text)
{
	struct tm date = given;
	time_t seconds = timegm(&date);

	if (date.tm_mon != given.tm_mon || date.tm_mday != given.tm_mday || date.tm_hour != given.tm_hour ||
	    date.tm_min != given.tm_min || date.tm_sec != given.tm_sec)
		bad_date(text);
	return seconds;
}

static time_t parse_date(const char *text)
{
	struct tm date = { 0 };
	int end = 0;

	if (*text == '@') {
		const char *problem;
		time_t seconds = strtonum(text + 1, INT64_MIN, INT64_MAX, &problem);

		if (problem)
			bad_date(text);
		return seconds;
	}
	/* The date may stop at any %n. */
	sscanf(text, "%4d-%2d-%2d%n%*1[ T]%2d:%2d%n:%2d%n", &date.tm_year, &date.tm_mon, &date.tm_mday, &end,
	       &date.tm_hour, &date.tm_min, &end, &date.tm_sec, &end);
	if (end == 0 || (text[end] && strcmp(text + end, "Z") != 0 && strcmp(text + end, " UTC") != 0))
		bad_date(text);
	date.tm_year -= 1900;
	date.tm_mon--;
	return to_seconds(date, text);
}

/* MMDDhhmm[[CC]YY][.ss] */
static time_t parse_digits(const char *text, time_t now)
{
	size_t digits = strspn(text, "0123456789"), year_digits = digits - strlen("MMDDhhmm");
	const char *problem = NULL;
	struct tm date = *gmtime(&now);
	int year = 0;

	date.tm_sec = text[digits] == '.' ? strtonum(text + digits + 1, 0, 59, &problem) : 0;
	if ((year_digits != 0 && year_digits != 2 && year_digits != 4) || problem ||
	    !strchr(".", text[digits]))
		bad_date(text);
	sscanf(text, "%2d%2d%2d%2d%d", &date.tm_mon, &date.tm_mday, &date.tm_hour, &date.tm_min, &year);
	date.tm_mon--;
	if (year_digits == 4)
		date.tm_year = year - 1900;
	else if (year_digits == 2)
		date.tm_year = year < FIRST_YEAR_IN_1900S ? year + 100 : year;
	return to_seconds(date, text);
}

/* One conversion at a time, since strftime() knows nothing of %N, the nanoseconds. */
static void print_date(const char *format, struct timespec when)
{
	const struct tm *date = gmtime(&when.tv_sec);

	if (!date)
		errx(1, "the date is out of range");
	while (*format) {
		char piece[CONVERSION_SIZE] = "", text[CONVERSION_SIZE];
		size_t length = 1;

		if (*format == '%' && format[1])
			length = strchr("-_0EO", format[1]) && format[2] ? 3 : 2;
		format += strlen(strncat(piece, format, length));
		if (strcmp(piece, "%N") == 0)
			print("%09ld", when.tv_nsec);
		else
			print_bytes(text, strftime(text, sizeof(text), piece, date));
	}
	print_char('\n');
}

static struct timespec modification_time(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		err(1, "%s", path);
	return status.st_mtim;
}

int main(int argc, char **argv)
{
	const char *format = "%a %b %e %T %Z %Y";
	struct timespec when;
	bool setting = false;

	if (clock_gettime(CLOCK_REALTIME, &when) < 0)
		err(1, "cannot read the clock");
	for (int option; (option = next_option(argc, argv, "d:Ir:Rs:u")) != -1;) {
		if (option == 'd' || option == 's')
			when = (struct timespec){ .tv_sec = parse_date(optarg) };
		else if (option == 'r')
			when = modification_time(optarg);
		else if (option != 'u')
			format = option == 'I' ? "%F" : "%a, %d %b %Y %T %z";
		setting |= option == 's';
	}
	if (optind + 1 < argc)
		usage_error();
	if (optind < argc && *argv[optind] == '+') {
		format = argv[optind] + 1;
	} else if (optind < argc) {
		when = (struct timespec){ .tv_sec = parse_digits(argv[optind], time(NULL)) };
		setting = true;
	}
	if (setting && clock_settime(CLOCK_REALTIME, &when) < 0)
		err(1, "cannot set the clock");
	print_date(format, when);
	return finish();
}
