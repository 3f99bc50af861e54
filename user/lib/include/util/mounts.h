/* Looking things up in the table of mounted volumes. An entry lasts until the next look-up. */
#pragma once

#include <mntent.h>
#include <stdbool.h>

/* Ends the program if the table cannot be read. */
FILE *open_mounts(void);

/* Returns the volume that is on the device `path` or is mounted on the directory `path`, or NULL. */
struct mntent *find_mount(const char *path);

/* The same, but `path` may also be any file inside the volume. */
struct mntent *find_mount_holding(const char *path);

/*
 * Writes out the volume that is mounted on `directory`. If any write to it has failed, now or earlier, this
 * complains and returns false.
 */
bool sync_volume(const char *directory);
