/* The one cache of file and disk data: pages, keyed by (object, index). */
#pragma once

#include "kern/vm/page.h"

struct object;

/* How an object's pages come and go. */
struct pager {
	/* Fills the page; bytes past the object's end are zero. May sleep, but takes no vnode lock. */
	int (*read)(struct object *object, struct page *page);
};

struct object {
	const struct pager *pager;
	struct list pages;
};

/* Clean pages that nobody is using. */
extern uint32_t cache_reclaimable;

void cache_init(void);

/* Returns the page, with a reference, if it is present and filled; otherwise null. Never sleeps. */
struct page *cache_find(struct object *object, uint32_t index);

/* Finds or reads the page, and gives the caller a reference. May sleep. Fails with -EIO or -ENOMEM. */
int cache_get(struct object *object, uint32_t index, struct page **found);

/* For the page allocator: the last reference to a page that has an object has gone. */
void cache_page_unused(struct page *page);

/* For the page allocator: evicts the stalest reclaimable page and returns it, with no object; or null. */
struct page *cache_reclaim(void);

/*
 * For a task that is out of memory: has dirty pages written and waits for that. Returns false at once if
 * there are none.
 */
bool cache_wait_for_cleaning(void);
