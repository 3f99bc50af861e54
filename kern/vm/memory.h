/* Starting the memory system, and emptying it. */
#pragma once

/* Maps the machine's memory, and starts the page allocator, the heap, the stacks and the cache. */
void memory_init(void);

/*
 * Frees every clean cached page, program text included, and whatever is being kept for reuse. The pages that
 * are allocated next do not depend on what ran before, so that a measurement can be repeated.
 */
void memory_trim(void);
