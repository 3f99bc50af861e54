/* Lab 1: symbolic links. Both of these may sleep. */
#pragma once

#ifdef SOLVED_SYMLINKS
#include "kern/fs/namei.h"

/* Has the walk go through the link's target before the rest of its path. Fails with -ELOOP, among others. */
int symlink_follow(struct walk *walk, struct vnode *link);

/* Gets the target, with a NUL, in heap memory that the caller must free even after an error. */
int symlink_read(struct vnode *link, char **target);
#endif
