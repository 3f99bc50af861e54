/* Backslash escapes and named character classes. */
#include <ctype.h>
#include <err.h>
#include <string.h>
#include <util/command.h>
#include <util/escape.h>

static int take_digits(const char **text, int base, int most)
{
	static const char digits[] = "0123456789abcdef";
	int value = 0;

	for (const char *digit; most-- > 0 && (digit = memchr(digits, tolower((unsigned char)**text), base));
	     ++*text)
		value = value * base + (digit - digits);
	return (unsigned char)value;
}

int take_character(const char **text, bool echo_dialect)
{
	static const char letters[] = "abefnrtv\\", bytes[] = "\a\b\033\f\n\r\t\v\\";
	unsigned char first = *(*text)++;
	char second = **text;

	if (first != '\\' || second == '\0')
		return first;
	if (second >= '0' && second <= '7') {
		*text += echo_dialect && second == '0';
		return take_digits(text, 8, 3);
	}
	if (second == 'x' && isxdigit((unsigned char)(*text)[1])) {
		++*text;
		return take_digits(text, 16, 2);
	}
	const char *letter = strchr(letters, second);
	if (!letter && second != 'c')
		return first;
	++*text;
	return letter ? bytes[letter - letters] : ESCAPE_STOP;
}

bool print_escaped(const char *text)
{
	while (*text) {
		int byte = take_character(&text, true);
		if (byte == ESCAPE_STOP)
			return false;
		print_char(byte);
	}
	return true;
}

character_class *take_class(const char **text)
{
	static const struct {
		const char *name;
		character_class *test;
	} classes[] = {
		{ "[:alnum:]", isalnum }, { "[:alpha:]", isalpha }, { "[:blank:]", isblank },
		{ "[:cntrl:]", iscntrl }, { "[:digit:]", isdigit }, { "[:graph:]", isgraph },
		{ "[:lower:]", islower }, { "[:print:]", isprint }, { "[:punct:]", ispunct },
		{ "[:space:]", isspace }, { "[:upper:]", isupper }, { "[:xdigit:]", isxdigit },
	};
	const char *end = strncmp(*text, "[:", 2) == 0 ? strstr(*text + 2, ":]") : NULL;

	if (!end)
		return NULL;
	int length = end + 2 - *text;
	for (size_t i = 0; i < COUNT_OF(classes); i++) {
		if (strncmp(*text, classes[i].name, length) == 0) {
			*text += length;
			return classes[i].test;
		}
	}
	errx(failure_status, "%.*s: unknown character class", length, *text);
}
