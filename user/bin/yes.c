/* yes: print a line again and again, until the reader goes away. */
#include <util/command.h>

const char usage_text[] = "yes [TEXT...]";

int main(int argc, char **argv)
{
	answer_help(argv[1]);
	for (;;) {
		if (argc == 1)
			print_bytes("y\n", 2);
		for (int i = 1; i < argc; i++)
			print("%s%c", argv[i], i + 1 < argc ? ' ' : '\n');
	}
}
