/* System calls about the user and the groups that a process acts for. */
#include "kern/proc/cred.h"
#include "kern/sys/syscalls.h"

int sys_getuid32(void)
{
	return current->cred.real_uid;
}

int sys_geteuid32(void)
{
	return current->cred.uid;
}

int sys_getgid32(void)
{
	return current->cred.real_gid;
}

int sys_getegid32(void)
{
	return current->cred.gid;
}

int sys_setuid32(uid_t uid)
{
	return cred_set_user(uid);
}

int sys_setgid32(gid_t gid)
{
	return cred_set_group(gid);
}

int sys_getgroups32(int count, gid_t *groups)
{
	const struct group_list *list = current->cred.groups;
	int held = list ? list->count : 0;

	if (count < 0 || (count > 0 && count < held))
		return -EINVAL;
	if (count > 0 && list && copy_to_user(groups, list->ids, held * sizeof(gid_t)) < 0)
		return -EFAULT;
	return held;
}

int sys_setgroups32(int count, const gid_t *groups)
{
	return cred_set_groups(count, groups);
}
