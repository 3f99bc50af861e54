/*
 * Looking for many plain strings at once, in time that grows only with the logarithm of their number.
 *
 * The strings are sorted, and a binary search finds the last one that is not greater than the rest of the
 * line. Any string that matches there is a prefix of that one, and each string knows its longest prefix among
 * the others. Most places in a line need no search: as in Rabin and Karp's method, a rolling hash of the next
 * few bytes shows that no string begins like that.
 *
 * Aho and Corasick's automaton would avoid the logarithm, but takes a dozen bytes for each byte of the
 * strings. This takes some twenty for each string, so that 10,000 of them fit in the smallest machine.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <util/command.h>
#include <util/regex.h>

#define HASH_FACTOR 2654435761u /* odd, and spreads every byte into the high bits */
#define HASH_BITS 32
#define FILTER_BITS_PER_STRING 16

struct string {
	struct text text;
	const struct string *prefix; /* or NULL */
};

struct regex_strings {
	struct string *list;
	size_t count;
	bool whole_line, whole_word;
	size_t window;         /* how many bytes are hashed: the length of the shortest string */
	uint32_t first_weight; /* what the hash multiplies the first of them by */
	unsigned char *filter; /* a bit for each value of the hash's high bits: does some string begin so? */
	int shift;             /* leaves those bits */
};

void regex_add_string(struct regex *regex, struct text string)
{
	if (!regex->strings)
		regex->strings = must_zero(1, sizeof *regex->strings);
	struct regex_strings *strings = regex->strings;
	strings->list = make_room(strings->list, strings->count, sizeof *strings->list);
	strings->list[strings->count++] = (struct string){ string, NULL };
}

static int compare_strings(const void *one, const void *other)
{
	return text_compare(((const struct string *)one)->text, ((const struct string *)other)->text, false);
}

static unsigned char folded(const struct regex *regex, struct text text, size_t at)
{
	return regex->fold[(unsigned char)text.bytes[at]];
}

/* How many bytes at their start the two have in common. The first `known` need no comparing. */
static size_t common_length(const struct regex *regex, struct text string, struct text text, size_t known)
{
	size_t most = MIN(string.length, text.length);

	while (known < most && (unsigned char)string.bytes[known] == folded(regex, text, known))
		known++;
	return known;
}

/* The longest of a string and its prefixes that has no more than `length` bytes. */
static const struct string *cut_down(const struct string *string, size_t length)
{
	while (string && string->text.length > length)
		string = string->prefix;
	return string;
}

static uint32_t hash_window(const struct regex *regex, struct text text, size_t at)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < regex->strings->window; i++)
		hash = (hash + folded(regex, text, at + i)) * HASH_FACTOR;
	return hash;
}

static void build_filter(const struct regex *regex)
{
	struct regex_strings *strings = regex->strings;
	size_t bits = 1;

	for (strings->shift = HASH_BITS; bits < strings->count * FILTER_BITS_PER_STRING; strings->shift--)
		bits *= 2;
	strings->filter = must_zero(bits / CHAR_BIT, 1);
	strings->first_weight = 1;
	for (size_t i = 0; i < strings->window; i++)
		strings->first_weight *= HASH_FACTOR;
	for (size_t i = 0; i < strings->count; i++) {
		uint32_t bit = hash_window(regex, strings->list[i].text, 0) >> strings->shift;
		strings->filter[bit / CHAR_BIT] |= 1u << bit % CHAR_BIT;
	}
}

void regex_index_strings(struct regex *regex, const struct regex_options *options)
{
	struct regex_strings *strings = regex->strings;
	struct string *list = strings->list;
	size_t distinct = 1;

	strings->whole_line = options->whole_line;
	strings->whole_word = options->whole_word;
	qsort(list, strings->count, sizeof *list, compare_strings);
	strings->window = list[0].text.length;
	for (size_t i = 1; i < strings->count; i++) {
		const struct string *last = &list[distinct - 1];
		size_t common = common_length(regex, last->text, list[i].text, 0);
		if (common < list[i].text.length)
			list[distinct++] = (struct string){ list[i].text, cut_down(last, common) };
		strings->window = MIN(strings->window, list[i].text.length);
	}
	strings->count = distinct;
	build_filter(regex);
}

/* Returns the longest string that `text` begins with, or NULL. */
static const struct string *longest_at_start(const struct regex *regex, struct text text)
{
	const struct string *list = regex->strings->list;
	size_t low = 0, high = regex->strings->count;
	/* What the text shares with list[low - 1] and with list[high]. All between share the lesser. */
	size_t below = 0, above = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct text string = list[middle].text;
		size_t common = common_length(regex, string, text, MIN(below, above));
		if (common == string.length ||
		    (common < text.length &&
		     (unsigned char)string.bytes[common] < folded(regex, text, common))) {
			low = middle + 1;
			below = common;
		} else {
			high = middle;
			above = common;
		}
	}
	return low > 0 ? cut_down(&list[low - 1], below) : NULL;
}

/* Returns the end of the longest match that starts at `at`, or NOWHERE. */
static size_t match_at(const struct regex *regex, struct text line, size_t at)
{
	const struct regex_strings *strings = regex->strings;

	if (strings->whole_word && !regex_is_place(AT_NO_WORD_BEFORE, line, at))
		return NOWHERE;
	const struct string *string =
	        longest_at_start(regex, (struct text){ line.bytes + at, line.length - at });
	for (; string; string = string->prefix) {
		size_t end = at + string->text.length;
		if (strings->whole_line ? end == line.length
		                        : !strings->whole_word || regex_is_place(AT_NO_WORD_AFTER, line, end))
			return end;
	}
	return NOWHERE;
}

struct regex_match regex_find_string(const struct regex *regex, struct text line, size_t from)
{
	const struct regex_strings *strings = regex->strings;
	struct regex_match none = { NOWHERE, NOWHERE };

	if (line.length - from < strings->window || (strings->whole_line && from > 0))
		return none;
	size_t last = strings->whole_line ? 0 : line.length - strings->window, end;
	uint32_t hash = hash_window(regex, line, from);
	for (size_t at = from;; at++) {
		uint32_t bit = hash >> strings->shift;
		if (strings->filter[bit / CHAR_BIT] & 1u << bit % CHAR_BIT &&
		    (end = match_at(regex, line, at)) != NOWHERE)
			return (struct regex_match){ at, end };
		if (at == last)
			return none;
		hash -= folded(regex, line, at) * strings->first_weight;
		hash = (hash + folded(regex, line, at + strings->window)) * HASH_FACTOR;
	}
}
