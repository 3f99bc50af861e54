/*
 * The one cache of file and disk data: pages, keyed by (object, index). cache.c finds, reads and evicts them;
 * writeback.c keeps the dirty ones and writes them.
 */
#pragma once

#include "kern/vm/page.h"

struct object;

/* Where a page's contents lie. They are always in one piece, as no disk block is smaller than a page. */
struct extent {
	uint32_t sector;
	uint32_t bytes; /* the rest of the page is zero: all of it in a hole, where `sector` is 0 too */
};

/* What the cache asks of an object's owner. */
struct pager {
	/* May sleep, but takes no vnode lock. */
	int (*locate)(struct object *object, uint32_t index, struct extent *extent);
	/* A page could not be written, time after time, and its changes have been dropped. */
	void (*data_lost)(struct object *object);
	/* Its pages must wait for other writes, so they are written only when the owner asks. */
	bool holds_back;
};

/* The disk behind some objects. The cache lies below the disk queue, so it reaches that through here. */
struct backing {
	/* Moves `count` sectors, from the page's `first` on. Sleeps, and returns 0 or -EIO. */
	int (*transfer)(struct backing *backing, struct page *page, unsigned first, unsigned count);
};

enum page_transfer { PAGE_IDLE, PAGE_READING, PAGE_WRITING };

struct object {
	const struct pager *pager;
	struct backing *backing;
	uint32_t hash_seed;
	struct list pages;
	uint32_t mappers; /* calls of mmap() that are still in effect */

	/* For writeback.c. */
	struct list dirty_pages; /* oldest first */
	struct list dirty_link;
	uint32_t dirty_count, writing_count;
	uint32_t failed_writes; /* only ever rises */
};

/* Clean pages that nobody is using; dirty pages that anyone may write; and those that are held back. */
extern uint32_t cache_reclaimable, cache_dirty, cache_held_back;

void cache_init(void);
void object_init(struct object *object, const struct pager *pager, struct backing *backing);

/* Returns the page, with a reference, if it is present and filled; otherwise null. Never sleeps. */
struct page *cache_find(struct object *object, uint32_t index);

/* Finds or reads the page, and gives the caller a reference. May sleep. Fails with -EIO or -ENOMEM. */
int cache_get(struct object *object, uint32_t index, struct page **found);

/* The same, but an absent page is zeroed, not read. The caller must fill it before it next sleeps. */
int cache_get_for_overwrite(struct object *object, uint32_t index, struct page **found);

/* Sleeps until the page, which the caller has a reference to, is not on its way to or from the disk. */
void cache_wait_for_page(struct page *page);

/*
 * These throw pages away, dirty or not; one that is still referenced lives on, with no object. They sleep
 * until the disk has finished with them, so that their sectors may then be given to another file.
 */
void cache_discard(struct object *object, uint32_t index);
void cache_truncate(struct object *object, off_t size);

/* A mapping can store beyond a file's end, in its last page. This makes those bytes zero again. */
void cache_zero_tail(struct object *object, off_t size);

/* For the page allocator: the last reference to a page that has an object has gone. */
void cache_page_unused(struct page *page);

/* For the page allocator: evicts the stalest reclaimable page and returns it, with no object; or null. */
struct page *cache_reclaim(void);

/* Call after changing `length` (1 or more) bytes of a page that is not in a hole. Never sleeps. */
void cache_mark_dirty(struct page *page, uint32_t offset, uint32_t length);

/*
 * These write what is dirty, sleep until the drive has it, and return 0 or -EIO. After a failure the page is
 * still dirty, and will be tried a few more times.
 */
int cache_write_page(struct page *page);
int cache_write_object(struct object *object);

/* Writes the oldest dirty page that is not held back. Returns false if there is none. */
bool cache_write_oldest(void);

/*
 * For a task that is out of memory: has dirty pages written and waits for that. Returns false at once if
 * there are none.
 */
bool cache_wait_for_cleaning(void);

/* Between cache.c and writeback.c. */
#define CACHE_SECTOR_SHIFT 9
void cache_end_transfer(struct page *page);
void cache_wait_for_transfer(void);
void cache_forget_changes(struct page *page, uint32_t first_sector);
