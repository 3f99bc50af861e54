/* Running a new program in the current process. */
#pragma once

#include "kern/fs/vnode.h"

/* The arguments are in user memory. If this fails, the old program is as it was. May sleep. */
int process_exec(const char *path, char *const *argv, char *const *envp);

/* For boot: the path is the kernel's, and is the only argument. */
int process_exec_first(const char *path);

/* A reference to a program file, which also keeps it from being written. Releasing it may sleep. */
static inline struct vnode *program_hold(struct vnode *program)
{
	program->executors++;
	return vnode_hold(program);
}

static inline void program_release(struct vnode *program)
{
	program->executors--;
	vnode_release(program);
}
