/* Copying one file's bytes so that a failure, such as a full disk, leaves the target as it was. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define NEW_FILE_MODE 0666 /* before the umask */

/* A new target gets `mode`; with `force`, so does one that cannot be written. Errors are reported. */
bool copy_contents(const char *source, const char *target, mode_t mode, bool force);

/* The same, from a source that is open and at its start. */
bool copy_open_file(int fd, const char *source, const char *target, mode_t mode, bool force);
