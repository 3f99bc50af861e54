/* The functions of drivers/hardware.h, for a driver that is built to run outside the kernel. */
#pragma once

#include "kern/core/interrupt.h"

void *hardware_dma_page(void);
uint32_t hardware_dma_address(const volatile void *memory);
void hardware_barrier(void);
void hardware_delay(uint32_t microseconds);
void hardware_attach(unsigned irq, struct interrupt_handler *handler);
uint32_t hardware_mask(void);
void hardware_unmask(uint32_t saved);
