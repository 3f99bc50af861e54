/* The end. Neither writes anything to disk. */
#pragma once

#include "kern/lib/base.h"

/* For a device that writes to memory by itself, and so must be stopped before the machine restarts. */
struct power_hook {
	void (*stop)(void); /* called with interrupts masked */
	struct power_hook *next;
};

void power_hook_add(struct power_hook *hook);

/* Logs the line, unless it is null, and stops. An old PC cannot switch itself off. */
NORETURN void power_off(const char *last_words);

/* Logs the line, which may be empty. With `pause`, the screen stays for long enough to be read. */
NORETURN void power_restart(const char *last_words, bool pause);
