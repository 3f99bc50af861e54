/* A mode has three bits each for the owner, the group and the rest, and exactly one of those sets applies. */
#include "kern/fs/permission.h"

static int granted(const struct vnode *vnode, const struct cred *cred)
{
	if (cred_is_root(cred)) {
		/* Even root may not run a file that nobody may. */
		bool runnable = S_ISDIR(vnode->mode) || (vnode->mode & (S_IXUSR | S_IXGRP | S_IXOTH));

		return MAY_READ | MAY_WRITE | (runnable ? MAY_EXECUTE : 0);
	}
	if (cred->uid == vnode->uid)
		return (vnode->mode & S_IRWXU) >> 6;
	if (cred_has_group(cred, vnode->gid))
		return (vnode->mode & S_IRWXG) >> 3;
	return vnode->mode & S_IRWXO;
}

int permission_check(const struct vnode *vnode, int wanted)
{
	/* Writing to a device or a FIFO does not change the volume that names it. */
	if ((wanted & MAY_WRITE) && is_read_only(vnode) && (S_ISREG(vnode->mode) || S_ISDIR(vnode->mode)))
		return -EROFS;
	return wanted & ~granted(vnode, current->cred) ? -EACCES : 0;
}

/*
 * A link keeps a file alive, and puts it where a server or a script of root's may come upon it. So, as on
 * Linux with fs.protected_hardlinks, a stranger may link only a plain file that they could open to read and
 * write.
 */
bool may_link(const struct vnode *file)
{
	const int wanted = MAY_READ | MAY_WRITE;
	bool is_set_id = (file->mode & S_ISUID) || ((file->mode & S_ISGID) && (file->mode & S_IXGRP));

	return is_owner_or_root(file) ||
	       (S_ISREG(file->mode) && !is_set_id && (granted(file, current->cred) & wanted) == wanted);
}

int permission_to_remove(const struct vnode *dir, const struct vnode *victim)
{
	int error = permission_check(dir, MAY_WRITE | MAY_SEARCH);

	/* In a sticky directory, such as /tmp, people cannot remove each other's files. */
	if (!error && (dir->mode & S_ISVTX) && !is_owner_or_root(dir) && !is_owner_or_root(victim))
		return -EPERM;
	return error;
}
