/* The order of two lines: by each key in turn, and as a last resort by all their bytes. */
#include "sort.h"
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <util/command.h>

/* The modifiers, in the order of their letters. */
#define MODIFIER_LETTERS "bdfhnr"
enum { SKIP_BLANKS = 1, DICTIONARY = 2, FOLD_CASE = 4, HUMAN = 8, NUMERIC = 16, REVERSE = 32 };

#define AT_BLANKS (-1)

/* Counted from 1. In a key's end, field 0 is the end of the line and character 0 the end of the field. */
struct position {
	unsigned long field, character;
	int modifiers;
};

struct key {
	struct position start, end;
};

/* Numbers are compared as strings of digits, so they may have any length and need no floating point. */
struct number {
	int sign;
	struct text whole, fraction; /* without leading and trailing zeros */
	int unit;                    /* 1 for K, 2 for M... */
};

static struct key *keys;
static size_t key_count;
static int common_modifiers, separator = AT_BLANKS;
static bool last_resort = true;

static int modifier(int letter)
{
	const char *found = letter ? strchr(MODIFIER_LETTERS, letter) : NULL;

	return found ? 1 << (found - MODIFIER_LETTERS) : 0;
}

static bool take_position(char **text, struct position *position)
{
	if (!isdigit((unsigned char)**text))
		return false;
	position->field = strtoul(*text, text, 10);
	if (**text == '.' && isdigit((unsigned char)(*text)[1]))
		position->character = strtoul(*text + 1, text, 10);
	while (modifier(**text))
		position->modifiers |= modifier(*(*text)++);
	return position->field > 0;
}

static void add_key(const char *text)
{
	struct key key = { .start.character = 1 };
	char *next = (char *)text;
	bool valid = take_position(&next, &key.start) && key.start.character > 0;

	if (valid && *next == ',') {
		next++;
		valid = take_position(&next, &key.end);
	}
	if (!valid || *next)
		errx(failure_status, "%s: invalid key", text);
	keys = make_room(keys, key_count, sizeof key);
	keys[key_count++] = key;
}

void order_option(int letter, const char *value)
{
	if (letter == 't' && strlen(value) != 1)
		errx(failure_status, "%s: the separator must be one character", value);
	if (letter == 't')
		separator = (unsigned char)*value;
	if (letter == 'k')
		add_key(value);
	if (letter == 's')
		last_resort = false;
	common_modifiers |= modifier(letter);
}

void order_complete(void)
{
	if (key_count == 0 && (common_modifiers & ~REVERSE))
		add_key("1");
	for (size_t i = 0; i < key_count; i++)
		if (!keys[i].start.modifiers && !keys[i].end.modifiers)
			keys[i].start.modifiers = keys[i].end.modifiers = common_modifiers;
}

static size_t skip_blanks(struct text line, size_t at)
{
	while (at < line.length && isblank((unsigned char)line.bytes[at]))
		at++;
	return at;
}

/* Without -t, a field is a word with the blanks before it. */
static size_t field_end(struct text line, size_t at)
{
	if (separator == AT_BLANKS)
		for (at = skip_blanks(line, at); at < line.length && !isblank((unsigned char)line.bytes[at]);)
			at++;
	else
		while (at < line.length && (unsigned char)line.bytes[at] != separator)
			at++;
	return at;
}

static size_t locate(struct text line, const struct position *position, bool is_end)
{
	size_t at = 0;

	if (position->field == 0)
		return line.length;
	for (unsigned long field = 1; field < position->field && at < line.length; field++) {
		at = field_end(line, at);
		at += separator != AT_BLANKS && at < line.length;
	}
	if (position->character == 0)
		return field_end(line, at);
	if (position->modifiers & SKIP_BLANKS)
		at = skip_blanks(line, at);
	size_t further = position->character - !is_end;
	return further < line.length - at ? at + further : line.length;
}

static struct text extract(struct text line, const struct key *key)
{
	size_t start = locate(line, &key->start, false), end = locate(line, &key->end, true);

	return (struct text){ line.bytes + start, end > start ? end - start : 0 };
}

static struct text take_digits(struct text text, size_t *at)
{
	size_t start = *at;

	while (*at < text.length && isdigit((unsigned char)text.bytes[*at]))
		++*at;
	return (struct text){ text.bytes + start, *at - start };
}

static struct number parse_number(struct text text)
{
	static const char units[] = "KMGTPE";
	size_t at = skip_blanks(text, 0);
	bool negative = at < text.length && text.bytes[at] == '-';
	struct number number = { .fraction.bytes = text.bytes };

	for (at += negative; at < text.length && text.bytes[at] == '0';)
		at++;
	number.whole = take_digits(text, &at);
	if (at < text.length && text.bytes[at] == '.') {
		at++;
		number.fraction = take_digits(text, &at);
	}
	while (number.fraction.length > 0 && number.fraction.bytes[number.fraction.length - 1] == '0')
		number.fraction.length--;
	if (number.whole.length > 0 || number.fraction.length > 0)
		number.sign = negative ? -1 : 1;
	if (at < text.length) {
		const char *unit = memchr(units, text.bytes[at] == 'k' ? 'K' : text.bytes[at], strlen(units));
		number.unit = unit ? unit + 1 - units : 0;
	}
	return number;
}

static int compare_numbers(struct text left, struct text right, bool with_units)
{
	struct number a = parse_number(left), b = parse_number(right);
	int order = with_units ? a.unit - b.unit : 0;

	if (a.sign != b.sign)
		return a.sign - b.sign;
	if (order == 0)
		order = (int)a.whole.length - (int)b.whole.length;
	if (order == 0)
		order = text_compare(a.whole, b.whole, false);
	return a.sign * (order ? order : text_compare(a.fraction, b.fraction, false));
}

/* Returns the next letter, digit or blank, or -1. */
static int next_in_dictionary(struct text text, size_t *at, bool fold)
{
	while (*at < text.length) {
		unsigned char byte = text.bytes[(*at)++];
		if (isalnum(byte) || isblank(byte))
			return fold ? toupper(byte) : byte;
	}
	return -1;
}

static int compare_key(struct text left, struct text right, int modifiers)
{
	if (modifiers & (NUMERIC | HUMAN))
		return compare_numbers(left, right, modifiers & HUMAN);
	if (!(modifiers & DICTIONARY))
		return text_compare(left, right, modifiers & FOLD_CASE);
	for (size_t i = 0, j = 0;;) {
		int a = next_in_dictionary(left, &i, modifiers & FOLD_CASE);
		int b = next_in_dictionary(right, &j, modifiers & FOLD_CASE);
		if (a != b || a < 0)
			return a - b;
	}
}

int compare_lines(struct text left, struct text right)
{
	for (const struct key *key = keys; key < keys + key_count; key++) {
		int modifiers = key->start.modifiers | key->end.modifiers;
		int order = compare_key(extract(left, key), extract(right, key), modifiers);
		if (order != 0)
			return modifiers & REVERSE ? -order : order;
	}
	if (key_count > 0 && !last_resort)
		return 0;
	return common_modifiers & REVERSE ? text_compare(right, left, false)
	                                  : text_compare(left, right, false);
}
