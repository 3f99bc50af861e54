/*
 * The log is a ring buffer of text. Whatever is logged is also shown at once, so a hang leaves its last line
 * on the screen.
 */
#include "kern/core/log.h"

#include "arch/x86/cpu.h"
#include "kern/lib/format.h"

static char ring[4 * KB];
static uint32_t total; /* bytes ever logged */
const struct log_console *log_console;

static void append(MAYBE_UNUSED void *context, const char *text, size_t length)
{
	uint32_t saved = interrupts_save();
	for (size_t i = 0; i < length; i++)
		ring[total++ % sizeof ring] = text[i];
	interrupts_restore(saved);

	if (log_console)
		log_console->write(text, length);
}

void log_vprintf(const char *pattern, va_list arguments)
{
	format(append, NULL, pattern, arguments);
}

void log_printf(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	log_vprintf(pattern, arguments);
	va_end(arguments);
}

void log_replay(void (*output)(void *context, const char *text, size_t length), void *context)
{
	size_t next = total % sizeof ring;

	if (total >= sizeof ring)
		output(context, ring + next, sizeof ring - next);
	output(context, ring, next);
}
