/* scaling: does an operation cost more under ten times the load? `make scaling` runs this and reads it. */
#include "scaling.h"
#include <stdlib.h>

#define GROWTH 10
#define STRIDE 7919 /* a prime that divides no load */

const char usage_text[] = "scaling";

static const char *load_unit;
static uint32_t load;

void report_row(const char *name, int64_t time)
{
	row_at(name, load_unit, load);
	figure("time", "us", time, MICROSECOND, 3);
}

void time_row(const char *name, void (*operation)(void))
{
	report_row(name, measure_loop(operation, 1));
}

void at_both_loads(const char *unit, uint32_t small, void (*step)(uint32_t load))
{
	load_unit = unit;
	step(load = small);
	step(load = GROWTH * small);
}

uint32_t next_scattered(uint32_t count)
{
	static uint32_t last;

	return last = (last + STRIDE) % count;
}

static const struct test tests[] = {
	{ "processes", scale_processes, "Children of one parent, each asleep with a timer pending." },
	{ "open-files", scale_open_files, "Different files, all open in one process." },
	{ "cached-names", scale_cached_names, "Files in one directory, whose names and vnodes are cached." },
	{ "file-size", scale_file_size, "One file, all of it in the cache." },
	{ "directory", scale_directory, "A directory is filled from empty, searched, and emptied." },
};

int main(int argc, char **argv)
{
	tests_start(argv);
	if (argc > 1)
		usage_error();
	measure_least_time = 100 * MILLISECOND;
	return suite_run(&(struct suite){ "scaling", tests, COUNT_OF(tests) }, PRINT_RESULT_LINES)
	               ? EXIT_SUCCESS
	               : EXIT_FAILURE;
}
