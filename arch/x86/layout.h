/*
 * The layout of every address space.
 *
 *   0x00010000  user programs, their heap and, at the top, their stack
 *   0xC0000000  physical memory from address 0, up to 768 MB; the kernel itself is loaded at 1 MB
 *   0xF0000000  kernel stacks, each with an unmapped page below it
 */
#pragma once

#include "kern/lib/base.h"

#define PAGE_SHIFT 12
#define PAGE_SIZE 4096u

#define USER_START 0x00010000u
#define USER_END 0xc0000000u
#define KERNEL_BASE 0xc0000000u
#define PHYSICAL_LIMIT (768 * MB)
#define KERNEL_STACKS 0xf0000000u
#define KERNEL_STACK_SIZE (2 * PAGE_SIZE)

static inline void *physical_to_kernel(uint32_t physical)
{
	return (void *)(physical + KERNEL_BASE);
}

static inline uint32_t kernel_to_physical(const void *address)
{
	return (uintptr_t)address - KERNEL_BASE;
}

/* From the linker script. */
extern char kernel_start[], kernel_text_end[], kernel_read_only_end[], kernel_end[];

/* For a zeroed variable that is a whole number of pages. */
#define WHOLE_PAGES __attribute__((aligned(PAGE_SIZE), section(".bss.whole_pages")))
