/* The kernel's heap, for objects of up to a page. Never sleeps. Not for interrupt handlers. */
#pragma once

#include "kern/lib/base.h"

/* These return null if memory is short or `size` is over PAGE_SIZE. */
void *heap_alloc(size_t size);
void *heap_alloc_zeroed(size_t size);

/* Accepts null. */
void heap_free(void *memory);

void heap_init(void);

/* Gives back the empty pages that are kept for the next allocation. */
void heap_trim(void);
