/* chmod, chown, utimes and truncate. The rules for who may change what are Linux's. */
#include "kern/fs/vnode.h"

/* The mode without the set-user-id and set-group-id bits, which a changed file must lose. */
static mode_t without_privileges(const struct vnode *vnode)
{
	/* Without group execute permission the set-group-id bit grants nothing. */
	bool keep_group = !(vnode->mode & S_IXGRP) && is_member_or_root(vnode->gid);

	return vnode->mode & ~(keep_group ? S_ISUID : S_ISUID | S_ISGID);
}

void attributes_drop_privileges(struct vnode *vnode)
{
	if ((vnode->mode & (S_ISUID | S_ISGID)) && !cred_is_root(current->cred)) {
		vnode->mode = without_privileges(vnode);
		vnode_mark_changed(vnode);
	}
}

int attributes_set_mode(struct vnode *vnode, mode_t mode)
{
	vnode_lock(vnode);
	int error = is_read_only(vnode) ? -EROFS : is_owner_or_root(vnode) ? 0 : -EPERM;
	if (!error) {
		if (!is_member_or_root(vnode->gid))
			mode &= ~S_ISGID;
		vnode->mode = (vnode->mode & S_IFMT) | (mode & ALLPERMS);
		vnode_mark_changed(vnode);
	}
	vnode_unlock(vnode);
	return error;
}

/* Only root gives files away. An owner may choose among its own groups. Others may only change nothing. */
static bool may_set_owners(const struct vnode *vnode, uid_t uid, gid_t gid)
{
	if (!is_owner_or_root(vnode))
		return uid == NO_ID && gid == NO_ID &&
		       (S_ISDIR(vnode->mode) || without_privileges(vnode) == vnode->mode);
	return (uid == NO_ID || uid == vnode->uid || cred_is_root(current->cred)) &&
	       (gid == NO_ID || gid == vnode->gid || is_member_or_root(gid));
}

int attributes_set_owners(struct vnode *vnode, uid_t uid, gid_t gid)
{
	vnode_lock(vnode);
	int error = is_read_only(vnode) ? -EROFS : may_set_owners(vnode, uid, gid) ? 0 : -EPERM;
	if (!error) {
		if (!S_ISDIR(vnode->mode))
			vnode->mode = without_privileges(vnode);
		if (uid != NO_ID)
			vnode->uid = uid;
		if (gid != NO_ID)
			vnode->gid = gid;
		vnode_mark_changed(vnode);
	}
	vnode_unlock(vnode);
	return error;
}

static bool time_is_valid(const struct timespec *time)
{
	return time->tv_nsec == UTIME_NOW || time->tv_nsec == UTIME_OMIT ||
	       (time->tv_nsec >= 0 && time->tv_nsec < NANOSECONDS_PER_SECOND);
}

static void set_time(struct timestamp *stamp, const struct timespec *time)
{
	if (time->tv_nsec == UTIME_NOW)
		*stamp = clock_coarse_date;
	else if (time->tv_nsec != UTIME_OMIT)
		*stamp = (struct timestamp){ MIN(MAX(time->tv_sec, 0), UINT32_MAX), time->tv_nsec };
}

int attributes_set_times(struct vnode *vnode, const struct timespec times[2])
{
	bool only_touches = times[0].tv_nsec == UTIME_NOW && times[1].tv_nsec == UTIME_NOW;

	if (!time_is_valid(&times[0]) || !time_is_valid(&times[1]))
		return -EINVAL;
	vnode_lock(vnode);
	int error = is_read_only(vnode) ? -EROFS : is_owner_or_root(vnode) ? 0 : -EPERM;
	if (error == -EPERM && only_touches) /* whoever may write may set both times to now */
		error = permission_check(vnode, MAY_WRITE);
	if (!error) {
		set_time(&vnode->accessed, &times[0]);
		set_time(&vnode->modified, &times[1]);
		vnode_mark_changed(vnode);
	}
	vnode_unlock(vnode);
	return error;
}

int attributes_set_size(struct vnode *vnode, off_t size)
{
	int error = -EROFS;

	vnode->writers++; /* keeps exec out meanwhile: the file need not be open for writing */
	vnode_lock(vnode);
	if (!is_read_only(vnode)) {
		attributes_drop_privileges(vnode);
		error = vnode->ops->truncate(vnode, size);
	}
	vnode_unlock(vnode);
	vnode->writers--;
	return error;
}
