/* seq: print a sequence of whole numbers. */
#include <ctype.h>
#include <err.h>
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
		print("%0*lld", width, number);
		more = !__builtin_add_overflow(number, step, &number) &&
		       (step > 0 ? number <= last : number >= last);
		print("%s", more ? separator : "\n");
	}
	return finish();
}
