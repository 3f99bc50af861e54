/*
 * Two-level page tables. An address's top ten bits choose an entry of the page directory, which points to a
 * page table; the next ten choose the entry there that points to the page. The kernel's tables are made at
 * boot, and every directory shares them.
 */
#pragma once

#include "arch/x86/layout.h"

typedef uint32_t pte_t;

#define PTE_PRESENT 0x001u
#define PTE_WRITABLE 0x002u
#define PTE_USER 0x004u
#define PTE_ACCESSED 0x020u /* set by the processor */
#define PTE_HIDDEN 0x200u   /* ours: the processor ignores this bit */

#define PTES_PER_TABLE 1024
#define TABLE_SPAN (PTES_PER_TABLE * PAGE_SIZE) /* the addresses that one page table maps */

extern pte_t kernel_directory[PTES_PER_TABLE];
extern uint32_t paging_loaded_directory; /* physical */

static inline uint32_t pte_physical(pte_t pte)
{
	return ROUND_DOWN(pte, PAGE_SIZE);
}

/* Returns the entry for `address`, or null if the directory has no table for it. */
static inline pte_t *paging_find(const pte_t *directory, uintptr_t address)
{
	pte_t entry = directory[address / TABLE_SPAN];

	if (!entry)
		return NULL;
	return (pte_t *)physical_to_kernel(pte_physical(entry)) + address / PAGE_SIZE % PTES_PER_TABLE;
}

/* Switches to a directory, and flushes the TLB. */
static inline void paging_load(uint32_t directory)
{
	paging_loaded_directory = directory;
	__asm__ volatile("movl %0, %%cr3" : : "r"(directory) : "memory");
}

static inline void tlb_flush(void)
{
	paging_load(paging_loaded_directory);
}

/* The translation lookaside buffer (TLB) caches entries, so this or tlb_flush() must follow any change to a
 * present entry. */
static inline void tlb_invalidate(uintptr_t address)
{
	__asm__ volatile("invlpg (%0)" : : "r"(address) : "memory");
}

/* For boot: gives the kernel `count` consecutive page tables, for the addresses from `address` on. */
void paging_add_tables(uintptr_t address, pte_t *tables, unsigned count);

/*
 * For boot: maps physical memory beyond the first 4 MB, which start.asm has mapped, with `count` more tables.
 * Those must themselves lie in the first 4 MB.
 */
void paging_map_memory(pte_t *tables, unsigned count);

void paging_write_protect(const void *start, size_t size);

/* Whether the kernel can read this address of its own without a fault. */
bool paging_is_mapped(uintptr_t address);
