/* Lists of names, and reading them from directories. Errors are reported. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <util/trail.h>

struct names {
	char **names;
	size_t count;
};

void add_name(struct names *list, const char *name, size_t length);
void free_names(struct names *list);

/* Adds all of a directory's names, "." and ".." included, in the directory's order. */
bool read_names(const char *directory, struct names *list);

/* Returns the next name, or NULL at the end. After an error it also sets *failed. */
const char *read_name(DIR *stream, const char *path, bool *failed);

/* Is this more memory than the names of one directory should take, on this machine? */
bool too_much_for_names(size_t bytes);

/* A directory of any size that is being read, a batch of names at a time. "." and ".." are left out. */
struct listing {
	DIR *stream; /* open only if the names did not fit in one batch */
	FILE *saved; /* or a temporary file that has the rest of them */
	char *batch; /* each name ends with a NUL */
	size_t next, end;
	bool failed;
};

/* With `snapshot`, no name that is made from now on will be listed, however large the directory. */
void listing_open(struct listing *listing, struct place directory, bool snapshot);

/* Returns NULL at the end, having freed everything. The path is for messages. */
const char *listing_next(struct listing *listing, const char *path);
