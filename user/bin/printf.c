/* printf: print arguments by a format, which is used again for as long as arguments are left. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <util/command.h>
#include <util/escape.h>

#define FLAGS "-+ #0"
#define MAX_WIDTH 1000000

struct conversion {
	char flags[sizeof FLAGS];
	int width;     /* negative to pad on the right */
	int precision; /* negative if there is none */
};

const char usage_text[] = "printf FORMAT [ARGUMENT...]";

static char **arguments;

static const char *next_text(void)
{
	return *arguments ? *arguments++ : "";
}

static long long next_number(bool is_signed)
{
	const char *text = next_text();
	char *end;

	if (*text == '\'' || *text == '"')
		return (unsigned char)text[1];
	errno = 0;
	long long value = is_signed ? strtoll(text, &end, 0) : (long long)strtoull(text, &end, 0);
	if (errno == ERANGE)
		complain("%s: number too large", text);
	else if (*end)
		complain("%s: not a number", text);
	return value;
}

static int take_width(const char **format)
{
	long long width = 0;

	if (**format == '*') {
		++*format;
		width = next_number(true);
	} else {
		while (**format >= '0' && **format <= '9' && width <= MAX_WIDTH)
			width = width * 10 + *(*format)++ - '0';
	}
	if (width > MAX_WIDTH || width < -MAX_WIDTH)
		errx(1, "field too wide");
	return width;
}

static void print_padded(const struct conversion *conversion, const char *bytes, int length)
{
	if (conversion->precision >= 0 && conversion->precision < length)
		length = conversion->precision;
	if (conversion->width > length)
		print("%*s", conversion->width - length, "");
	print_bytes(bytes, length);
	if (-conversion->width > length)
		print("%*s", -conversion->width - length, "");
}

static void print_unescaped(const struct conversion *conversion, const char *text)
{
	char *bytes = must_copy(text, strlen(text));
	int length = 0, byte = 0;

	while (*text && (byte = take_character(&text, true)) != ESCAPE_STOP)
		bytes[length++] = byte;
	print_padded(conversion, bytes, length);
	free(bytes);
	if (byte == ESCAPE_STOP)
		exit(finish());
}

/* `format` is what follows a %. Returns what follows the conversion. */
static const char *convert(const char *format)
{
	struct conversion conversion = { .precision = -1 };
	char native[sizeof "%" FLAGS "*.*lld"];

	for (; *format && strchr(FLAGS, *format); format++)
		if (!strchr(conversion.flags, *format))
			conversion.flags[strlen(conversion.flags)] = *format;
	conversion.width = take_width(&format);
	if (strchr(conversion.flags, '-'))
		conversion.width = -abs(conversion.width);
	if (*format == '.') {
		format++;
		conversion.precision = take_width(&format);
	}
	format += strspn(format, "hljzt");
	if (*format == '%') {
		print_char('%');
	} else if (*format == 'b') {
		print_unescaped(&conversion, next_text());
	} else if (*format == 's' || *format == 'c') {
		const char *text = next_text();
		print_padded(&conversion, text, *format == 'c' ? 1 : strlen(text));
	} else if (*format && strchr("diouxX", *format)) {
		snprintf(native, sizeof native, "%%%s*.*ll%c", conversion.flags, *format);
		print(native, conversion.width, conversion.precision,
		      next_number(*format == 'd' || *format == 'i'));
	} else {
		errx(1, "%%%.1s: unknown conversion (there are %%b %%c %%d %%i %%o %%s %%u %%x %%X)", format);
	}
	return format + 1;
}

static void print_once(const char *format)
{
	while (*format) {
		if (*format == '%') {
			format = convert(format + 1);
			continue;
		}
		format += format[0] == '\\' && format[1] == '"';
		int byte = take_character(&format, false);
		if (byte == ESCAPE_STOP)
			exit(finish());
		print_char(byte);
	}
}

int main(int argc, char **argv)
{
	char **before;

	answer_help(argv[1]);
	arguments = argv + 1 + (argc > 1 && strcmp(argv[1], "--") == 0);
	if (!*arguments)
		usage_error();
	const char *format = *arguments++;
	do {
		before = arguments;
		print_once(format);
	} while (*arguments && arguments != before);
	return finish();
}
