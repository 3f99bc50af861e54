/* Counters register themselves, so that a test can ask for one by name. */
#pragma once

#include "kern/lib/base.h"

void kstat_add(const char *name, const uint32_t *value);
uint32_t kstat(const char *name);

#define KNOB(variable, name, initial, ...)                            \
	static uint32_t variable = initial;                           \
	static __attribute__((constructor)) void add_##variable(void) \
	{                                                             \
		kstat_add(name, &variable);                           \
	}                                                             \
	struct expects_a_semicolon
#define COUNTER(variable, name, description) KNOB(variable, name, 0)
#define GAUGE COUNTER
