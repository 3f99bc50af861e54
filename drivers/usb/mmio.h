/* Memory-mapped I/O. OHCI and EHCI controllers have their registers in physical memory, not at ports. */
#pragma once

#include "arch/x86/paging.h"
#include "drivers/hardware.h"

#define PTE_UNCACHED 0x018u

/*
 * Maps the page that holds a device's registers, uncached and for ever. Returns the address of `physical`
 * for the two functions below; or 0, if there is no memory.
 */
static inline uintptr_t hardware_map_registers(uint32_t physical)
{
	void *window = hardware_dma_page(); /* only its address is wanted */

	if (!window)
		return 0;
	/* Giving up a page for its address costs no more than a page table would, and every directory sees
	 * it. */
	*paging_find(kernel_directory, (uintptr_t)window) =
	        ROUND_DOWN(physical, PAGE_SIZE) | PTE_PRESENT | PTE_WRITABLE | PTE_UNCACHED;
	tlb_invalidate((uintptr_t)window);
	return (uintptr_t)window + physical % PAGE_SIZE;
}

static inline uint32_t hardware_read_memory(uintptr_t address)
{
	return *(const volatile uint32_t *)address;
}

static inline void hardware_write_memory(uintptr_t address, uint32_t value)
{
	*(volatile uint32_t *)address = value;
}
