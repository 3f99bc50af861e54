/* Stands in for drivers/hardware.h, which says what these do. Here they are functions of machine.c. */
#pragma once

#include "arch/x86/layout.h"
#include "kern/core/interrupt.h"
#include "kern/core/timer.h"
#include "kern/lib/string.h"

uint8_t hardware_read(uint16_t port);
uint16_t hardware_read16(uint16_t port);
uint32_t hardware_read32(uint16_t port);
void hardware_write(uint16_t port, uint8_t value);
void hardware_write16(uint16_t port, uint16_t value);
void hardware_write32(uint16_t port, uint32_t value);
void hardware_read_words(uint16_t port, void *to, size_t words);
void hardware_write_words(uint16_t port, const void *from, size_t words);
void *hardware_dma_page(void);
uint32_t hardware_dma_address(const volatile void *memory);
void hardware_barrier(void);
void hardware_delay(uint32_t microseconds);
void hardware_attach(unsigned irq, struct interrupt_handler *handler);
uint32_t hardware_mask(void);
void hardware_unmask(uint32_t saved);
