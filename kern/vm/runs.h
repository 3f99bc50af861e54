/* Pages that are adjacent in physical memory. Like page_alloc(), these never sleep, and may return null. */
#pragma once

#include "kern/vm/page.h"

#define LONGEST_RUN 16 /* pages */

/* Returns a page, if it can the first of `count` free ones. The others are not reserved. */
struct page *run_first_page(uint32_t count);

/* Returns a page, if it can the one after `previous`. */
struct page *run_next_page(struct page *previous);

/* Starts the next search in the middle of memory, where the size of the kernel makes no difference. */
void runs_restart(void);
