/* The kernel's own page tables. */
#include "arch/x86/paging.h"

pte_t kernel_directory[PTES_PER_TABLE] WHOLE_PAGES;
uint32_t paging_loaded_directory;

void paging_add_tables(uintptr_t address, pte_t *tables, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		kernel_directory[address / TABLE_SPAN + i] =
		        kernel_to_physical(tables + i * PTES_PER_TABLE) | PTE_PRESENT | PTE_WRITABLE;
}

void paging_map_memory(pte_t *tables, unsigned count)
{
	for (unsigned i = 0; i < count * PTES_PER_TABLE; i++)
		tables[i] = (TABLE_SPAN + i * PAGE_SIZE) | PTE_PRESENT | PTE_WRITABLE;
	paging_add_tables(KERNEL_BASE + TABLE_SPAN, tables, count);
	paging_write_protect(kernel_start, (uintptr_t)kernel_read_only_end - (uintptr_t)kernel_start);

	kernel_directory[0] = 0; /* start.asm needed it; from now on a null pointer faults */
	paging_load(kernel_to_physical(kernel_directory));
}

void paging_write_protect(const void *start, size_t size)
{
	for (uintptr_t address = (uintptr_t)start; address < (uintptr_t)start + size; address += PAGE_SIZE) {
		*paging_find(kernel_directory, address) &= ~PTE_WRITABLE;
		tlb_invalidate(address);
	}
}

bool paging_is_mapped(uintptr_t address)
{
	const pte_t *pte = address >= KERNEL_BASE ? paging_find(kernel_directory, address) : NULL;

	return pte && (*pte & PTE_PRESENT);
}
