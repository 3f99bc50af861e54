/* seq: print a sequence of whole numbers. */
#include <ctype.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
#include <util/command.h>

const char usage_text[] = "seq [-w] [-s SEPARATOR] [FIRST [STEP]] LAST";

static long long parse_signed(const char *text)
{
	return *text == '-' ? -parse_count(text + 1) : parse_count(text + (*text == '+'));
}

static int digits(long long number)
{
	return snprintf(NULL, 0, "%lld", number);
}

/* As printf's "%0*lld", in a fraction of the time: this processor has no instruction to divide 64 bits. */
static void print_number(long long number, int width, const char *ending)
{
	char text[sizeof "-9223372036854775808\n"], *end = text + sizeof text - 1, *start = end;

	if (number < 0 || number > UINT32_MAX || !ending[0] || ending[1]) {
		print("%0*lld%s", width, number, ending);
		return;
	}
	for (uint32_t rest = number; rest > 0 || end - start < width; rest /= 10)
		*--start = '0' + rest % 10;
	*end++ = *ending;
	print_bytes(start, end - start);
}

int main(int argc, char **argv)
{
	const char *separator = "\n";
	bool equal_width = false;
	int words = 1;

	/* A negative number ends the options. */
	while (words < argc && !(argv[words][0] == '-' && isdigit((unsigned char)argv[words][1])))
		words++;
	for (int option; (option = next_option(words, argv, "s:w")) != -1;) {
		if (option == 's')
			separator = optarg;
		equal_width |= option == 'w';
	}
	int count = argc - optind;
	if (count < 1 || count > 3)
		usage_error();
	long long first = count > 1 ? parse_signed(argv[optind]) : 1;
	long long step = count > 2 ? parse_signed(argv[optind + 1]) : 1;
	long long last = parse_signed(argv[argc - 1]);
	if (step == 0)
		errx(1, "the step must not be 0");
	int width = !equal_width ? 1 : digits(first) > digits(last) ? digits(first) : digits(last);
	bool more = step > 0 ? first <= last : first >= last;
	for (long long number = first; more;) {
		long long shown = number;

		more = !__builtin_add_overflow(number, step, &number) &&
		       (step > 0 ? number <= last : number >= last);
		print_number(shown, width, more ? separator : "\n");
	}
	return finish();
}
