/*
 * Printing rows as they finish: as a table, as the CSV that `make bench` writes, or as result lines for the
 * host. Nothing is kept, since a parent that grew as it went would make each later fork dearer.
 */
#include "bench.h"
#include "user/lib/util/measure_report.h"
#include <stdio.h>
#include <string.h>

#define CSV_HEADING \
	"format,suite,stage,machine,memory_kb,commit,test,series,x_name,x,metric,unit,value,remark"
#define CSV_VERSION 1
#define TABLE_ROW "%-18s %14s %9s"

enum output_format output_format;

static struct machine machine;

void output_begin(void)
{
	machine = describe_machine();
	print_begin_line("bench", &machine, output_format == RESULT_LINES);
	if (output_format == RESULT_LINES)
		return;
	if (output_format == CSV)
		print(CSV_HEADING "\n");
	else if (on_metrix())
		print("Metrix at stage %s, on an %s with %s KB to use\n", machine.stage, machine.name,
		      machine.kilobytes);
	else
		print("%s\n", machine.name);
	print_flush();
}

void output_end(void)
{
	print_end_line();
}

/* Only a remark can hold what the user typed, and it starts with a word of ours, so it is never a formula. */
static void print_csv(const struct result *result)
{
	print("%d,bench,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,", CSV_VERSION, machine.stage, machine.name,
	      machine.kilobytes, machine.commit, result->test, result->series, result->x_name, result->x,
	      result->metric, result->unit, result->value);
	if (*result->remark) {
		print_char('"');
		for (const char *next = result->remark; *next; next++)
			print(*next == '"' ? "\"\"" : "%c", *next);
		print_char('"');
	}
	print_char('\n');
}

static const char *value_of(const char *metric)
{
	for (size_t i = 0; i < results.count; i++)
		if (strcmp(results.list[i].metric, metric) == 0)
			return results.list[i].value;
	return "";
}

/* What has been gathered is either a group's description, or one row. */
static void print_table(void)
{
	const struct result *first = results.list, *end = first + results.count;
	const char *time = value_of("time"), *rate = value_of("rate");
	bool line_is_short = !*rate;

	if (!*first->series) {
		print("\n%s: %s\n" TABLE_ROW "\n", first->test, first->remark, "", "time (us)", "MB/s");
		return;
	}
	print(*rate ? TABLE_ROW : "%-18s %14s", first->series, *time ? time : "-", rate);
	for (const struct result *result = first; result < end; result++) {
		if (*result->remark) {
			print("%s  %s", line_is_short ? "" : "\n  ", result->remark);
			line_is_short = false;
		}
	}
	print_char('\n');
	for (const struct result *result = first; result < end; result++)
		if (*result->metric && !*result->unit)
			print("    %-28s %14s\n", result->metric, result->value);
}

void output_results(void)
{
	if (output_format == TABLE && results.count > 0)
		print_table();
	for (size_t i = 0; i < results.count; i++) {
		if (output_format == CSV)
			print_csv(&results.list[i]);
		print_result_line(&results.list[i]);
	}
	results.count = 0;
	print_flush();
}
