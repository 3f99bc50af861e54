/* Open directories, which can be listed but not read. */
#pragma once

#include "kern/fs/file.h"

extern const struct file_ops directory_ops;

/* getdents64. Returns the number of bytes that it filled. May sleep. */
int directory_read(struct file *file, void *user, size_t size);
