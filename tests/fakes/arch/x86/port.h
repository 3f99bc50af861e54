/* Stands in for arch/x86/port.h. A fake defines these, and so sees every access to its device. */
#pragma once

#include "kern/lib/base.h"

uint8_t inb(uint16_t port);
uint16_t inw(uint16_t port);
uint32_t inl(uint16_t port);
void outb(uint16_t port, uint8_t value);
void outw(uint16_t port, uint16_t value);
void outl(uint16_t port, uint32_t value);
void insw(uint16_t port, void *to, size_t words);
void outsw(uint16_t port, const void *from, size_t words);
void port_pause(void);
