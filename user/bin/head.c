/* head: print the beginning of files; with a negative count, all but the end. */
#include <unistd.h>
#include <util/command.h>
#include <util/excerpt.h>

const char usage_text[] = "head [-qv] [-n [-]LINES | -c [-]BYTES | -LINES] [FILE...]";

static struct excerpt excerpt;

static void head(struct input *input)
{
	if (excerpt.headings)
		print_heading(input);
	if (excerpt.sign == '-')
		take_first(input, find_last(input, excerpt.count, excerpt.bytes, true), true, true);
	else
		take_first(input, excerpt.count, excerpt.bytes, true);
}

int main(int argc, char **argv)
{
	excerpt = read_excerpt_options(argc, argv, "c:n:qv");
	for_each_input(argv + optind, head);
	return finish();
}
