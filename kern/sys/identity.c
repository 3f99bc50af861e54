/* System calls about the user and the groups that a process acts for. */
#include "kern/proc/process.h"
#include "kern/sys/syscalls.h"
#include "kern/vm/heap.h"

int sys_getuid32(void)
{
	return current->cred->real_uid;
}

int sys_geteuid32(void)
{
	return current->cred->uid;
}

int sys_getgid32(void)
{
	return current->cred->real_gid;
}

int sys_getegid32(void)
{
	return current->cred->gid;
}

/* Root sets all three ids. Anyone else may set only the effective one, to the real or the saved. */
static int set_id(uid_t id, uid_t *effective, uid_t *real, uid_t *saved)
{
	if (id == NO_ID)
		return -EINVAL;
	if (cred_is_root(current->cred))
		*real = *saved = id;
	else if (id != *real && id != *saved)
		return -EPERM;
	*effective = id;
	return 0;
}

int sys_setuid32(uid_t uid)
{
	return set_id(uid, &current->cred->uid, &current->cred->real_uid, &current->cred->saved_uid);
}

int sys_setgid32(gid_t gid)
{
	return set_id(gid, &current->cred->gid, &current->cred->real_gid, &current->cred->saved_gid);
}

int sys_getgroups32(int count, gid_t *groups)
{
	const struct group_list *list = current->cred->groups;
	int held = list ? list->count : 0;

	if (count < 0 || (count > 0 && count < held))
		return -EINVAL;
	if (count > 0 && list && copy_to_user(groups, list->ids, held * sizeof(gid_t)) < 0)
		return -EFAULT;
	return held;
}

/* Reads the ids into a list, in rising order, by insertion sort. */
static int fill_list(struct group_list *list, int count, const gid_t *user_groups)
{
	for (list->count = 0; list->count < (unsigned)count; list->count++) {
		unsigned place = list->count;
		gid_t gid;

		if (copy_from_user(&gid, &user_groups[place], sizeof gid) < 0)
			return -EFAULT;
		if (gid == NO_ID)
			return -EINVAL;
		for (; place > 0 && list->ids[place - 1] > gid; place--)
			list->ids[place] = list->ids[place - 1];
		list->ids[place] = gid;
	}
	return 0;
}

int sys_setgroups32(int count, const gid_t *user_groups)
{
	struct group_list *list = NULL;

	if (!cred_is_root(current->cred))
		return -EPERM;
	if (count < 0 || count > NGROUPS_MAX)
		return -EINVAL;
	if (count > 0) {
		list = heap_alloc(sizeof *list + count * sizeof(gid_t));
		int error = list ? fill_list(list, count, user_groups) : -ENOMEM;
		if (error) {
			heap_free(list);
			return error;
		}
		list->references = 1;
	}
	process_drop_groups(current->process);
	current->cred->groups = list;
	return 0;
}
