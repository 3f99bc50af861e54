/* Printing results for a person: a table for each test, a line for each row, and a column for each metric. */
#include "user/lib/util/measure_report.h"
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define SCREEN_WIDTH 79
#define MOST_COLUMNS 8

struct column {
	const char *metric;
	char heading[2 * LABEL_SIZE + sizeof " ()"];
	int width;
};

struct table {
	const struct result *end;
	const char *x_name;
	int series_width;
	struct column columns[MOST_COLUMNS];
	int column_count;
};

static void print_wrapped(const char *text)
{
	while (strlen(text) > SCREEN_WIDTH) {
		int length = SCREEN_WIDTH;

		while (length > 1 && text[length] != ' ')
			length--;
		print("%.*s\n", length, text);
		text += length + (text[length] == ' ');
	}
	print("%s\n", text);
}

static void fit_column(struct table *table, const struct result *result)
{
	int i = 0;

	while (i < table->column_count && strcmp(table->columns[i].metric, result->metric) != 0)
		i++;
	if (i == MOST_COLUMNS)
		return;

	struct column *column = &table->columns[i];
	if (i == table->column_count) {
		table->column_count++;
		column->metric = result->metric;
		column->width = snprintf(column->heading, sizeof column->heading, "%s%s%s%s", result->metric,
		                         *result->unit ? " (" : "", result->unit, *result->unit ? ")" : "");
	}
	column->width = MAX(column->width, (int)strlen(result->value));
}

/* Prints the row that starts at `first`, and returns what follows it. */
static const struct result *print_row(const struct table *table, const struct result *first)
{
	const struct result *end = first;

	while (end < table->end && strcmp(end->series, first->series) == 0 && strcmp(end->x, first->x) == 0)
		end++;
	if (!*first->series)
		return end;

	print("%-*s  %*s", table->series_width, first->series, (int)strlen(table->x_name), first->x);
	for (int i = 0; i < table->column_count && *first->metric; i++) {
		const char *value = "-";

		for (const struct result *result = first; result < end; result++)
			if (strcmp(result->metric, table->columns[i].metric) == 0)
				value = result->value;
		print("  %*s", table->columns[i].width, value);
	}
	for (const struct result *result = first; result < end; result++)
		if (*result->remark)
			print("  %s", result->remark);
	print_char('\n');
	return end;
}

static void print_table(const struct result *start, const struct result *end)
{
	struct table table = { .end = end, .x_name = "" };

	print("\n== %s ==\n", start->test);
	for (const struct result *result = start; result < end; result++) {
		table.series_width = MAX(table.series_width, (int)strlen(result->series));
		if (*result->x_name)
			table.x_name = result->x_name;
		if (*result->metric)
			fit_column(&table, result);
		if (!*result->series)
			print_wrapped(result->remark);
	}
	if (table.column_count > 0) {
		print("%*s  %s", table.series_width, "", table.x_name);
		for (int i = 0; i < table.column_count; i++)
			print("  %*s", table.columns[i].width, table.columns[i].heading);
		print_char('\n');
	}
	while (start < end)
		start = print_row(&table, start);
}

void print_tables(void)
{
	for (size_t start = 0, end = 0; start < results.count; start = end) {
		while (end < results.count && strcmp(results.list[end].test, results.list[start].test) == 0)
			end++;
		print_table(results.list + start, results.list + end);
	}
}
