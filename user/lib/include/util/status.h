/* The fields of a `struct stat` as people read and write them. Returned strings last until the next call. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#define PERMISSION_BITS 07777
#define STAT_BLOCK_SIZE 512 /* the unit of st_blocks */

/* "drwxr-xr-x" */
const char *mode_text(mode_t mode);

/*
 * Applies chmod's "644" or "u+x,go=r" to `mode`; `mask` limits clauses that name nobody. Bad text is fatal.
 */
mode_t mode_apply(const char *change, mode_t mode, mode_t mask);

/* The name, or the number if there is none. */
const char *user_text(uid_t user);
const char *group_text(gid_t group);

/* From a name or a number. Bad text is fatal. */
uid_t parse_user(const char *text);
gid_t parse_group(const char *text);

/* "1023", "1.5K", "12M", rounded up. */
const char *human_size(unsigned long long bytes);

const char *time_text(const char *format, time_t when);
int time_compare(struct timespec left, struct timespec right);
