/* kprof: profiles the kernel while a command runs, and prints where the time went, function by function. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/watch.h>

#define DEFAULT_RATE 1024
#define DEFAULT_LINES 15
#define DEEPEST 128
#define NAME_SIZE 64
#define FEW_SAMPLES 100

const char usage_text[] = "kprof [-e] [-r RATE] [-n LINES] [-o FILE] COMMAND [ARGUMENT...]\n"
                          "  -e  count every call and time it exactly (needs a kernel built with PROFILE=1)\n"
                          "  -r  samples a second: a power of two from 2 to 8192; 1024 by default\n"
                          "  -n  how many functions to list; 15 by default\n"
                          "  -o  also save the whole profile, for `tools/metrix profile`";

struct function {
	char *name;
	unsigned address;
	long long self, total, calls;
};

static struct function *functions;
static size_t function_count;

static bool exact;
static char unit[NAME_SIZE];
static long long rate = DEFAULT_RATE, elapsed, probe_cost, overflow;
static long long in_kernel, in_user, in_idle, masked;

/* Static functions in different files may share a name, so it is the address that tells them apart. */
static size_t find_function(unsigned address, const char *name)
{
	for (size_t i = 0; i < function_count; i++)
		if (functions[i].address == address && (address || strcmp(functions[i].name, name) == 0))
			return i;

	/* gcc marks a function whose parameters it has changed. */
	const char *mark = strstr(name, ".isra") ? strstr(name, ".isra") : strstr(name, ".constprop");
	functions = make_room(functions, function_count, sizeof *functions);
	functions[function_count] =
	        (struct function){ .name = must_copy(name, mark ? (size_t)(mark - name) : strlen(name)),
		                   .address = address };
	return function_count++;
}

static bool has_namesake(const struct function *function)
{
	for (size_t i = 0; i < function_count; i++)
		if (&functions[i] != function && strcmp(functions[i].name, function->name) == 0)
			return true;
	return false;
}

/* Nodes come parents first, so `chain` holds the callers of each. Its first element is not a function. */
static void add_node(unsigned depth, long long self, unsigned calls, unsigned address, const char *name)
{
	static size_t chain[DEEPEST];

	if (depth == 0 && (strcmp(name, "[user]") == 0 || strcmp(name, "[idle]") == 0)) {
		*(strcmp(name, "[user]") == 0 ? &in_user : &in_idle) += self;
		return;
	}
	if (strcmp(name, "[masked]") == 0) {
		masked += self;
		depth--; /* it goes to the function that held it up */
	} else {
		chain[depth] = find_function(address, name);
	}
	in_kernel += self;
	functions[chain[depth]].self += self;
	functions[chain[depth]].calls += calls;
	for (unsigned level = depth > 0; level <= depth; level++) {
		unsigned first = depth > 0;

		while (chain[first] != chain[level])
			first++;
		if (first == level) /* a function that calls itself counts once */
			functions[chain[level]].total += self;
	}
}

static void parse_line(const char *line)
{
	char name[NAME_SIZE];
	unsigned depth, calls, address;
	long long self;

	if (sscanf(line, "node %u %lld %u %x %63s", &depth, &self, &calls, &address, name) == 5 &&
	    depth < DEEPEST) {
		add_node(depth, self, calls, address, name);
		return;
	}
	sscanf(line, "unit %63s", unit);
	sscanf(line, "rate %lld", &rate);
	sscanf(line, "elapsed %lld", &elapsed);
	sscanf(line, "probe %lld", &probe_cost);
	sscanf(line, "overflow %lld", &overflow);
}

static void read_profile(FILE *device, FILE *saved)
{
	char line[2 * NAME_SIZE];

	while (fgets(line, sizeof line, device)) {
		if (saved)
			fputs(line, saved);
		parse_line(line);
	}
	if (ferror(device))
		err(1, "reading %s", _PATH_KPROF);
}

static int by_self(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return a->self != b->self ? (a->self < b->self ? 1 : -1) : strcmp(a->name, b->name);
}

static const char *percent(long long part, long long whole)
{
	return decimal_text(100 * part, whole, 1);
}

static void print_summary(void)
{
	long long all = in_kernel + in_user + in_idle, lost = elapsed * rate / SECOND - all;

	fprintf(stderr, "%lld %s at %lld a second: kernel %s%%, user %s%%, idle %s%%\n", all, unit, rate,
	        percent(in_kernel, all), percent(in_user, all), percent(in_idle, all));
	if (exact) {
		fprintf(stderr, "Each probe's cost, %lld %s, has been subtracted.\n", probe_cost, unit);
	} else {
		fprintf(stderr,
		        "Cannot see into masked code: %lld samples (%s%% of the kernel's) went to its end.\n",
		        masked, percent(masked, in_kernel));
		if (lost > 1)
			fprintf(stderr, "%lld samples (%s%%) never came.\n", lost, percent(lost, all + lost));
		if (in_kernel < FEW_SAMPLES)
			fprintf(stderr, "Few samples are in the kernel: run longer, or use -r 8192.\n");
	}
	if (overflow)
		fprintf(stderr, "The call tree filled up: %lld times, a function went to its caller.\n",
		        overflow);
}

static void print_functions(size_t lines)
{
	qsort(functions, function_count, sizeof *functions, by_self);
	fprintf(stderr, " self%% total%% %11s", unit);
	if (exact)
		fprintf(stderr, " %9s %9s", "calls", "us/call");
	fprintf(stderr, "  function\n");
	for (const struct function *row = functions; row < functions + function_count && lines > 0; row++) {
		if (row->total <= 0 && row->calls == 0)
			continue;
		lines--;
		fprintf(stderr, "%6s %6s %11s", percent(row->self, in_kernel), percent(row->total, in_kernel),
		        decimal_text(row->self, 1, 0));
		if (exact)
			fprintf(stderr, " %9lld %9s", row->calls,
			        decimal_text(row->self * 1000, row->calls * (rate / 1000), 2));
		fprintf(stderr, has_namesake(row) ? "  %s@%x\n" : "  %s\n", row->name, row->address);
	}
}

static void start_profile(int device)
{
	char request[NAME_SIZE] = "exact";

	if (!exact)
		snprintf(request, sizeof request, "sample %lld", rate);
	if (write(device, request, strlen(request)) > 0)
		return;
	if (errno == ENOSYS)
		errx(1, "-e needs a kernel with probes: `tools/metrix run --profile`, or `make PROFILE=1`");
	if (errno == EBUSY)
		errx(1, "another profile is being taken");
	if (errno == ERANGE || errno == EINVAL)
		errx(1, "the rate must be a power of two from 2 to 8192");
	err(1, _PATH_KPROF);
}

int main(int argc, char **argv)
{
	const char *path = NULL;
	size_t lines = DEFAULT_LINES;

	for (int option; (option = next_option(argc, argv, "+er:n:o:")) != -1;) {
		if (option == 'e')
			exact = true;
		else if (option == 'r')
			rate = parse_count(optarg);
		else if (option == 'n')
			lines = parse_count(optarg);
		else
			path = optarg;
	}
	if (optind == argc)
		usage_error();
	watch_check_output(path, argv + optind);

	int device = open(_PATH_KPROF, O_RDWR | O_CLOEXEC);
	if (device < 0)
		err(1, errno == EACCES ? "only root may profile the kernel: %s" : "%s", _PATH_KPROF);
	/* Emptied only later, so that a profile that cannot start does not destroy the last one. */
	FILE *saved = path ? fopen(path, "ae") : NULL, *profile = fdopen(device, "r");
	if (!profile || (path && !saved))
		err(1, "%s", profile ? path : _PATH_KPROF);

	start_profile(device);
	int status = watch_finish(watch_start(argv + optind), argv[optind], NULL);
	ungetc(getc(profile), profile); /* the first read stops it */

	if (saved && !(saved = freopen(path, "w", saved)))
		err(1, "%s", path);
	read_profile(profile, saved);
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	print_summary();
	print_functions(lines);
	if (saved && (ferror(saved) | fclose(saved)))
		err(1, "%s", path);
	return status;
}
