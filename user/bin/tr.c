/* tr: translate, delete or squeeze bytes. The sets are spelt out once, into tables indexed by byte. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/escape.h>
#include <util/regex.h>

#define MAX_REPEAT 65536

struct set {
	unsigned char *bytes;
	size_t length;
	bool has[BYTE_VALUES];
};

const char usage_text[] = "tr [-Ccdst] SET1 [SET2]";

static struct set first, second;
static unsigned char translation[BYTE_VALUES];
static bool deleting;
static const struct set *squeezed;

static void add(struct set *set, unsigned char byte)
{
	set->bytes = make_room(set->bytes, set->length, 1);
	set->bytes[set->length++] = byte;
	set->has[byte] = true;
}

static int take_byte(const char **text)
{
	if ((*text)[0] == '\\' && (*text)[1] && !strchr("abfnrtv\\01234567", (*text)[1]))
		++*text;
	return take_character(text, false);
}

/* [x*N] is N times x, and [x*] enough of them to make the set `fill_to` long. */
static bool take_repeat(const char **text, struct set *set, size_t fill_to)
{
	const char *next = *text;

	if (*next++ != '[' || !*next)
		return false;
	int byte = take_byte(&next);
	if (*next++ != '*' || next[strspn(next, "0123456789")] != ']')
		return false;
	unsigned long count = strtoul(next, NULL, *next == '0' ? 8 : 10);
	if (count > MAX_REPEAT)
		errx(1, "%s: repeat count too large", *text);
	*text = strchr(next, ']') + 1;
	for (size_t length = count ? set->length + count : fill_to; set->length < length;)
		add(set, byte);
	return true;
}

static void parse_set(const char *text, struct set *set, size_t fill_to)
{
	while (*text) {
		character_class *test = take_class(&text);
		for (int byte = 0; test && byte < BYTE_VALUES; byte++)
			if (test(byte))
				add(set, byte);
		if (test || take_repeat(&text, set, fill_to))
			continue;
		int low = take_byte(&text), high = low;
		if (text[0] == '-' && text[1]) {
			text++;
			high = take_byte(&text);
		}
		if (high < low)
			errx(1, "%c-%c: range out of order", low, high);
		while (low <= high)
			add(set, low++);
	}
}

/* How long [x*] must be depends on what follows it, so the set is first measured without it. */
static void parse_second(const char *text)
{
	parse_set(text, &second, 0);
	size_t fixed = second.length;
	for (size_t fill_to = 1;
	     fixed < first.length && second.length < first.length && fill_to <= first.length; fill_to++) {
		second.length = 0;
		parse_set(text, &second, fill_to);
	}
}

static void complement(struct set *set)
{
	set->length = 0;
	for (int byte = 0; byte < BYTE_VALUES; byte++) {
		if (set->has[byte])
			set->has[byte] = false;
		else
			add(set, byte);
	}
}

static void transform(struct input *input)
{
	int previous = -1;

	for (struct text chunk; input_chunk(input, &chunk);) {
		size_t kept = 0;
		for (size_t i = 0; i < chunk.length; i++) {
			unsigned char byte = translation[(unsigned char)chunk.bytes[i]];
			if ((deleting && first.has[byte]) ||
			    (byte == previous && squeezed && squeezed->has[byte]))
				continue;
			chunk.bytes[kept++] = previous = byte;
		}
		print_bytes(chunk.bytes, kept);
	}
}

int main(int argc, char **argv)
{
	bool complemented = false, squeezing = false, truncating = false;

	for (int option; (option = next_option(argc, argv, "+Ccdst")) != -1;) {
		complemented |= option == 'c' || option == 'C';
		deleting |= option == 'd';
		squeezing |= option == 's';
		truncating |= option == 't';
	}
	int count = argc - optind;
	if (count < (deleting == squeezing ? 2 : 1) || count > (deleting && !squeezing ? 1 : 2))
		usage_error();
	parse_set(argv[optind], &first, 0);
	if (complemented)
		complement(&first);
	if (count == 2)
		parse_second(argv[optind + 1]);
	if (squeezing)
		squeezed = count == 2 ? &second : &first;
	for (int byte = 0; byte < BYTE_VALUES; byte++)
		translation[byte] = byte;
	for (size_t i = 0; count == 2 && !deleting && i < first.length && (!truncating || i < second.length);
	     i++) {
		if (second.length == 0)
			errx(1, "the second set is empty");
		translation[first.bytes[i]] = second.bytes[i < second.length ? i : second.length - 1];
	}
	for_each_input(argv + argc, transform);
	return finish();
}
