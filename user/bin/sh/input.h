/* A source of characters for the lexer. */
#pragma once

#include "memory.h"

#include <stdbool.h>

enum { END_OF_INPUT = -1 };

struct input {
	const char *next, *end; /* the characters that have been fetched but not yet read */
	int line;               /* that `next` is on */

	int fd;      /* where more come from, or -1 if there are no more */
	char *block; /* holds what was read from `fd` */
	size_t block_size;
	bool ended; /* `fd` has reported the end of the file */

	bool prompts;    /* a person is typing */
	bool continuing; /* in the middle of a command: prompt with PS2 */
	bool in_here_document;
};

struct input input_from_string(const char *text, int line);
struct input input_from_stdin(void);
void input_from_path(struct input *input, const char *path, int failure_status);

int input_peek(struct input *input);
int input_read(struct input *input);
void input_discard_line(struct input *input);
