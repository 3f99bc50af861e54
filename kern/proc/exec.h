/* What the parts of exec share: exec.c directs, elf.c maps the program, and arguments.c fills its stack. */
#pragma once

#include "kern/fs/vnode_pager.h"

#define SCRIPT_DEPTH 5 /* an interpreter may itself be a script */

/* A new program, while it is being put together beside the old one. */
struct exec {
	char *const *argv, *const *envp; /* in the old program's memory; either may be null */
	struct vnode *program;           /* by program_hold() */
	struct address_space *space;

	/* For scripts: their first lines, and the words that go in place of argv[0], last one first. */
	char *lines[SCRIPT_DEPTH];
	const char *inserted[1 + 2 * SCRIPT_DEPTH];
	unsigned inserted_count;

	/* What the new program is told about itself. */
	uintptr_t entry, stack_pointer;
	uintptr_t segments; /* where it can find its own table of segments */
	unsigned segment_count;
	bool is_set_id;
};

/* Maps each segment of the program, whose first page is given. Fails with -ENOEXEC or -ENOMEM. */
int elf_load(struct exec *exec, const void *first_page);

/* Puts the arguments and environment on the new stack. May sleep. Fails with -E2BIG, -EFAULT or -ENOMEM. */
int arguments_build_stack(struct exec *exec);
