/*
 * Turning paths into vnodes. Everything here may sleep, and every vnode comes back referenced and unlocked.
 */
#pragma once

#include "kern/fs/vnode.h"

/* Where a walk stops. */
enum goal {
	WALK_PARENT,    /* at the directory that the last name belongs in, without looking that name up */
	WALK_NO_FOLLOW, /* at whatever that directory has under the name, as for lstat */
	WALK_FOLLOW,    /* at the file that the path stands for, as for stat */
};

/* A path that is being walked. It is large, and points into itself: pass it by address. */
struct walk {
	struct vnode *dir; /* how far it has got; referenced */
	struct name name;  /* the component to look up in `dir`; empty if the path is only slashes */
	const char *rest;  /* of the path, after that */
	bool at_last_name;
	bool wants_directory; /* the path ends in a slash */
	bool creating; /* a regular file, so that such a slash is an error whatever the name stands for */

#ifdef SOLVED_SYMLINKS
	unsigned link_count, suspended_count;
	char *targets[SYMLOOP_MAX];         /* of the links followed so far */
	const char *suspended[SYMLOOP_MAX]; /* what is left of each path that a link interrupted */
#endif
	char *long_path; /* from the heap, if short_path is too small */
	char short_path[128];
};

/*
 * Begins a walk at the root or, for a relative path, at `start`; null means the working directory. walk_end()
 * must follow even if these fail. The kernel's own path must last until then.
 */
int walk_begin(struct walk *walk, struct vnode *start, const char *user_path);
int walk_begin_kernel(struct walk *walk, const char *path);
void walk_end(struct walk *walk);

/* `found` is not used with WALK_PARENT. If only the last name is missing, the walk is left as by WALK_PARENT.
 */
int walk_to(struct walk *walk, enum goal goal, struct vnode **found);

/* Makes `path` what is left to walk: from the root if it is absolute, and otherwise from walk->dir. */
void walk_redirect(struct walk *walk, const char *path);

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
 */
int directory_find(struct vnode *dir, struct name name, struct vnode **found);
int directory_find_locked(struct vnode *dir, struct name name, struct vnode **found);

#define NAME_DOT_DOT ((struct name){ "..", 2 })

static inline bool name_is_dot(struct name name)
{
	return name.length == 1 && name.text[0] == '.';
}

static inline bool name_is_dot_dot(struct name name)
{
	return name.length == 2 && name.text[0] == '.' && name.text[1] == '.';
}

/* Whether it is a name that can be made or removed. */
static inline bool name_is_ordinary(struct name name)
{
	return name.length > 0 && !name_is_dot(name) && !name_is_dot_dot(name);
}
