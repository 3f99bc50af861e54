/* The real arch/x86/layout.h, except that physical memory is an array and the kernel ends at 1.25 MB. */
#pragma once
#pragma GCC system_header /* no warning that the real one makes pointers of 32-bit numbers */

#include <stdint.h>

#include_next "arch/x86/layout.h"

extern uint8_t physical_memory[];

#define physical_to_kernel(physical) ((void *)(physical_memory + (physical)))
#define kernel_to_physical(address) ((uint32_t)((const uint8_t *)(address)-physical_memory))
#define kernel_end (physical_memory + 0x140000)
