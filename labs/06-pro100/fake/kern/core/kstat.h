/* The kernel's counters and knobs, listed by constructors, since the host has not our linker script. */
#pragma once

#include "../../../../../kern/core/kstat.h"

void kstat_register(const struct kstat *entry);

#undef KSTAT
#define KSTAT(variable, ...)                                               \
	static const struct kstat kstat_##variable;                        \
	__attribute__((constructor)) static void register_##variable(void) \
	{                                                                  \
		kstat_register(&kstat_##variable);                         \
	}                                                                  \
	static const struct kstat kstat_##variable = { .value = &variable, __VA_ARGS__ }
