/*
 * time: runs a command and reports what it used, in the C shell's format:
 *
 *	0.0u 9.1s 1:44.95 8.6% 0+0k 3+5548io 0pf+0w
 *
 * User and system seconds, elapsed time, the processor's share of it, average shared + private memory,
 * sectors read + written, page faults that read the disk + swaps.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/watch.h>

const char usage_text[] = "time [-p|-v] COMMAND [ARGUMENT...]\n"
                          "  -p  real, user and sys, as POSIX has them\n"
                          "  -v  every figure, with times to the microsecond";

static long long microseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec;
}

/* Prints seconds, cut off after `decimals` places. */
static void print_seconds(const char *before, long long time, int decimals, const char *after)
{
	char fraction[sizeof("000000")];

	snprintf(fraction, sizeof(fraction), "%06u", (unsigned)(time % SECOND));
	fprintf(stderr, "%s%lld.%.*s%s", before, time / SECOND, decimals, fraction, after);
}

static void print_times(long long elapsed, const struct rusage *usage, int decimals)
{
	print_seconds("real ", elapsed, decimals, "\n");
	print_seconds("user ", microseconds(usage->ru_utime), decimals, "\n");
	print_seconds("sys ", microseconds(usage->ru_stime), decimals, "\n");
}

static void print_counts(const struct rusage *usage)
{
	fprintf(stderr, "largest_kb %ld\nminor_faults %ld\nmajor_faults %ld\n", usage->ru_maxrss,
	        usage->ru_minflt, usage->ru_majflt);
	fprintf(stderr, "sectors_read %ld\nsectors_written %ld\nsignals %ld\n", usage->ru_inblock,
	        usage->ru_oublock, usage->ru_nsignals);
	fprintf(stderr, "voluntary_switches %ld\ninvoluntary_switches %ld\n", usage->ru_nvcsw,
	        usage->ru_nivcsw);
}

static void print_summary(long long elapsed, const struct rusage *usage)
{
	long long busy = microseconds(usage->ru_utime) + microseconds(usage->ru_stime);
	long long per_mille = elapsed > 0 ? busy * 1000 / elapsed : 0;
	long long minutes = elapsed / (60 * SECOND), rest = elapsed % (60 * SECOND);
	long ticks = busy * CLK_TCK / SECOND; /* the memory figures are kilobytes summed over ticks */

	print_seconds("", microseconds(usage->ru_utime), 1, "u ");
	print_seconds("", microseconds(usage->ru_stime), 1, "s ");
	fprintf(stderr, "%lld:", minutes);
	print_seconds(rest < 10 * SECOND ? "0" : "", rest, 2, " ");
	fprintf(stderr, "%lld.%lld%% %ld+%ldk %ld+%ldio %ldpf+%ldw\n", per_mille / 10, per_mille % 10,
	        ticks ? usage->ru_ixrss / ticks : 0, ticks ? (usage->ru_idrss + usage->ru_isrss) / ticks : 0,
	        usage->ru_inblock, usage->ru_oublock, usage->ru_majflt, usage->ru_nswap);
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int form = 0;

	for (int option; (option = next_option(argc, argv, "+pv")) != -1;)
		form = option;
	if (optind == argc)
		usage_error();

	long long started = watch_clock();
	int status = watch_finish(watch_start(argv + optind), argv[optind], &usage);
	long long elapsed = watch_clock() - started;

	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	if (form)
		print_times(elapsed, &usage, form == 'v' ? 6 : 2);
	else
		print_summary(elapsed, &usage);
	if (form == 'v')
		print_counts(&usage);
	return status;
}
