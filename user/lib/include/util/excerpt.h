/* What head and tail have in common. */
#pragma once

#include <stdbool.h>
#include <util/input.h>

#define DEFAULT_LINES 10

struct excerpt {
	long long count;
	char sign; /* '+' or '-' if one was written before the count */
	bool bytes;
	bool headings;
	bool follow;
};

/* Reads -n, -c, -q, -v, -f if it is among `letters`, and the short form -N. */
struct excerpt read_excerpt_options(int argc, char **argv, const char *letters);

void print_heading(const struct input *input);

/* Consumes the first `count` lines or bytes, printing them if `show`. */
void take_first(struct input *input, long long count, bool bytes, bool show);

/*
 * Moves the input to the start of its last `count` lines or bytes, and returns how many bytes lie before
 * them. A stream is first saved in a temporary file, which takes its place, unless it fits in the buffer.
 * With `rewind` the input is left where it was instead.
 */
long long find_last(struct input *input, long long count, bool bytes, bool rewind);
