/* Stands in for drivers/hardware.h: every access goes to a fake in Python. */
#pragma once

#include "kern/core/interrupt.h"
#include "kern/core/timer.h"

extern uint8_t (*hardware_read)(uint16_t port);
extern void (*hardware_write)(uint16_t port, uint8_t value);
extern void (*hardware_read_words)(uint16_t port, void *to, size_t words);
extern void (*hardware_write_words)(uint16_t port, const void *from, size_t words);
extern void (*hardware_delay)(uint32_t microseconds);

void hardware_attach(unsigned irq, struct interrupt_handler *handler);
