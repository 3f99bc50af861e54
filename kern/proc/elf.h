/* Mapping an ELF program. */
#pragma once

#include "kern/fs/vnode.h"
#include "kern/vm/space.h"

struct elf_image {
	uintptr_t entry;
	uintptr_t segments; /* where the program can find its own table of segments */
	unsigned segment_count;
};

/*
 * Gives an empty space a region for each segment, and a heap. Fails with -ENOEXEC or -ENOMEM. Never sleeps.
 */
int elf_load(struct address_space *space, struct vnode *file, const void *first_page,
             struct elf_image *image);
