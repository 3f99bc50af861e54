/* kern/vm/page.h, for a driver that is a process. It knows a page only by where that is mapped. */
#pragma once

#include "arch/x86/layout.h"
#include "kern/lib/list.h"

struct page;

static inline void *page_data(const struct page *page)
{
	return (void *)page;
}
