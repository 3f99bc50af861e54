/* Credentials: the user and the groups that a process acts for. */
#pragma once

#include "kern/lib/base.h"

#define ROOT_UID 0
#define NO_ID ((uid_t)-1) /* no user or group has it; to chown it means "leave this as it is" */

/* Supplementary groups. Shared by reference, and never changed once made. */
struct group_list {
	unsigned references;
	unsigned count;
	gid_t ids[];
};

/*
 * The real id is who ran the program, and the effective one decides what is allowed. The saved one is what
 * the effective one was after exec, so that a set-id program can put its powers down and pick them up again.
 */
struct cred {
	uid_t uid, real_uid, saved_uid; /* `uid` is the effective one */
	gid_t gid, real_gid, saved_gid;
	struct group_list *groups; /* null if there are none */
};

static inline bool cred_is_root(const struct cred *cred)
{
	return cred->uid == ROOT_UID;
}

static inline bool cred_has_group(const struct cred *cred, gid_t gid)
{
	for (unsigned i = 0; cred->groups && i < cred->groups->count; i++)
		if (cred->groups->ids[i] == gid)
			return true;
	return cred->gid == gid;
}
