/*
 * The real kern/core/kstat.h, except for how counters and knobs are listed. The host does not use the
 * kernel's linker script, so each one adds itself to a list before main() runs. Link with kstat.c.
 */
#pragma once

#include <stdint.h>

#include_next "kern/core/kstat.h"

extern struct listed_kstat {
	const struct kstat *kstat;
	struct listed_kstat *next;
} * listed_kstats;

/* Returns the variable of a counter, gauge or knob; or null if none has that name. */
volatile uint32_t *kstat_find(const char *name);

#undef KSTAT
#define KSTAT(variable, ...)                                                        \
	static const struct kstat kstat_##variable;                                 \
	__attribute__((constructor)) static void list_kstat_##variable(void)        \
	{                                                                           \
		static struct listed_kstat listed = { .kstat = &kstat_##variable }; \
		kstat_list(&listed);                                                \
	}                                                                           \
	static const struct kstat kstat_##variable = { .value = &variable, __VA_ARGS__ }

void kstat_list(struct listed_kstat *listed);
