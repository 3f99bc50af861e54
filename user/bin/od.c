/* od: dump files, taken as one stream, in rows of sixteen bytes. Each type asked for prints its own line. */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

#define ROW_BYTES 16
#define CELL_SIZE 24

struct type {
	char letter; /* c, d, o, u or x */
	int size;    /* of one value, in bytes */
	int digits;
	bool with_text; /* the suffix z */
};

const char usage_text[] =
        "od [-bcdiosvx] [-A d|o|x|n] [-j SKIP] [-N COUNT] [-t {c|d|o|u|x}[1|2|4|8][z]]... [FILE...]";

static struct type *types;
static size_t type_count;
static char radix = 'o';
static bool verbose, opened_any;
static long long to_skip, limit = LLONG_MAX, offset;
static unsigned char row[ROW_BYTES];
static int filled, row_width;

static int digits_needed(char letter, int size)
{
	unsigned long long largest = ULLONG_MAX >> (64 - CHAR_BIT * size);

	if (letter == 'c')
		return strlen("377");
	if (letter == 'd')
		return snprintf(NULL, 0, "-%llu", largest / 2);
	return snprintf(NULL, 0, letter == 'o' ? "%llo" : letter == 'x' ? "%llx" : "%llu", largest);
}

static void add_types(const char *text)
{
	for (const char *next = text; *next;) {
		struct type type = { .letter = *next++ };
		if (!strchr("cdoux", type.letter))
			errx(1, "%s: unknown type", text);
		type.size = type.letter == 'c' ? 1 : *next && strchr("1248", *next) ? *next++ - '0' : 4;
		type.digits = digits_needed(type.letter, type.size);
		type.with_text = *next == 'z';
		next += type.with_text;
		types = make_room(types, type_count, sizeof type);
		types[type_count++] = type;
		if ((type.digits + 1) * (ROW_BYTES / type.size) > row_width)
			row_width = (type.digits + 1) * (ROW_BYTES / type.size);
	}
}

static void format_cell(char *cell, const struct type *type, const unsigned char *bytes)
{
	static const char controls[] = "\a\b\f\n\r\t\v", letters[] = "abfnrtv0";
	int unused_bits = 64 - CHAR_BIT * type->size;
	unsigned long long value = 0;

	for (int i = type->size - 1; i >= 0; i--)
		value = value << CHAR_BIT | bytes[i];
	if (type->letter == 'c' && strchr(controls, *bytes))
		snprintf(cell, CELL_SIZE, "\\%c", letters[strchr(controls, *bytes) - controls]);
	else if (type->letter == 'c')
		snprintf(cell, CELL_SIZE, isprint(*bytes) ? "%c" : "%03o", *bytes);
	else if (type->letter == 'd')
		snprintf(cell, CELL_SIZE, "%lld", (long long)(value << unused_bits) >> unused_bits);
	else if (type->letter == 'u')
		snprintf(cell, CELL_SIZE, "%llu", value);
	else
		snprintf(cell, CELL_SIZE, type->letter == 'o' ? "%0*llo" : "%0*llx", type->digits, value);
}

/* All types are stretched to one width, so that what they show of the same bytes lines up. */
static void print_cells(const struct type *type)
{
	int column = 0;

	for (int at = 0; at < filled; at += type->size) {
		char cell[CELL_SIZE];
		int end = row_width - row_width * (ROW_BYTES - at - type->size) / ROW_BYTES;
		format_cell(cell, type, row + at);
		print("%*s", end - column, cell);
		column = end;
	}
	if (type->with_text) {
		print("%*s  >", row_width - column, "");
		for (int at = 0; at < filled; at++)
			print_char(isprint(row[at]) ? row[at] : '.');
		print_char('<');
	}
	print_char('\n');
}

static void print_offset(bool blank)
{
	if (radix != 'n' && blank)
		print("%*s", radix == 'x' ? 6 : 7, "");
	else if (radix != 'n')
		print(radix == 'x' ? "%06llx" : radix == 'd' ? "%07lld" : "%07llo", offset);
}

static void print_row(void)
{
	static unsigned char previous[ROW_BYTES];
	static bool has_previous, repeating;
	bool same = !verbose && has_previous && filled == ROW_BYTES && memcmp(row, previous, ROW_BYTES) == 0;

	if (same && !repeating)
		print("*\n");
	memset(row + filled, 0, ROW_BYTES - filled);
	for (size_t i = 0; !same && i < type_count; i++) {
		print_offset(i > 0);
		print_cells(&types[i]);
	}
	memcpy(previous, row, ROW_BYTES);
	has_previous = true;
	repeating = same;
	offset += filled;
	filled = 0;
}

static void dump(struct input *input)
{
	opened_any = true;
	to_skip = input_skip(input, to_skip);
	for (int byte; limit > 0 && (byte = input_byte(input)) >= 0; limit--) {
		row[filled++] = byte;
		if (filled == ROW_BYTES)
			print_row();
	}
}

static long long parse_offset(const char *text)
{
	char *end;
	long long value = strtoll(text, &end, 0);

	return text[0] == '0' && !*end ? value : parse_count(text);
}

int main(int argc, char **argv)
{
	static const char short_forms[] = "bcdiosx";
	static const char *const long_forms[] = { "o1", "c", "u2", "d4", "o2", "d2", "x2" };

	for (int option; (option = next_option(argc, argv, "A:bcdij:N:ost:vx")) != -1;) {
		if (option == 'A' && (strlen(optarg) != 1 || !strchr("doxn", *optarg)))
			usage_error();
		if (option == 'A')
			radix = *optarg;
		else if (option == 'j')
			offset = to_skip = parse_offset(optarg);
		else if (option == 'N')
			limit = parse_offset(optarg);
		else if (option == 'v')
			verbose = true;
		else
			add_types(option == 't' ? optarg
			                        : long_forms[strchr(short_forms, option) - short_forms]);
	}
	if (type_count == 0)
		add_types("o2");
	for_each_input(argv + optind, dump);
	if (opened_any && to_skip > 0)
		errx(1, "cannot skip past the end of the input");
	if (filled > 0)
		print_row();
	if (opened_any && radix != 'n') {
		print_offset(false);
		print_char('\n');
	}
	return finish();
}
