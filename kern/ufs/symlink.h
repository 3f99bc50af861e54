/* Symbolic links on a UFS volume. */
#pragma once

#include "kern/ufs/inode.h"

#ifdef SOLVED_SYMLINKS
/* Gives a new, locked link its target. May sleep. */
int ufs_write_link(struct inode *link, struct name target);

/* See struct vnode_ops. */
int ufs_read_link(struct vnode *link, char *target);
#endif
