/*
 * tee: copy standard input to standard output and to files. One that fails is dropped, and the others go on.
 */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/input.h>
#include <util/path.h>

struct branch {
	const char *name;
	int fd;
};

const char usage_text[] = "tee [-ai] [FILE...]";

static struct branch *branches;
static int count;

static void distribute(struct input *input)
{
	for (int i = 0; i < count; i++)
		input_beware_of(input, branches[i].fd);
	for (struct text chunk; count > 0 && input_chunk(input, &chunk);) {
		for (int i = count - 1; i >= 0; i--) {
			if (write_fully(branches[i].fd, chunk.bytes, chunk.length))
				continue;
			report("%s", branches[i].name);
			branches[i] = branches[--count];
		}
	}
}

int main(int argc, char **argv)
{
	int mode = O_TRUNC;

	for (int option; (option = next_option(argc, argv, "ai")) != -1;) {
		if (option == 'a')
			mode = O_APPEND;
		else
			signal(SIGINT, SIG_IGN);
	}
	guard_standard_streams();
	branches = must_resize(NULL, argc, sizeof *branches);
	branches[count++] = (struct branch){ "standard output", STDOUT_FILENO };
	for (int i = optind; i < argc; i++) {
		if (mode == O_TRUNC && is_open_as(argv[i], STDIN_FILENO)) {
			complain("%s: is also the input", argv[i]);
			continue;
		}
		int fd = open(argv[i], O_WRONLY | O_CREAT | mode, NEW_FILE_MODE);
		if (fd < 0)
			report("%s", argv[i]);
		else
			branches[count++] = (struct branch){ argv[i], fd };
	}
	for_each_input(argv + argc, distribute);
	for (int i = 0; i < count; i++)
		if (branches[i].fd > STDERR_FILENO && close(branches[i].fd) < 0)
			report("%s", branches[i].name);
	return finish();
}
