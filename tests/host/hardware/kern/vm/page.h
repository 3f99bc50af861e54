/* Stands in for kern/vm/page.h: a page is its own data. */
#pragma once

#define PAGE_SIZE 4096u

struct page;

static inline void *page_data(struct page *page)
{
	return page;
}
