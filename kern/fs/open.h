/* open(2), short of the descriptor. */
#pragma once

#include "kern/fs/file.h"

/* Gives the caller a reference. May sleep. */
int file_open(const char *user_path, int flags, mode_t mode, struct file **opened);
