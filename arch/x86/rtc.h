/* The battery-backed clock, which is taken to keep UTC. */
#pragma once

#include "kern/lib/base.h"

/* Gets the seconds since 1970. Returns false if the chip does not give a possible date. */
bool rtc_read(uint32_t *seconds);

#define RTC_IRQ 8
#define RTC_SLOWEST 2
#define RTC_FASTEST 8192

/* The periodic interrupt, whose rate a second is a power of two. Call these with interrupts masked. */
void rtc_start_interrupts(uint32_t rate);
void rtc_stop_interrupts(void);

/* Lets the next interrupt come. Returns whether a period had ended. */
bool rtc_acknowledge(void);
