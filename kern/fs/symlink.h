/* Lab 1: symbolic links. All of these may sleep. */
#pragma once

#ifdef SOLVED_SYMLINKS
#include "kern/fs/namei.h"

/* Has the walk go through the link's target before the rest of its path. Fails with -ELOOP, among others. */
int symlink_follow(struct walk *walk, struct vnode *link);

int symlink_create(const char *user_target, const char *user_path);

/* Returns the number of bytes that it copied. They do not include a NUL. */
int symlink_read(const char *user_path, char *user_buffer, int size);
#endif
