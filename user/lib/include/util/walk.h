/* Visiting every file in a tree. Errors are reported, and the walk goes on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

enum follow { FOLLOW_NEVER, FOLLOW_OPERANDS, FOLLOW_ALWAYS }; /* the options -P, -H and -L */

struct visit {
	const char *path;
	struct stat status;
	struct visit *parent; /* NULL for the top of the tree */
	int depth;
	bool incomplete; /* something here or below failed; passed up to the parent */
	void *data;      /* for the callbacks */
};

struct walker {
	enum follow follow;
	/* Called for every file. For a directory, returns whether to go into it. */
	bool (*enter)(struct visit *visit);
	/* Called, unless NULL, after the contents of a directory that was gone into. */
	void (*leave)(struct visit *visit);
};

/* Returns whether all went well. */
bool walk(const char *path, const struct walker *walker);

/* stat() if `follow`, except for a link that leads nowhere; else lstat(). */
bool get_status(const char *path, bool follow, struct stat *status);

struct names {
	char **names;
	size_t count;
};

/* Adds a directory's names, "." and ".." included, in the directory's order. A failure is reported. */
bool read_names(const char *directory, struct names *list);
void add_name(struct names *list, const char *name, size_t length);
void free_names(struct names *list);

/* Files met before, to recognise hard links. Returns the earlier path, or NULL. */
const char *seen_as(const struct stat *status);
void remember_file(const struct stat *status, const char *path);
void forget_files(void);
