/*
 * Physical pages. Each has a struct page, and is at all times mapped in the kernel's part of the address
 * space. Allocation never sleeps and never enters a filesystem: when nothing is free it takes a clean, unused
 * page from the cache, and failing that it fails. Not for interrupt handlers.
 */
#pragma once

#include "arch/x86/layout.h"
#include "kern/lib/list.h"

#define KERNEL_RESERVE 8 /* pages that only tasks which free memory may take */
#define USER_RESERVE 40  /* pages kept from programs, to leave room for their text and for I/O */
#define ROOT_RESERVE 64  /* more pages kept from other users, so that root can still run ps and kill */

struct page {
	uint32_t references; /* users and mappings; being in the cache is not counted */
	struct list link;    /* in the free list, one of the cache's lists, or a size class of the heap */

	struct object *object; /* whose data it caches, or null */
	union {
		struct { /* in the cache */
			uint32_t index;
			struct page *hash_next;
			struct list object_link;
			uint32_t sector;  /* where it lies on the disk; 0 in a hole */
			uint8_t dirty;    /* a bit for each sector */
			uint8_t checked;  /* likewise: the filesystem has validated it since it was read */
			uint8_t transfer; /* PAGE_READING and the like */
			uint8_t failures; /* writes that have failed in a row */
		};
		struct { /* in the heap */
			void *free_objects;
			uint16_t objects_in_use;
			uint8_t size_class;
		};
	};
};

extern struct page *page_array; /* indexed by physical page number */
extern uint32_t page_count;     /* in that, holes included */
extern uint32_t pages_total, pages_free;

static inline uint32_t page_physical(const struct page *page)
{
	return (uint32_t)(page - page_array) << PAGE_SHIFT;
}

static inline void *page_data(const struct page *page)
{
	return physical_to_kernel(page_physical(page));
}

static inline struct page *page_at_physical(uint32_t physical)
{
	return &page_array[physical >> PAGE_SHIFT];
}

static inline struct page *page_containing(const void *address)
{
	return page_at_physical(kernel_to_physical(address));
}

/*
 * These return a page of junk with one reference, or null. The last few pages are kept for tasks that
 * may_use_reserve. The second stops sooner, so that the kernel can still work when programs have run out.
 */
struct page *page_alloc(void);
struct page *page_alloc_for_user(void);

static inline bool page_is_free(const struct page *page)
{
	return page->references == 0 && !page->object;
}

/* Allocates this very page, which must be free, and returns it. It takes no notice of the reserves. */
struct page *page_claim(struct page *page);

/* Free pages, and those that the cache would give up. */
uint32_t pages_available(void);

/* How many of those page_alloc_for_user() keeps from the current task. */
uint32_t pages_kept_from_user(void);

/* Adds a reference to a page that already has one. */
static inline void page_hold(struct page *page)
{
	page->references++;
}

/* Frees a page with no references, or hands it to cache_page_unused() if it has an object. */
void page_unused(struct page *page);

static ALWAYS_INLINE void page_release(struct page *page)
{
	if (--page->references == 0)
		page_unused(page);
}

/*
 * Returns zeroed, contiguous memory of any size that is never freed. For boot only; panics if there is none.
 */
void *table_alloc(size_t size);

/* Puts the free list back in the order that it had at boot, highest address first. */
void pages_sort_free(void);

/* For boot: describes memory up to `physical_end`, all in use; then frees the parts that are RAM. */
void pages_init(struct page *array, uint32_t physical_end);
void pages_add(uint32_t physical_start, uint32_t physical_end);

/* memory.c. Maps the machine's memory, and starts the page allocator, the heap, the stacks and the cache. */
void memory_init(void);

/*
 * Frees every clean cached page, program text included, and whatever is being kept for reuse. The pages that
 * are allocated next do not depend on what ran before, so that a measurement can be repeated.
 */
void memory_trim(void);
