/* Temporary files, which nobody else may read and which no ending of the program but SIGKILL leaves behind.
 */
#pragma once

#include <stdbool.h>

/* Returns a descriptor for a file in $TMPDIR or /tmp that has no name. A failure is fatal. */
int scratch_file(void);
extern const char *scratch_directory;

/* The same in the directory of `path`, or -1 and errno. */
int scratch_file_beside(const char *path);

/*
 * A stand-in is a file that is made under an unused name beside `target`, and renamed when it is finished.
 * stand_in_begin() returns that name. From then on signals are held, until stand_in_end() or exit() removes
 * whatever still has the name. There is one at a time.
 */
const char *stand_in_begin(const char *target);
void stand_in_end(void);
