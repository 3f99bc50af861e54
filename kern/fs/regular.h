/* Open regular files, whose contents a filesystem keeps. */
#pragma once

#include "kern/fs/file.h"

extern const struct file_ops regular_file_ops;

/* These two of its operations serve a directory too. */
off_t regular_size(struct file *file);
int regular_sync(struct file *file);
