/* The kernel's heap, for objects of up to a page. Never sleeps. Not for interrupt handlers. */
#pragma once

#include "kern/lib/base.h"
#include "kern/lib/string.h"

/* These return null if memory is short or `size` is over PAGE_SIZE. */
void *heap_alloc(size_t size);

static ALWAYS_INLINE void *heap_alloc_zeroed(size_t size)
{
	void *memory = heap_alloc(size);

	return memory ? memset(memory, 0, size) : NULL;
}

/* Accepts null. */
void heap_free(void *memory);

void heap_init(void);

/* Gives back the empty pages that are kept for the next allocation. */
void heap_trim(void);
