/* The battery-backed clock, which is taken to keep UTC. */
#pragma once

#include "kern/lib/base.h"

/* Gets the seconds since 1970. Returns false if the chip does not give a possible date. */
bool rtc_read(uint32_t *seconds);

#define RTC_INDEX_PORT 0x70
#define RTC_DATA_PORT 0x71

uint8_t rtc_read_register(uint8_t index);
