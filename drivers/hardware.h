/*
 * All that a driver may do to the machine: ports, short delays, its interrupt, and timers (timer_init,
 * timer_start and timer_cancel). A driver that keeps to this, and never sleeps once started, also runs
 * wherever else this one header is provided. The host tests provide it with a fake drive behind the ports.
 */
#pragma once

#include "arch/x86/paging.h"
#include "arch/x86/pit.h"
#include "arch/x86/port.h"
#include "kern/core/interrupt.h"
#include "kern/core/timer.h"
#include "kern/lib/string.h"
#include "kern/vm/page.h"

static inline uint8_t hardware_read(uint16_t port)
{
	return inb(port);
}

static inline void hardware_write(uint16_t port, uint8_t value)
{
	outb(port, value);
}

static inline uint16_t hardware_read16(uint16_t port)
{
	return inw(port);
}

static inline void hardware_write16(uint16_t port, uint16_t value)
{
	outw(port, value);
}

static inline uint32_t hardware_read32(uint16_t port)
{
	return inl(port);
}

static inline void hardware_write32(uint16_t port, uint32_t value)
{
	outl(port, value);
}

static inline void hardware_read_words(uint16_t port, void *to, size_t words)
{
	insw(port, to, words);
}

static inline void hardware_write_words(uint16_t port, const void *from, size_t words)
{
	outsw(port, from, words);
}

/* Returns a zeroed page that a device can reach, for ever; or null. Not in an interrupt. */
static inline void *hardware_dma_page(void)
{
	const struct page *page = page_alloc();

	return page ? memset(page_data(page), 0, PAGE_SIZE) : NULL;
}

/* The address by which a device knows a byte of any page. */
static inline uint32_t hardware_dma_address(const volatile void *memory)
{
	return kernel_to_physical((const void *)memory);
}

/* Returns the address, for the next two, of a device's registers in memory, up to their page's end; or 0. */
static inline uintptr_t hardware_map_registers(uint32_t physical)
{
	void *window = hardware_dma_page();

	if (!window)
		return 0;
	paging_show_device(window, physical);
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

/* Keeps the compiler from moving memory accesses past this point. A PC's hardware keeps them in order. */
static inline void hardware_barrier(void)
{
	__asm__ volatile("" : : : "memory");
}

/* Spins. One microsecond is less than it takes to read the timer, so a bus cycle measures that. */
static inline void hardware_delay(uint32_t microseconds)
{
	if (microseconds == 1)
		port_pause();
	else
		delay_us(microseconds);
}

static inline void hardware_attach(unsigned irq, struct interrupt_handler *handler)
{
	interrupt_attach(irq, handler);
}

/* Keeps interrupt handlers and timers out until hardware_unmask() is given the result. May be nested. */
static inline uint32_t hardware_mask(void)
{
	return interrupts_save();
}

static inline void hardware_unmask(uint32_t saved)
{
	interrupts_restore(saved);
}
