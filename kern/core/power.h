/* The end. Neither writes anything to disk. */
#pragma once

#include "kern/lib/base.h"

/* Logs the line, unless it is null, and stops. An old PC cannot switch itself off. */
NORETURN void power_off(const char *last_words);

NORETURN void power_restart(void);
