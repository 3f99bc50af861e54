/* What the boot loader told us: the boot line, and where the memory is. */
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

/* Finds the RAM below PHYSICAL_LIMIT that neither the BIOS nor the kernel's image is using. */
void multiboot_find_memory(struct memory_map *map);
