/* cut: print chosen bytes or fields of each line. */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

struct range {
	unsigned long first, last; /* counted from 1 */
};

const char usage_text[] = "cut {-b LIST | -c LIST | -f LIST [-s] [-d CHAR]} [FILE...]";

static struct range *ranges;
static size_t range_count;
static char delimiter = '\t';
static bool only_delimited;

static unsigned long take_number(char **text, unsigned long absent)
{
	return isdigit((unsigned char)**text) ? strtoul(*text, text, 10) : absent;
}

/* "1,3-5,7-" */
static void parse_list(char *list)
{
	char *next = list;

	do {
		const char *start = next;
		struct range range;
		range.first = range.last = take_number(&next, 1);
		if (*next == '-') {
			next++;
			range.last = take_number(&next, ULONG_MAX);
		}
		bool no_digits = next - start == (*start == '-');
		if (no_digits || range.first == 0 || range.last < range.first || (*next && *next != ','))
			errx(1, "%s: invalid list (positions count from 1, as in 1,3-5,7-)", list);
		ranges = make_room(ranges, range_count, sizeof range);
		ranges[range_count++] = range;
	} while (*next++);
}

static bool chosen(unsigned long position)
{
	for (size_t i = 0; i < range_count; i++)
		if (ranges[i].first <= position && position <= ranges[i].last)
			return true;
	return false;
}

static void cut_bytes(struct input *input)
{
	for (struct text line; input_line(input, &line); print_char('\n'))
		for (size_t i = 0; i < line.length; i++)
			if (chosen(i + 1))
				print_char((unsigned char)line.bytes[i]);
}

static void print_fields(struct text line)
{
	bool any = false;

	for (size_t at = 0, field = 1, length; at <= line.length; at += length + 1, field++) {
		const char *end = memchr(line.bytes + at, delimiter, line.length - at);
		length = (end ? (size_t)(end - line.bytes) : line.length) - at;
		if (!chosen(field))
			continue;
		if (any)
			print_char((unsigned char)delimiter);
		print_bytes(line.bytes + at, length);
		any = true;
	}
}

static void cut_fields(struct input *input)
{
	for (struct text line; input_line(input, &line);) {
		if (memchr(line.bytes, delimiter, line.length))
			print_fields(line);
		else if (only_delimited)
			continue;
		else
			print_bytes(line.bytes, line.length);
		print_char('\n');
	}
}

int main(int argc, char **argv)
{
	bool field_options = false;
	int unit = 0;

	for (int option; (option = next_option(argc, argv, "b:c:d:f:ns")) != -1;) {
		field_options |= option == 'd' || option == 's';
		only_delimited |= option == 's';
		if (option == 'd') {
			if (strlen(optarg) > 1)
				errx(1, "%s: the delimiter must be one character", optarg);
			delimiter = *optarg;
		} else if (strchr("bcf", option)) {
			if (unit)
				usage_error();
			unit = option;
			parse_list(optarg);
		}
	}
	if (!unit || (field_options && unit != 'f'))
		usage_error();
	for_each_input(argv + optind, unit == 'f' ? cut_fields : cut_bytes);
	return finish();
}
