/* What a new program finds on its stack. */
#pragma once

#include "kern/proc/elf.h"

struct arguments {
	char *const *argv, *const *envp; /* in the current process's memory; either may be null */
	const char **inserted;           /* strings of the kernel's, which take the place of argv[0] */
	unsigned inserted_count;
	struct elf_image image;
	bool is_set_id;
};

/* Gives `space` its stack, and gets the stack pointer. May sleep. Fails with -E2BIG, -EFAULT or -ENOMEM. */
int arguments_build_stack(struct address_space *space, const struct arguments *arguments,
                          uintptr_t *stack_pointer);
