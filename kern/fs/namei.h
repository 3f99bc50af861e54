/*
 * Path names: turning them into vnodes, which Unix calls namei, and adding and removing names. Everything
 * here may sleep, and every vnode comes back referenced and unlocked.
 */
#pragma once

#include "kern/fs/vnode.h"

/* Where a walk stops. */
enum goal {
	WALK_PARENT,    /* at the directory that the last name belongs in, without looking that name up */
	WALK_NO_FOLLOW, /* at whatever that directory has under the name, as for lstat */
	WALK_FOLLOW,    /* at the file that the path stands for, as for stat */
};

/*
 * A path that is being walked, like BSD's nameidata. It is large, and points into itself: pass its address.
 */
struct walk {
	struct vnode *dir; /* how far it has got; referenced */
	struct name name;  /* the component to look up in `dir`; empty if the path is only slashes */
	const char *rest;  /* of the path, after that */
	bool at_last_name;
	bool wants_directory; /* the path ends in a slash */
	bool creating;        /* for O_CREAT: such a slash is an error, whether or not the name exists */

#ifdef SOLVED_SYMLINKS
	unsigned link_count, suspended_count;
	char *targets[SYMLOOP_MAX];         /* of the links followed so far */
	const char *suspended[SYMLOOP_MAX]; /* what is left of each path that a link interrupted */
#endif
	char *long_path; /* from the heap, if short_path is too small */
	char short_path[128];
};

/* namei.c */

/*
 * These begin a walk, at the root or, for a relative path, at `start`; null means the working directory. The
 * first copies the path. The second takes one in kernel memory, which must last as long as the walk.
 * walk_end() must follow even if they fail.
 */
int walk_begin(struct walk *walk, struct vnode *start, const char *user_path);
int walk_begin_kernel(struct walk *walk, struct vnode *start, const char *path);
void walk_end(struct walk *walk);

/*
 * Looks up one name after another, crossing mount points, and gives the last one's vnode with a reference.
 * WALK_PARENT stops before the last name, with the directory in `walk->dir`, and does not use `found`. If
 * only the last name is missing, the walk is left in that state too.
 */
int walk_to(struct walk *walk, enum goal goal, struct vnode **found);

/* walk_begin(), then walk_to() with WALK_PARENT. */
int walk_to_parent(struct walk *walk, const char *user_path);

/* A whole walk, from walk_begin() to walk_end(). */
int namei_at(struct vnode *start, const char *user_path, enum goal goal, struct vnode **found);

static inline int namei(const char *user_path, enum goal goal, struct vnode **found)
{
	return namei_at(NULL, user_path, goal, found);
}

/*
 * One step, which does not check permissions or cross mount points. The second is for a caller with the lock.
 * After an error *found is unchanged or null.
 */
int directory_find(struct vnode *dir, struct name name, struct vnode **found);
int directory_find_locked(struct vnode *dir, struct name name, struct vnode **found);

#define NAME_DOT_DOT ((struct name){ "..", 2 })

/* Returns 1 for ".", 2 for "..", and otherwise 0. */
static inline size_t name_dots(struct name name)
{
	return name.length <= 2 && name.text[0] == '.' && name.text[name.length - 1] == '.' ? name.length : 0;
}

/* Whether it is a name that can be made or removed. */
static inline bool name_is_ordinary(struct name name)
{
	return name.length > 0 && name_dots(name) == 0;
}

/* names.c and rename.c. Each acts where a walk to WALK_PARENT has stopped. */

/* Makes a file, and gives the caller a reference. `file` is completed here with its owners and the umask. */
int name_create(const struct walk *walk, struct new_file *file, struct vnode **created);
int name_link(const struct walk *walk, struct vnode *file);
int name_remove(const struct walk *walk, bool expect_directory);
int name_rename(const struct walk *from, const struct walk *to);

/* readdir.c: puts the directory's absolute path at the very end of the buffer. Returns where it starts. */
int directory_path(struct vnode *dir, char *buffer, size_t size);
