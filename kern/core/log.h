/* The kernel's log, which goes to the console and is kept for dmesg; and stopping. Safe in an interrupt. */
#pragma once

#include <stdarg.h>

#include "kern/lib/base.h"

struct log_console {
	/*
	 * Shows text, whose lines end in a bare '\n', and returns once it has left the machine. Must work
	 * with interrupts masked, and never sleep.
	 */
	void (*write)(const char *text, size_t length);
};

extern const struct log_console *log_console; /* while this is null, text is only kept */

void log_printf(const char *pattern, ...) PRINTF_LIKE(1);
void log_vprintf(const char *pattern, va_list arguments);

/* Hands `output` all that the log still holds, oldest first. */
void log_replay(void (*output)(void *context, const char *text, size_t length), void *context);

/* For a broken invariant only: prints the message and a backtrace, and stops the machine. */
NORETURN void panic(const char *pattern, ...) PRINTF_LIKE(1) __attribute__((cold));

/* The same, for a trap: the backtrace is of the code that was running at `eip` with frame pointer `ebp`. */
NORETURN void panic_at(uintptr_t eip, uintptr_t ebp, const char *pattern, ...) PRINTF_LIKE(3);

NORETURN void assertion_failed(const char *file, int line, const char *condition) __attribute__((cold));

#define assert(condition) ((condition) ? (void)0 : assertion_failed(__FILE__, __LINE__, #condition))

/* power.c: the end. Neither of these writes anything to disk. */

/* Logs the line, unless it is null, and stops. An old PC cannot switch itself off. */
NORETURN void power_off(const char *last_words);

/* Logs the line, which may be empty. With `pause`, the screen stays for long enough to be read. */
NORETURN void power_restart(const char *last_words, bool pause);
