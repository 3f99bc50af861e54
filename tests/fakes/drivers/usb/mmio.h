/* Stands in for drivers/usb/mmio.h. A fake defines these, and so sees every access to its registers. */
#pragma once

#include "kern/lib/base.h"

uintptr_t hardware_map_registers(uint32_t physical);
uint32_t hardware_read_memory(uintptr_t address);
void hardware_write_memory(uintptr_t address, uint32_t value);
