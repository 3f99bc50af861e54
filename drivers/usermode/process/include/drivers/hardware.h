/*
 * drivers/hardware.h, for a driver that is a process. Ports are as they are in the kernel. Handlers and
 * timers are called from the main loop, between waits, so there is nothing to mask.
 */
#pragma once

#include "arch/x86/port.h"
#include "drivers/usermode/process/process.h"
#include "kern/core/interrupt.h"
#include "kern/core/timer.h"
#include "kern/lib/string.h"
#include "kern/vm/page.h"

#define hardware_read inb
#define hardware_write outb
#define hardware_read16 inw
#define hardware_write16 outw
#define hardware_read32 inl
#define hardware_write32 outl
#define hardware_read_words insw
#define hardware_write_words outsw

static inline void *hardware_dma_page(void)
{
	return (void *)kernel_call(CALL_DMA_PAGE, 0, 0, 0);
}

static inline uint32_t hardware_dma_address(const volatile void *memory)
{
	uintptr_t offset = (uintptr_t)memory - DRIVER_BASE;

	return MAILBOX->physical[offset / PAGE_SIZE] + offset % PAGE_SIZE;
}

static inline void hardware_barrier(void)
{
	__asm__ volatile("" : : : "memory");
}

void hardware_delay(uint32_t microseconds);
void hardware_attach(unsigned irq, struct interrupt_handler *handler);

static inline uint32_t hardware_mask(void)
{
	return 0;
}

static inline void hardware_unmask(uint32_t saved)
{
	(void)saved;
}
