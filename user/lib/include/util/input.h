/* Reading files as a stream of chunks, lines or bytes. Memory use is one buffer, or the longest line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <util/trail.h>

#define CHUNK_SIZE 32768

struct input {
	const char *name; /* for messages */
	int fd;
	bool is_standard; /* standard input, which is never closed */
	bool ended;
	bool failed; /* a read error ended it, and has been reported */
	/* The command also writes to this file. So that it does not read its own output for ever, the input
	 * ends where the file did at first. */
	bool is_output;
	off_t first_size;
	char *buffer;
	size_t capacity;
	size_t start, end; /* the bytes read but not yet handed out */
};

/* Bytes in an input's buffer, valid until the next call on that input. There is no NUL at the end. */
struct text {
	char *bytes;
	size_t length;
};

/* "-" is standard input. A failure is reported. */
bool input_open(struct input *input, const char *name);
bool input_open_place(struct input *input, struct place file);
void input_attach(struct input *input, int fd, const char *name);
void input_close(struct input *input);

/* Sets `is_output` if `output` is the same regular file. input_open() does this for standard output. */
void input_beware_of(struct input *input, int output);

/* Opens each of the NULL-terminated `names` in turn, or standard input if there are none. */
void for_each_input(char **names, void (*process)(struct input *));

/* Adds to the unread bytes, which move to the front of the buffer; false at the end. */
bool input_read_more(struct input *input);

/* Makes sure that the buffer holds something; false at the end. */
bool input_fill(struct input *input);

/* Each returns false (or -1) at the end. */
bool input_chunk(struct input *input, struct text *chunk);
bool input_raw_line(struct input *input, struct text *line); /* with its newline, if it has one */
bool input_line(struct input *input, struct text *line);     /* without */
int input_byte(struct input *input);

/* Passes over `count` bytes, and returns how many of them were not there. */
long long input_skip(struct input *input, long long count);

/* Copies all that is left to standard output. */
void input_print_rest(struct input *input);

/* Goes on after short writes. On failure errno says why. */
bool write_fully(int fd, const void *bytes, size_t length);

int text_compare(struct text left, struct text right, bool ignore_case);
