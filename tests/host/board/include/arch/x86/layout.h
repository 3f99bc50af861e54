/* The real layout, except that physical memory is an array, and the kernel ends at 1.25 MB. */
#pragma once

#include_next "arch/x86/layout.h"

extern uint8_t physical_memory[];

#define physical_to_kernel(physical) ((void *)(physical_memory + (physical)))
#define kernel_to_physical(address) ((uint32_t)((const uint8_t *)(address)-physical_memory))
#define kernel_end (physical_memory + 0x140000)
