/* The end. Neither writes anything to disk. */
#pragma once

#include "kern/lib/base.h"

/* Logs the line, unless it is null, and stops. An old PC cannot switch itself off. */
NORETURN void power_off(const char *last_words);

/* Logs the line, which may be empty. With `pause`, the screen stays for long enough to be read. */
NORETURN void power_restart(const char *last_words, bool pause);
