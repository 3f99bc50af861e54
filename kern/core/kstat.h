/*
 * Counters, gauges and knobs. Each is an ordinary variable, declared beside the code it describes:
 *
 *	COUNTER(hits, "cache.hits", "pages found in the cache");	... hits++;
 *	KNOB(enabled, "cache.enabled", 1, 0, 1, "use the cache");	... if (enabled)
 *
 * The linker gathers their descriptions into one table, which /dev/kstat lists. A counter only rises, and
 * wraps at 2^32; a gauge is a current level; a knob can be set by `kstat NAME=VALUE` or on the boot line.
 */
#pragma once

#include "kern/lib/base.h"

enum kstat_kind { KSTAT_COUNTER, KSTAT_GAUGE, KSTAT_KNOB };

struct kstat {
	enum kstat_kind kind;
	const char *name, *description;
	volatile uint32_t *value;
	uint32_t least, most;  /* a knob's range */
	void (*changed)(void); /* called, if there is one, after a knob is set at run time; may sleep */
};

/* Lists a uint32_t that is defined elsewhere. */
#define KSTAT(variable, ...)                       \
	static const struct kstat kstat_##variable \
	        __attribute__((used, section(".kstat"), aligned(4))) = { .value = &variable, __VA_ARGS__ }

#define COUNTER(variable, name_, description_) \
	static uint32_t variable;              \
	KSTAT(variable, .kind = KSTAT_COUNTER, .name = name_, .description = description_)

#define GAUGE(variable, name_, description_) \
	static uint32_t variable;            \
	KSTAT(variable, .kind = KSTAT_GAUGE, .name = name_, .description = description_)

#define KNOB_WITH_HOOK(variable, name_, initial, least_, most_, description_, hook)                      \
	static uint32_t variable = initial;                                                              \
	KSTAT(variable, .kind = KSTAT_KNOB, .name = name_, .description = description_, .least = least_, \
	      .most = most_, .changed = hook)

#define KNOB(variable, name_, initial, least_, most_, description_) \
	KNOB_WITH_HOOK(variable, name_, initial, least_, most_, description_, NULL)

/* The table, from the linker script. */
extern const struct kstat kstat_start[], kstat_end[];

static inline size_t kstat_count(void)
{
	return ((uintptr_t)kstat_end - (uintptr_t)kstat_start) / sizeof(struct kstat);
}

/*
 * Carries out "NAME=VALUE". The hook is not run while `booting`, as its module has not started yet. Fails
 * with -ENOENT, -EINVAL or -ERANGE.
 */
int knob_assign(const char *assignment, bool booting);
