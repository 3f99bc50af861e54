/* The page tables of user address spaces. Nothing here sleeps. */
#pragma once

#include "kern/vm/space.h"

/* What a page-table entry (PTE) says about its address. Each state is the bits that stand for it. */
enum pte_state {
	PTE_EMPTY = 0,                               /* no page: any access faults, and the pager is asked */
	PTE_NO_ACCESS = PTE_HIDDEN,                  /* it has a page, but mprotect() has forbidden all use */
	PTE_READ_ONLY = PTE_PRESENT,                 /* a write faults, and may be allowed after a copy */
	PTE_READ_WRITE = PTE_PRESENT | PTE_WRITABLE, /* nothing faults */
};

#define PTE_STATE_BITS (PTE_NO_ACCESS | PTE_READ_WRITE)

static inline enum pte_state pte_state(pte_t pte)
{
	return pte & PTE_STATE_BITS;
}

static inline pte_t pte_make(const struct page *page, enum pte_state state)
{
	return page_physical(page) | state | PTE_USER;
}

/* The entry must not be empty. */
static inline struct page *pte_page(pte_t pte)
{
	return page_at_physical(pte_physical(pte));
}

static inline bool space_is_loaded(const struct address_space *space)
{
	return kernel_to_physical(space->directory) == paging_loaded_directory;
}

/* The first gives a new space its page directory, or fails with -ENOMEM. The second needs it to be empty. */
int pagetable_create(struct address_space *space);
void pagetable_destroy(struct address_space *space);

/*
 * Puts `entry` in place of whatever is there. Takes over the caller's reference to its page, even if it fails
 * with -ENOMEM.
 */
int pagetable_map(struct address_space *space, uintptr_t address, pte_t entry);

void pagetable_unmap(struct address_space *space, uintptr_t start, uintptr_t end);

/* Advances *address to the next page below `end` whose entry is not empty, and returns that entry; or null.
 */
static inline pte_t *pagetable_next(const struct address_space *space, uintptr_t *address, uintptr_t end)
{
	while (*address < end) {
		pte_t *pte = paging_find(space->directory, *address);

		if (pte && pte_state(*pte) != PTE_EMPTY)
			return pte;
		*address = pte ? *address + PAGE_SIZE : ROUND_DOWN(*address, TABLE_SPAN) + TABLE_SPAN;
	}
	return NULL;
}

/* Gives back the tables that are kept for the next allocation. */
void pagetables_trim(void);
