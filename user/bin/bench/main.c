/*
 * bench: the benchmarks of three papers and a few more, in one binary for Metrix and Linux (docs/bench.md).
 * This file reads the command line and runs the chosen rows; rows.c lists them all.
 */
#include "bench.h"
#include "user/lib/util/measure_report.h"
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>
#include <util/path.h>

#define AB_RUNS 10
#define AB_WORDS 4 /* ab KNOB A B */
#define MOST_MILLISECONDS 10000

const char usage_text[] = "bench [-cklr] [-d DIRECTORY] [-D DISK] [-n RUNS] [-t MS] [TEST...]\n"
                          "       bench [options] ab KNOB A B TEST...\n"
                          "  -l  list the tests and their groups      -k  show the counters that moved\n"
                          "  -c  print CSV                            -r  print result lines for the host\n"
                          "  -d  make files there, not in /tmp        -D  the disk that the raw rows read\n"
                          "  -n  run everything so many times         -t  time each for so long (20 ms)";

TEST_SETTING const struct benchmark *benchmark;
TEST_SETTING char raw_device[SETTING_SIZE];
TEST_SETTING bool show_counters;

static struct choice *choices;
static size_t choice_count;

/* Adds the benchmark or the group of that name, or with NULL all of them. */
static void choose(const char *name)
{
	size_t before = choice_count;

	for (const struct group *group = groups; group < groups + group_count; group++) {
		for (const struct benchmark *one = group->benchmarks; one < group->benchmarks + group->count;
		     one++) {
			if (!name || strcmp(name, group->name) == 0 || strcmp(name, one->name) == 0) {
				choices = make_room(choices, choice_count, sizeof *choices);
				choices[choice_count++] = (struct choice){ group, one };
			}
		}
	}
	if (choice_count == before)
		errx(failure_status, "there is no test called '%s'; `bench -l` lists them", name);
}

static bool starts_group(size_t index)
{
	return index == 0 || choices[index].group != choices[index - 1].group;
}

static void list_choices(void)
{
	for (size_t i = 0; i < choice_count; i++) {
		if (starts_group(i))
			print("%s: %s\n", choices[i].group->name, choices[i].group->description);
		print("  %-18s %s\n", choices[i].benchmark->name, choices[i].benchmark->description);
	}
}

/* The time of a wrong answer means nothing, and later failures are the first one's consequences. */
static void keep_first_failure(void)
{
	size_t first = 0;

	/* A failure is the one kind of result that names no row. */
	while (*results.list[first].series)
		first++;
	results.list[0] = results.list[first];
	strlcpy(results.list[0].series, benchmark->name, LABEL_SIZE);
	results.count = 1;
}

bool run_choice(struct choice choice, void (*run)(void))
{
	benchmark = choice.benchmark;
	results_begin(choice.group->name);
	row(benchmark->name);
	print_flush();
	tcdrain(STDOUT_FILENO);
	tcdrain(STDERR_FILENO);
	bool passed = test_isolate(run);

	if (!passed)
		keep_first_failure();
	return passed;
}

/* A table shows the progress by itself. */
static void show_progress(size_t done, size_t all, const char *name)
{
	if (output_format != TABLE)
		fprintf(stderr, "test %zu of %zu: %s\n", done + 1, all, name);
}

static bool run_all(int runs)
{
	bool passed = true;

	for (size_t done = 0; done < runs * choice_count; done++) {
		size_t index = done % choice_count;
		struct choice choice = choices[index];

		if (starts_group(index) && (done == index || output_format == TABLE)) {
			results_begin(choice.group->name);
			test_remark("%s", choice.group->description);
			output_results();
		}
		show_progress(done, runs * choice_count, choice.benchmark->name);
		passed &= run_choice(choice, choice.benchmark->run);
		output_results();
	}
	return passed;
}

static bool compare_all(int runs)
{
	bool passed = true;

	for (size_t i = 0; i < choice_count; i++) {
		show_progress(i, choice_count, choices[i].benchmark->name);
		passed &= ab_compare(choices[i], runs);
	}
	return passed;
}

static int parse_option(int letter, int most)
{
	const char *problem;
	int value = strtonum(optarg, 1, most, &problem);

	if (problem)
		errx(failure_status, "-%c takes a number from 1 to %d, not '%s'", letter, most, optarg);
	return value;
}

/* Benchmarks run in directories of their own, where a relative name would mean something else. */
static char *existing_path(const char *name, struct stat *status)
{
	char *path = stat(name, status) == 0 ? path_resolve(name) : NULL;

	if (!path)
		err(failure_status, "%s", name);
	return path;
}

static void choose_directory(const char *name)
{
	struct stat status;
	char *path = existing_path(name, &status);

	if (!S_ISDIR(status.st_mode))
		errx(failure_status, "%s: %s", name, strerror(ENOTDIR));
	if (access(path, W_OK) < 0)
		err(failure_status, "%s", name);
	setenv("TMPDIR", path, true);
	free(path);
}

static void choose_disk(const char *name)
{
	struct stat status;
	char *path = existing_path(name, &status);

	setting_copy(raw_device, path);
	free(path);
	if (!S_ISBLK(status.st_mode) && !(S_ISREG(status.st_mode) && !on_metrix()))
		errx(failure_status, "%s is not a disk", name);
}

int main(int argc, char **argv)
{
	const char *directory = getenv("TMPDIR");
	bool listing = false;
	int runs = 0;

	failure_status = 2;
	tests_start(argv);
	for (int option; (option = next_option(argc, argv, "cD:d:kln:rt:")) != -1;) {
		show_counters |= option == 'k';
		listing |= option == 'l';
		if (option == 'c' || option == 'r')
			output_format = option == 'c' ? CSV : RESULT_LINES;
		else if (option == 'D')
			choose_disk(optarg);
		else if (option == 'd')
			directory = optarg;
		else if (option == 'n')
			runs = parse_option(option, MOST_RUNS);
		else if (option == 't')
			measure_least_time = parse_option(option, MOST_MILLISECONDS) * MILLISECOND;
	}

	char **words = argv + optind;
	bool comparing = *words && strcmp(*words, "ab") == 0;
	if (comparing) {
		if (argc - optind <= AB_WORDS)
			usage_error();
		if (runs == 1)
			errx(failure_status, "ab needs at least 2 runs to tell a difference from noise");
		ab_choose(words[1], words[2], words[3]);
		words += AB_WORDS;
	}
	do
		choose(*words);
	while (*words && *++words);
	if (listing) {
		list_choices();
		return finish();
	}

	choose_directory(directory && *directory ? directory : "/tmp");
	if (show_counters && !on_metrix())
		warnx("this kernel has no counters to show");
	output_begin();
	bool passed = comparing ? compare_all(runs ? runs : AB_RUNS) : run_all(runs ? runs : 1);
	output_end();
	return finish() ? failure_status : !passed;
}
