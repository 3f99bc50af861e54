/* Who may do what to a file. These are about the current task, and never sleep. */
#pragma once

#include "kern/fs/mount.h"

/* The same bits as in a mode, and as access() takes. */
#define MAY_READ 4
#define MAY_WRITE 2
#define MAY_EXECUTE 1
#define MAY_SEARCH MAY_EXECUTE

/* Returns 0, -EACCES, or -EROFS for a write that the mount forbids. */
int permission_check(const struct vnode *vnode, int wanted);

static inline int permission_to_search(const struct vnode *dir)
{
	const mode_t everyone = S_IXUSR | S_IXGRP | S_IXOTH;

	if (!S_ISDIR(dir->mode))
		return -ENOTDIR;
	return (dir->mode & everyone) == everyone ? 0 : permission_check(dir, MAY_SEARCH);
}

/* Whether the name that `victim` has in `dir` may be taken away. Also fails with -EPERM. */
int permission_to_remove(const struct vnode *dir, const struct vnode *victim);

/* Whether the file may be given a further name. */
bool may_link(const struct vnode *file);

static inline bool is_owner_or_root(const struct vnode *vnode)
{
	return current->cred->uid == vnode->uid || cred_is_root(current->cred);
}

static inline bool is_member_or_root(gid_t gid)
{
	return cred_is_root(current->cred) || cred_has_group(current->cred, gid);
}

static inline bool is_read_only(const struct vnode *vnode)
{
	return vnode->mount->flags & MS_RDONLY;
}
