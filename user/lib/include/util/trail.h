/*
 * A path that grows and shrinks at its end, as a walk goes down and up a tree. It may become longer than
 * PATH_MAX, which is the most that a system call takes.
 */
#pragma once

#include <stddef.h>

#define TRAIL_ANCHORS 6

/* An open directory, to which the first `length` bytes of the path lead. */
struct anchor {
	int fd;
	size_t length;
};

struct trail {
	char *path;
	size_t length, capacity;
	struct anchor anchors[TRAIL_ANCHORS]; /* the deepest last */
	int anchor_count;
};

/* A file's whole path, for messages, and the end of it that system calls need. */
struct place {
	const char *path, *name;
};

void trail_begin(struct trail *trail, const char *path);
void trail_add(struct trail *trail, const char *name);
void trail_cut(struct trail *trail, size_t length);
void trail_end(struct trail *trail);

/*
 * Returns a name for the file at the trail's end that is short enough for system calls. This may change the
 * working directory, so the name is good only until the next call on any trail.
 */
const char *trail_reach(struct trail *trail);

/* Goes back to the program's own working directory, as trail_end() also does. */
void return_home(void);

/* link(), for paths of any length that part less than PATH_MAX from their ends. Ends at home. */
int link_far(const char *old_path, const char *new_path);
