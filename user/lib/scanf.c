/* sscanf, for integers, words, characters and sets. Read a line first to scan a stream. */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NUMBER_LENGTH_MAX 80

struct conversion {
	bool assigns;
	size_t width;        /* the most characters to take */
	size_t integer_size; /* of the variable that receives a number */
	char letter;
	const char *set, *set_end; /* between the brackets of %[...] */
};

/* Parses what follows a percent sign, and returns the rest of the format. */
static const char *parse_conversion(const char *format, struct conversion *conversion)
{
	char *rest;

	conversion->assigns = *format != '*';
	conversion->width = strtoul(format + !conversion->assigns, &rest, 10);
	conversion->integer_size = sizeof(int);
	for (format = rest; *format && strchr("hljzt", *format); format++) {
		if (*format == 'h')
			conversion->integer_size /= 2;
		else if (*format == 'j' || (*format == 'l' && format[-1] == 'l'))
			conversion->integer_size = sizeof(long long);
	}
	conversion->letter = *format;
	if (conversion->width == 0)
		conversion->width = *format == 'c' ? 1 : SIZE_MAX;
	if (*format == '[') {
		conversion->set = ++format;
		format += *format == '^';
		format += *format == ']';
		format = conversion->set_end = format + strcspn(format, "]");
	}
	return *format ? format + 1 : format;
}

static bool accepts(const struct conversion *conversion, unsigned char character)
{
	if (conversion->letter != '[')
		return conversion->letter == 'c' || !isspace(character);

	bool negated = *conversion->set == '^';

	for (const char *member = conversion->set + negated; member < conversion->set_end; member++) {
		unsigned char low = *member;

		if (member[1] == '-' && member + 2 < conversion->set_end)
			member += 2;
		if (character >= low && character <= (unsigned char)*member)
			return !negated;
	}
	return negated;
}

/* The two scanners return the number of characters taken, 0 for no match. `result` may be NULL. */
static size_t scan_text(const char *input, const struct conversion *conversion, char *result)
{
	size_t length = 0;

	while (length < conversion->width && input[length] && accepts(conversion, input[length]))
		length++;
	if (result && length > 0) {
		memcpy(result, input, length);
		if (conversion->letter != 'c')
			result[length] = '\0';
	}
	return length;
}

static size_t scan_integer(const char *input, const struct conversion *conversion, void *result)
{
	static const char letters[] = "diuoxXp";
	static const char bases[] = { 10, 0, 10, 8, 16, 16, 16 };
	const char *letter = memchr(letters, conversion->letter, sizeof(bases));
	char digits[NUMBER_LENGTH_MAX + 1] = "", *end;

	if (!letter)
		return 0;
	strncat(digits, input, conversion->width < NUMBER_LENGTH_MAX ? conversion->width : NUMBER_LENGTH_MAX);

	unsigned long long value = strtoull(digits, &end, bases[letter - letters]);

	if (result && end != digits)
		memcpy(result, &value, conversion->integer_size); /* the low bytes come first on x86 */
	return end - digits;
}

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

int vsscanf(const char *text, const char *format, va_list arguments)
{
	const char *input = text;
	int assigned = 0;

	while (*format) {
		if (isspace((unsigned char)*format)) {
			input = skip_spaces(input);
			format++;
			continue;
		}
		if (*format != '%' || *++format == '%') {
			if (*format == '%')
				input = skip_spaces(input);
			if (*input != *format++)
				return *input || assigned ? assigned : EOF;
			input++;
			continue;
		}

		struct conversion conversion = { 0 };

		format = parse_conversion(format, &conversion);

		void *result = conversion.assigns ? va_arg(arguments, void *) : NULL;

		if (conversion.letter == 'n') {
			long long offset = input - text;

			if (result)
				memcpy(result, &offset, conversion.integer_size);
			continue;
		}
		if (!strchr("c[", conversion.letter))
			input = skip_spaces(input);

		size_t taken = conversion.letter && strchr("cs[", conversion.letter)
		                       ? scan_text(input, &conversion, result)
		                       : scan_integer(input, &conversion, result);

		if (taken == 0)
			return *input || assigned ? assigned : EOF;
		input += taken;
		assigned += conversion.assigns;
	}
	return assigned;
}

int sscanf(const char *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int result = vsscanf(text, format, arguments);
	va_end(arguments);
	return result;
}
