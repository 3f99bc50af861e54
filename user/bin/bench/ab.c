/*
 * bench ab: does a knob matter? A machine drifts as it warms up or its disk fills, so the two settings take
 * turns, in the order A B B A, which cancels a steady drift. The knob is set inside each run's own process,
 * and test_isolate() sets it back after every one, however that ends.
 */
#include "bench.h"
#include "student.h"
#include "user/lib/util/measure_report.h"
#include <err.h>
#include <kstat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define TENTHS_PER_MICROSECOND (MICROSECOND * STUDENT_SCALE)
#define DECIMALS 4

enum side { A, B, SIDES };

TEST_SETTING static char knob[SETTING_SIZE];
TEST_SETTING static uint32_t settings[SIDES];
TEST_SETTING static enum side side;

static uint32_t parse_setting(const char *text)
{
	const char *problem;
	uint32_t value = strtonum(text, 0, UINT32_MAX, &problem);

	if (problem)
		errx(failure_status, "%s: the value '%s' is %s", knob, text, problem);
	return value;
}

void ab_choose(const char *name, const char *first, const char *second)
{
	struct kstat_list list;

	if (kstat_read(&list) < 0)
		err(failure_status, "ab needs Metrix's knobs: " KSTAT_DEVICE);
	const struct kstat *entry = kstat_find(&list, name);
	if (!entry || entry->kind != KSTAT_KNOB)
		errx(failure_status, "there is no knob called '%s'; `kstat -k` lists them", name);
	kstat_free(&list);
	if (geteuid() != 0)
		errx(failure_status, "only root may set a knob");
	setting_copy(knob, name);
	settings[A] = parse_setting(first);
	settings[B] = parse_setting(second);
}

static void run_with_setting(void)
{
	knob_try(knob, settings[side]);
	benchmark->run();
}

/* In nanoseconds, which is the figure's text without its point; -1 if the run has none. */
static int64_t gathered_time(void)
{
	for (size_t i = 0; i < results.count; i++) {
		char *point;

		if (strcmp(results.list[i].metric, "time") == 0) {
			int64_t whole = strtoll(results.list[i].value, &point, 10);

			return whole * MICROSECOND + atoi(point + 1);
		}
	}
	return -1;
}

static void print_sample(int64_t time)
{
	print(" %18lld.%03lld", time / MICROSECOND, time % MICROSECOND);
}

/* Labels what one run has gathered with its setting, and prints it. A table has room only for its remarks. */
static void output_run(bool with_remarks)
{
	for (struct result *result = results.list; result < results.list + results.count; result++) {
		strlcpy(result->x_name, knob, sizeof result->x_name);
		snprintf(result->x, sizeof result->x, "%u", settings[side]);
		if (output_format == TABLE && with_remarks && *result->remark)
			print("%s\n", result->remark);
	}
	if (output_format == TABLE)
		results.count = 0;
	output_results();
}

static void conclude(struct comparison comparison)
{
	int64_t difference = comparison.second_mean - comparison.first_mean;
	int64_t base = MAX(comparison.first_mean, 1);
	const char *verdict = llabs(difference) <= comparison.margin ? "No difference shown"
	                      : difference < 0                       ? "B is faster"
	                                                             : "B is slower";

	figure("mean A", "us", comparison.first_mean, TENTHS_PER_MICROSECOND, DECIMALS);
	figure("mean B", "us", comparison.second_mean, TENTHS_PER_MICROSECOND, DECIMALS);
	figure("difference", "us", difference, TENTHS_PER_MICROSECOND, DECIMALS);
	figure("margin", "us", comparison.margin, TENTHS_PER_MICROSECOND, DECIMALS);
	figure_percent("relative difference", difference, base, 2);
	figure_percent("relative margin", comparison.margin, base, 2);
	if (comparison.margin > 0)
		row_remark("%s at 95%% confidence (Student's t)", verdict);
	else
		row_remark("%s in these runs; they have no spread, so Student's t cannot test that", verdict);
	if (output_format == TABLE) {
		const struct result *figures = results.list;

		print("mean %23s %22s\n", figures[0].value, figures[1].value);
		print("B - A = %s +/- %s us, or %s%% +/- %s%%\n%s\n", figures[2].value, figures[3].value,
		      figures[4].value, figures[5].value, figures[6].remark);
		results.count = 0;
	}
	output_results();
}

bool ab_compare(struct choice choice, int runs)
{
	int64_t times[SIDES][MOST_RUNS];

	if (output_format == TABLE)
		print("\n%s, in us, with %s\nrun  %12s A = %-6u %11s B = %u\n", choice.benchmark->name, knob,
		      "", settings[A], "", settings[B]);
	for (int run = 0; run < runs; run++) {
		for (int turn = 0; turn < SIDES; turn++) {
			side = (run + turn) % SIDES;
			bool passed = run_choice(choice, run_with_setting);

			times[side][run] = passed ? gathered_time() : -1;
			output_run(times[side][run] < 0 || run + turn == 0);
			if (times[side][run] < 0)
				return passed;
		}
		if (output_format == TABLE) {
			print("%4d", run + 1);
			print_sample(times[A][run]);
			print_sample(times[B][run]);
			print_char('\n');
		}
	}
	conclude(student_compare(times[A], times[B], runs));
	return true;
}
