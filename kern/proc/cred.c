/*
 * A process has a real id, who ran it; an effective one, which counts; and a saved one, which exec copies
 * from the effective. So a set-id program can put its powers down and pick them up again. Root sets all
 * three.
 */
#include "kern/proc/cred.h"

#include "arch/x86/user.h"
#include "kern/vm/heap.h"

#define INVALID_ID ((uid_t)-1)

static int set_id(uid_t id, uid_t *effective, uid_t *real, uid_t *saved)
{
	if (id == INVALID_ID)
		return -EINVAL;
	if (cred_is_root(&current->cred))
		*real = *saved = id;
	else if (id != *real && id != *saved)
		return -EPERM;
	*effective = id;
	return 0;
}

int cred_set_user(uid_t uid)
{
	struct cred *cred = &current->cred;

	return set_id(uid, &cred->uid, &cred->real_uid, &cred->saved_uid);
}

int cred_set_group(gid_t gid)
{
	struct cred *cred = &current->cred;

	return set_id(gid, &cred->gid, &cred->real_gid, &cred->saved_gid);
}

/* Reads the ids into a list, in rising order. */
static int fill_list(struct group_list *list, int count, const gid_t *user_groups)
{
	for (list->count = 0; list->count < (unsigned)count; list->count++) {
		unsigned place = list->count;
		gid_t gid;

		if (copy_from_user(&gid, &user_groups[place], sizeof gid) < 0)
			return -EFAULT;
		if (gid == INVALID_ID)
			return -EINVAL;
		for (; place > 0 && list->ids[place - 1] > gid; place--)
			list->ids[place] = list->ids[place - 1];
		list->ids[place] = gid;
	}
	return 0;
}

int cred_set_groups(int count, const gid_t *user_groups)
{
	struct group_list *list = NULL;

	if (!cred_is_root(&current->cred))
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
	cred_release(&current->cred);
	current->cred.groups = list;
	return 0;
}

void cred_copy(struct cred *to, const struct cred *from)
{
	*to = *from;
	if (to->groups)
		to->groups->references++;
}

void cred_release(struct cred *cred)
{
	if (cred->groups && --cred->groups->references == 0)
		heap_free(cred->groups);
	cred->groups = NULL;
}
