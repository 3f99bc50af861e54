/* The programmable interval timer, which gives the clock tick and short delays; and the real-time clock. */
#pragma once

#include "kern/lib/base.h"

#define PIT_IRQ 0
#define PIT_FREQUENCY 1193182
#define PIT_PERIOD 11932 /* counts in a tick, which is 10000.15 microseconds */

void pit_start(void);

/* For a call of the BIOS. Until the next pit_start(), nothing else here works. */
void pit_program(uint8_t mode, uint32_t period);

/* Counts since the period began. Interrupts must be masked. */
uint32_t pit_phase(void);

/*
 * Returns the counts since the last tick that was handled: more than a period if another is waiting.
 * Interrupts must be masked.
 */
uint32_t pit_elapsed(void);

/* Spins for at least `counts`, and returns how many passed. */
uint32_t pit_spin(uint32_t counts);

/* Spins for at least this long. Works from the start of kmain(), with interrupts on or off. */
void delay_us(uint32_t microseconds);

/* rtc.c: the battery-backed clock, which is taken to keep UTC. */

/* Gets the seconds since 1970. Returns false if the chip does not give a possible date. */
bool rtc_read(uint32_t *seconds);

#define RTC_INDEX_PORT 0x70
#define RTC_DATA_PORT 0x71

uint8_t rtc_read_register(uint8_t index);
