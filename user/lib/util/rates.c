/* An interval is two readings of /dev/kstat. Rates use the time that really passed between them. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/rates.h>
#include <util/watch.h>

#define LINES_PER_HEADING 20
#define SHORTEST_INTERVAL (SECOND / 100)
#define LONGEST_SECONDS 86400

void interval_advance(struct interval *interval)
{
	long long now = watch_clock();

	kstat_free(&interval->before);
	interval->before = interval->after;
	if (kstat_read(&interval->after) < 0)
		err(1, KSTAT_DEVICE);
	interval->length = now - interval->ended;
	interval->ended = now;
}

unsigned interval_level(const struct interval *interval, const char *name)
{
	const struct kstat *entry = kstat_find(&interval->after, name);

	if (!entry)
		errx(1, "this kernel has no counter %s", name);
	return entry->value;
}

long long interval_change(const struct interval *interval, const char *name)
{
	const struct kstat *before = kstat_find(&interval->before, name);

	return (uint32_t)(interval_level(interval, name) - (before ? before->value : 0));
}

long long interval_rate(const struct interval *interval, const char *name)
{
	return (interval_change(interval, name) * SECOND + interval->length / 2) / interval->length;
}

unsigned interval_share(const struct interval *interval, const char *name)
{
	long long ticks = interval_change(interval, "clock.ticks");

	return ticks ? (interval_change(interval, name) * 100 + ticks / 2) / ticks : 0;
}

long long parse_interval(const char *text)
{
	const char *next = text;
	long long time = 0;

	for (; *next >= '0' && *next <= '9' && time <= LONGEST_SECONDS * SECOND; next++)
		time = time * 10 + (*next - '0') * SECOND;
	if (*next == '.')
		for (long long unit = SECOND / 10; *++next >= '0' && *next <= '9'; unit /= 10)
			time += (*next - '0') * unit;
	if (*next || time < SHORTEST_INTERVAL || time > LONGEST_SECONDS * SECOND)
		errx(1, "'%s' is not a number of seconds from 0.01 to %d", text, LONGEST_SECONDS);
	return time;
}

int report_intervals(int argc, char **argv, const char *heading, void (*print_line)(const struct interval *))
{
	struct interval interval = { 0 };

	next_option(argc, argv, "");
	if (argc - optind > 2)
		usage_error();

	long long pause = optind < argc ? parse_interval(argv[optind]) : 0;
	long long count = optind + 1 < argc ? parse_count(argv[optind + 1]) : pause ? INT64_MAX : 1;

	for (long long line = 0; line < count; line++) {
		if (line > 0)
			nanosleep(&(struct timespec){ .tv_sec = pause / SECOND,
			                              .tv_nsec = pause % SECOND * 1000 },
			          NULL);
		interval_advance(&interval);
		if (line == 0 || (line % LINES_PER_HEADING == 0 && isatty(STDOUT_FILENO)))
			print("%s\n", heading);
		print_line(&interval);
		print_flush();
	}
	return finish();
}
