/*
 * Copying and removing trees, for cp, mv and rm. Errors are reported; each function returns whether all went
 * well.
 */
#pragma once

#include <stdbool.h>
#include <util/walk.h>

enum overwrite { OVERWRITE_ALWAYS, OVERWRITE_ASK, OVERWRITE_NEVER };

struct copy_options {
	enum follow follow;
	enum overwrite overwrite;
	bool recursive;  /* also recreates devices and FIFOs, instead of reading them */
	bool preserve;   /* owner, mode and times */
	bool hard_links; /* names of one file stay names of one file */
	bool force;      /* replace a target that cannot be written */
	bool verbose;
};

bool copy_tree(const char *source, const char *target, const struct copy_options *options);

/*
 * The same, for a copy that will be renamed or removed before others are made. The caller keeps its present
 * path in *target, or NULL, so that hard links to its files can still be made.
 */
bool copy_tree_movable(const char *source, char *const *target, const struct copy_options *options);

bool may_overwrite(enum overwrite overwrite, const char *target);

/* Both complain if the answer is yes. `status` is the target's for the first, and the source's for the
 * second. */
bool would_destroy_source(struct place source, const char *target, const struct stat *status);
bool would_nest(const char *source, const struct stat *status, const char *target);

struct remove_options {
	bool recursive;
	bool empty_directories;
	bool ask;
	bool ask_if_protected;
	bool verbose;
	const char *copy; /* unless NULL, only what is also in this copy of the tree is removed */
};

bool remove_tree(const char *path, const struct remove_options *options);
