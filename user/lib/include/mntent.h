/* The table of mounted volumes, which is read from _PATH_MOUNTED. */
#pragma once

#include <paths.h>
#include <stdio.h>

struct mntent {
	char *mnt_fsname; /* the device */
	char *mnt_dir;
	char *mnt_type;
	char *mnt_opts;
};

FILE *setmntent(const char *path, const char *mode);
/* The result lasts until the next call. */
struct mntent *getmntent(FILE *table);
int endmntent(FILE *table);
