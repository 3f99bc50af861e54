/* Changing who the current process is. */
#pragma once

#include "kern/core/task.h"

int cred_set_user(uid_t uid);
int cred_set_group(gid_t gid);

/* May sleep. */
int cred_set_groups(int count, const gid_t *user_groups);

/* For fork and exit. */
void cred_copy(struct cred *to, const struct cred *from);
void cred_release(struct cred *cred);
