/*
 * Unix permissions. A mode has three bits each for the owner, the group and the rest; only one set applies.
 */
#include "kern/fs/vnode.h"

bool is_owner_or_root(const struct vnode *vnode)
{
	return current->cred->uid == vnode->uid || cred_is_root(current->cred);
}

bool is_member_or_root(gid_t gid)
{
	return cred_is_root(current->cred) || cred_has_group(current->cred, gid);
}

int permission_check(const struct vnode *vnode, int wanted)
{
	const struct cred *cred = current->cred;
	mode_t mode = vnode->mode;

	/* Writing to a device or a FIFO does not change the volume that names it. */
	if ((wanted & MAY_WRITE) && is_read_only(vnode) && (S_ISREG(mode) || S_ISDIR(mode)))
		return -EROFS;
	if (cred_is_root(cred)) /* root may do anything, except run a file that nobody may */
		return !(wanted & MAY_EXECUTE) || S_ISDIR(mode) || (mode & ANY_EXECUTE_BIT) ? 0 : -EACCES;

	int granted = cred->uid == vnode->uid            ? mode >> 6
	              : cred_has_group(cred, vnode->gid) ? mode >> 3
	                                                 : mode;

	return wanted & ~granted ? -EACCES : 0;
}

/*
 * A link keeps a file alive, and puts it where a server or a script of root's may come upon it. So, as on
 * Linux with fs.protected_hardlinks, a stranger may link only a plain file that they could open to read and
 * write.
 */
bool may_link(const struct vnode *file)
{
	bool is_set_id = (file->mode & S_ISUID) || ((file->mode & S_ISGID) && (file->mode & S_IXGRP));

	return is_owner_or_root(file) ||
	       (S_ISREG(file->mode) && !is_set_id && permission_check(file, MAY_READ | MAY_WRITE) == 0);
}

int permission_to_remove(const struct vnode *dir, const struct vnode *victim, bool expect_directory)
{
	/* Only a damaged directory is its own child. Locking both would then be a deadlock. */
	int error = victim == dir ? -EIO : permission_check(dir, MAY_WRITE | MAY_SEARCH);

	if (error)
		return error;
	/* In a sticky directory, such as /tmp, people cannot remove each other's files. */
	if ((dir->mode & S_ISVTX) && !is_owner_or_root(dir) && !is_owner_or_root(victim))
		return -EPERM;
	if (S_ISDIR(victim->mode) != expect_directory)
		return expect_directory ? -ENOTDIR : -EISDIR;
	return 0;
}
