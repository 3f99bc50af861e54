/* Visiting every file in a tree, however deep or wide. Errors are reported, and the walk goes on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <util/names.h>

enum follow { FOLLOW_NEVER, FOLLOW_OPERANDS, FOLLOW_ALWAYS }; /* the options -P, -H and -L */

struct visit {
	/* These two are for messages, during a callback for this file. For system calls, see reach(). */
	const char *path, *mirror;
	struct stat status;
	struct visit *parent; /* NULL for the top of the tree */
	int depth;
	bool incomplete; /* something here or below failed; passed up to the parent */
	union {          /* for the callbacks */
		bool flag;
		unsigned long long number;
	};
	/* The walk's own. */
	struct walk *walk;
	size_t path_length, mirror_length;
	struct listing listing;
};

struct walker {
	enum follow follow;
	/* Called for every file. For a directory, returns whether to go into it. */
	bool (*enter)(struct visit *visit);
	/* Called, unless NULL, after the contents of a directory that was gone into. */
	void (*leave)(struct visit *visit);
	/* The top of a second tree, such as a copy, in which each file has a counterpart; or NULL. */
	const char *mirror;
	bool adds_names;    /* the callbacks may add files to a directory, and must not meet them */
	bool interruptible; /* no more files are visited once a held signal is waiting */
};

/* Returns whether all went well. */
bool walk(const char *path, const struct walker *walker);

/*
 * The names by which system calls can reach the visited file and its counterpart. Each call may change the
 * working directory, and so spoil the name that the last one gave. return_home() undoes that.
 */
const char *reach(const struct visit *visit);
const char *reach_mirror(const struct visit *visit);

/* stat() if `follow`, except for a link that leads nowhere; else lstat(). */
bool get_status(const char *path, bool follow, struct stat *status);
