/* Adds wide ports, device memory and DMA to the stand-in for drivers/hardware.h. */
#pragma once

#include_next "drivers/hardware.h"
#include "kern/lib/string.h"

extern uint32_t (*on_read)(uint32_t address, unsigned size); /* a port, or above them device memory */
extern void (*on_write)(uint32_t address, unsigned size, uint32_t value);

#define hardware_read16(port) ((uint16_t)on_read(port, 2))
#define hardware_read32(port) on_read(port, 4)
#define hardware_read_memory(address) on_read(address, 4)
#define hardware_write16(port, value) on_write(port, 2, (uint16_t)(value))
#define hardware_write32(port, value) on_write(port, 4, value)
#define hardware_write_memory(address, value) on_write(address, 4, value)
#define hardware_map_registers(physical) (physical)
#define hardware_barrier() __asm__ volatile("" : : : "memory")
#define hardware_mask interrupts_save
#define hardware_unmask interrupts_restore

void *hardware_dma_page(void);
uint32_t hardware_dma_address(const volatile void *memory);
