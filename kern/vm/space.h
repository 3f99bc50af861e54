/*
 * An address space is a list of regions, which say what each address should hold, and page tables, which hold
 * the part that has been touched so far. A program's own regions are private: a write never reaches the
 * file behind them. Only space_fault() and space_write() sleep, and releasing what mmap() made.
 */
#pragma once

#include "arch/x86/paging.h"
#include "kern/vm/page.h"

#define STACK_CEILING (USER_END - PAGE_SIZE) /* the last page stays unmapped; see arch/x86/user.asm */
#define STACK_FLOOR (USER_END - 8 * MB)      /* as far as the stack may grow */

/* Supplies the pages of a region that mmap() made. See kern/compat/, which the course does not need. */
struct page_source {
	uint32_t references;
	bool may_write;
	/* Gives the caller a reference. May sleep, and fails with -EIO or -ENOMEM. */
	int (*get_page)(struct page_source *source, uint32_t index, bool write, struct page **found);
	void (*destroy)(struct page_source *source);
};

static inline void page_source_release(struct page_source *source)
{
	if (source && --source->references == 0)
		source->destroy(source);
}

struct region {
	struct list link;
	uintptr_t start, end; /* multiples of PAGE_SIZE */
	bool writable;
	bool inaccessible, shared;  /* only after mmap() or mprotect() */
	struct page_source *source; /* likewise; referenced */

	/* Addresses below file_end come from the object, and the rest are zero. */
	struct object *object; /* the processes that use the space keep it alive */
	uint32_t first_index;  /* of the object's page at `start` */
	uintptr_t file_end;
};

struct address_space {
#ifdef SOLVED_VFORK
	uint32_t references; /* one for each process that runs in it */
#endif
	struct list link; /* of all spaces */

	struct list regions; /* in order of address */
	struct region *heap, *stack;
	uintptr_t heap_break; /* the heap's end, to the byte */

	/* Kept by mapping.c. Every mapped page lies in a region, and has a reference for the mapping. */
	pte_t *directory;
	struct list tables;
	uint32_t resident, peak_resident; /* pages */
};

/* Returns an empty space, which the caller must release; or null. */
struct address_space *space_create(void);
void space_release(struct address_space *space);

/* Adds a copy of `region`, and returns it; or null. */
struct region *space_add_region(struct address_space *space, const struct region *region);

/* For one that is in no space. */
void region_free(struct region *region);

/* Returns a new space with the same contents, or null. */
struct address_space *space_copy(struct address_space *space, bool on_write);

/* Moves the end of the heap, if it can. */
void space_set_break(struct address_space *space, uintptr_t address);

/*
 * Makes the access possible. Fails with -EFAULT if no region has the address, -EACCES if the region forbids
 * writing, -EIO or -ENOMEM.
 */
int space_fault(struct address_space *space, uintptr_t address, bool write);

/*
 * For a space that need not be the current one: gets a kernel pointer for writing to the rest of that page.
 */
int space_reach(struct address_space *space, uintptr_t address, void **pointer);
int space_write(struct address_space *space, uintptr_t address, const void *data, size_t size);
