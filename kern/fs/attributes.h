/*
 * Changing a file's mode, owners, times and size, if the current task may. Each takes the lock, and may
 * sleep.
 */
#pragma once

#include "kern/fs/vnode.h"

#define ID_UNCHANGED ((uid_t)-1)

int attributes_set_mode(struct vnode *vnode, mode_t mode);
int attributes_set_owners(struct vnode *vnode, uid_t uid, gid_t gid);

/* `times` is for access and modification, as utimensat takes them. */
int attributes_set_times(struct vnode *vnode, const struct timespec times[2]);

/* The caller has checked that it is a regular file that may be written. */
int attributes_set_size(struct vnode *vnode, off_t size);

/* For a caller that holds the lock and is about to change the file's contents. */
void attributes_drop_privileges(struct vnode *vnode);
