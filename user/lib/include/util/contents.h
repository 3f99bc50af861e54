/* Copying one file's bytes so that a full disk, a read error or a signal leaves the target as it was. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <util/trail.h>

#define NEW_FILE_MODE 0666 /* before the umask */

/*
 * Copies what is left to read of `fd`, which messages call `source`. A target that exists stays the same
 * file. A new one gets `mode`; with `force`, so does one that cannot be written. Errors are reported.
 */
bool copy_contents(int fd, const char *source, struct place target, mode_t mode, bool force);

/* Returns a temporary file in which to prepare the contents of `target`: on its volume, if we may. */
int staging_file(const char *target);

/* How many more bytes we may store on the volume of `path`. */
off_t free_space(const char *path);
