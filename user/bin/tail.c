/* tail: print the end of files, and with -f whatever is added to them later. */
#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/excerpt.h>

#define PAUSE_NANOSECONDS 250000000

const char usage_text[] = "tail [-fqv] [-n [+]LINES | -c [+]BYTES | -LINES] [FILE...]";

static struct excerpt excerpt;
static const struct input *last_shown;

static bool is_refused(const struct input *input)
{
	bool refused = input->is_output && (input->first_size > 0 || excerpt.follow);

	if (refused)
		complain("%s: input file is also the output", input->name);
	return refused;
}

static void show(struct input *input)
{
	if (excerpt.headings)
		print_heading(input);
	last_shown = input;
	if (excerpt.sign != '+')
		find_last(input, excerpt.count, excerpt.bytes, false);
	else if (excerpt.bytes)
		input_skip(input, excerpt.count - 1);
	else
		take_first(input, excerpt.count - 1, false, false);
	input_print_rest(input);
}

static void show_additions(struct input *input)
{
	struct stat status;

	if (fstat(input->fd, &status) == 0 && status.st_size < lseek(input->fd, 0, SEEK_CUR)) {
		warnx("%s: file truncated", input->name);
		lseek(input->fd, 0, SEEK_SET);
	}
	input->ended = input->failed;
	if (!input_fill(input))
		return;
	if (excerpt.headings && input != last_shown)
		print_heading(input);
	last_shown = input;
	input_print_rest(input);
}

/* Only regular files are followed: a pipe that has ended is over. */
static void follow(char **names, int count)
{
	struct input *inputs = must_resize(NULL, count, sizeof *inputs);
	int followed = 0;

	for (int i = 0; i < count; i++) {
		struct input *input = &inputs[followed];
		struct stat status;
		if (!input_open(input, names[i]))
			continue;
		if (is_refused(input)) {
			input_close(input);
			continue;
		}
		bool regular = fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode);
		show(input);
		if (regular) {
			followed++;
		} else {
			input_close(input);
			last_shown = NULL;
		}
	}
	while (followed > 0) {
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NANOSECONDS }, NULL);
		for (int i = 0; i < followed; i++)
			show_additions(&inputs[i]);
	}
	free(inputs);
}

static void tail(struct input *input)
{
	if (!is_refused(input))
		show(input);
}

int main(int argc, char **argv)
{
	excerpt = read_excerpt_options(argc, argv, "c:fn:qv");
	if (!excerpt.follow)
		for_each_input(argv + optind, tail);
	else if (optind == argc)
		follow((char *[]){ "-" }, 1);
	else
		follow(argv + optind, argc - optind);
	return finish();
}
