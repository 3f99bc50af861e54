/*
 * Characters for the lexer, from a string, a script or the terminal.
 *
 * More are fetched only when the lexer asks for them. That is what makes the second prompt appear
 * exactly when a command is incomplete, and leaves the rest of standard input to the commands.
 */
#include "input.h"
#include "editor.h"
#include "execute.h"
#include "expand.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SCRIPT_BLOCK_SIZE = 2048 };

struct input input_from_string(const char *text, int line)
{
	return (struct input){ .next = text, .end = text + strlen(text), .line = line, .fd = -1 };
}

struct input input_from_stdin(void)
{
	static char byte;
	return (struct input){
		.line = 1, .fd = STDIN_FILENO, .block = &byte, .block_size = 1, .prompts = shell.interactive
	};
}

static void close_script(void *argument)
{
	const struct input *input = argument;
	if (input->fd >= 0)
		close(input->fd);
}

/* Opens a script until the scope ends, or abandons the command with `failure_status`. */
void input_from_path(struct input *input, const char *path, int failure_status)
{
	*input = (struct input){ .line = 1, .fd = -1, .block_size = SCRIPT_BLOCK_SIZE };
	input->block = scratch_allocate(SCRIPT_BLOCK_SIZE);
	scope_defer(close_script, input);
	int fd = open(path, O_RDONLY);
	if (fd >= 0)
		input->fd = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_PRIVATE_FD);
	if (input->fd < 0)
		error_print("cannot open %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	if (input->fd < 0)
		abandon(failure_status);
}

static bool fetch_typed_line(struct input *input)
{
	const char *line =
	        editor_read_line(expand_prompt(input->continuing ? "PS2" : "PS1"), input->in_here_document);
	if (!line)
		return false;
	input->continuing = true;
	input->next = line;
	input->end = line + strlen(line);
	return true;
}

static bool fetch_block(struct input *input)
{
	ssize_t count;
	while ((count = read(input->fd, input->block, input->block_size)) < 0) {
		if (errno != EINTR)
			fail("cannot read commands: %s", strerror(errno));
		signals_check_interrupt();
	}
	input->next = input->block;
	input->end = input->block + count;
	return count > 0;
}

/* Returns the next character without reading it. */
int input_peek(struct input *input)
{
	for (;;) {
		if (input->next == input->end) {
			if (input->fd < 0 || input->ended)
				return END_OF_INPUT;
			input->ended = !(input->prompts ? fetch_typed_line(input) : fetch_block(input));
		} else if (*input->next == '\0') {
			input->next++; /* no word could hold it */
		} else {
			return (unsigned char)*input->next;
		}
	}
}

int input_read(struct input *input)
{
	int c = input_peek(input);
	if (c != END_OF_INPUT)
		input->next++;
	if (c == '\n')
		input->line++;
	return c;
}

/* After an error at the prompt, forgets the rest of the line, and a ^D that cut the command short. */
void input_discard_line(struct input *input)
{
	input->next = input->end;
	input->ended = input->in_here_document = false;
}
