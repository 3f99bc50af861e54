/* What the boot loader told us: the boot line, the module, and where the memory is. */
#pragma once

#include "kern/lib/base.h"

#define MEMORY_RANGES_MAX 32

struct memory_range {
	uint32_t start, end; /* physical, and multiples of PAGE_SIZE */
};

struct memory_map {
	unsigned count;
	struct memory_range ranges[MEMORY_RANGES_MAX]; /* no two overlap, but they are in no order */
};

/* Returns the boot line, which the caller may cut up. */
char *multiboot_line(void);

/* Its length at the first call. */
extern size_t multiboot_line_length;

/* Where the loader put the first module. The range is empty if there is none that we can reach. */
struct memory_range multiboot_module(void);

/* Finds the RAM below PHYSICAL_LIMIT that holds nothing of the BIOS's, nor the kernel, nor the module. */
void multiboot_find_memory(struct memory_map *map);
