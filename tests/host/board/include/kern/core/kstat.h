/* Adds the rarer kinds to the stand-in for kern/core/kstat.h. */
#pragma once

#include_next "kern/core/kstat.h"

#undef GAUGE
#define GAUGE COUNTER
#define KSTAT(...)
#define KNOB_WITH_HOOK(variable, name, initial, least, most, description, hook)       \
	__attribute__((unused)) static void (*const hook_of_##variable)(void) = hook; \
	KNOB(variable, name, initial, least, most, description)
