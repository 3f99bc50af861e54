/* sleep: waits for the sum of its arguments. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>

#define NANOSECONDS_PER_SECOND 1000000000
#define FOREVER INT32_MAX /* seconds; longer times are cut to this, so that nothing overflows */

const char usage_text[] = "sleep NUMBER[s|m|h|d]...   (such as 2, 0.25 or 1.5m)";

static void add_duration(struct timespec *total, const char *text)
{
	static const char units[] = "smhd";
	static const int unit_seconds[] = { 1, 60, 60 * 60, 24 * 60 * 60 };
	long long seconds = 0, nanoseconds = 0;
	const char *next = text;

	for (; isdigit(*next); next++)
		seconds = MIN(seconds * 10 + (*next - '0'), FOREVER);
	if (*next == '.')
		for (int weight = NANOSECONDS_PER_SECOND / 10; isdigit(*++next); weight /= 10)
			nanoseconds += (*next - '0') * weight;

	const char *unit = *next ? strchr(units, *next++) : units;

	if (!unit || *next || !strpbrk(text, "0123456789"))
		errx(1, "invalid time '%s'; write it like 2, 0.25 or 1.5m", text);
	nanoseconds = nanoseconds * unit_seconds[unit - units] + total->tv_nsec;
	total->tv_sec += seconds * unit_seconds[unit - units] + nanoseconds / NANOSECONDS_PER_SECOND;
	total->tv_nsec = nanoseconds % NANOSECONDS_PER_SECOND;
}

int main(int argc, char **argv)
{
	struct timespec duration = { 0 };

	next_option(argc, argv, "");
	if (optind == argc)
		usage_error();
	for (; optind < argc; optind++)
		add_duration(&duration, argv[optind]);
	while (nanosleep(&duration, &duration) < 0)
		if (errno != EINTR)
			err(1, "cannot sleep");
	return finish();
}
