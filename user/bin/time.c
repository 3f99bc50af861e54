/*
 * time: runs a command and reports what it used, in the C shell's format:
 *
 *	0.0u 9.1s 1:44.95 8.6% 0+0k 3+5548io 0pf+0w
 *
 * User and system seconds, elapsed time, the processor's share of it, average shared + private memory,
 * sectors read + written, page faults that read the disk + swaps.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>

#define SECOND 1000000LL /* every time here is in microseconds */
#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

const char usage_text[] = "time [-p|-v] COMMAND [ARGUMENT...]\n"
                          "  -p  real, user and sys, as POSIX has them\n"
                          "  -v  every figure, with times to the microsecond";

static long long microseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec;
}

static long long now(void)
{
	struct timespec time = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec / 1000;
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

/* Returns the command's wait status. */
static int run(char **command, struct rusage *usage)
{
	pid_t child = fork();
	int status;

	if (child < 0)
		err(STATUS_NOT_RUNNABLE, "fork");
	if (child == 0) {
		execvp(*command, command);
		err(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE, "%s", *command);
	}
	/* Control-C ends the command, and we still report on it. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	if (wait4(child, &status, 0, usage) < 0)
		err(STATUS_NOT_RUNNABLE, "wait");
	return status;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int form = 0;

	for (int option; (option = next_option(argc, argv, "+pv")) != -1;)
		form = option;
	if (optind == argc)
		usage_error();

	long long started = now();
	int status = run(argv + optind, &usage);
	long long elapsed = now() - started;

	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	if (WIFSIGNALED(status))
		warnx("%s: %s", argv[optind], strsignal(WTERMSIG(status)));
	if (form)
		print_times(elapsed, &usage, form == 'v' ? 6 : 2);
	else
		print_summary(elapsed, &usage);
	if (form == 'v')
		print_counts(&usage);
	return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
