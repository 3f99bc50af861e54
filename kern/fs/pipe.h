/* Pipes, and FIFOs, which are pipes with a name. */
#pragma once

#include "kern/fs/file.h"

extern const struct file_ops pipe_ops;

/* Set by the layer above, which knows about signals. Called when a writer finds no reader. */
extern void (*pipe_on_broken)(void);

/* Gives the caller the reading end and the writing end, in that order. Fails with -ENOMEM. */
int pipe_create(struct file *ends[2]);
