/* The probes of a kernel built with PROFILE=1. See probe.asm, and probes.c. */
#pragma once

#include "arch/x86/trap.h"
#include "kern/observe/observe.h"

enum probe_kind { PROBE_ENTER, PROBE_LEAVE, PROBE_SUSPEND, PROBE_RESUME };

/* The stack, as a probe finds it. */
struct probe_site {
	struct probe_position *kept; /* eax: the argument of probe_suspend() or probe_resume() */
	uint32_t eflags;
	enum probe_kind kind;
	uintptr_t address; /* just after the call of the probe */
	uint32_t vector;   /* only in trap_entry */
};

extern volatile bool probes_armed;

/* Called with interrupts masked and the probes disarmed. */
void probe_hit(const struct probe_site *site);

/* Has the two probes of any function, and nothing between them. */
void probe_nothing(void);

static inline bool probe_starts_interrupt(const struct probe_site *site)
{
	extern const char trap_entry[], trap_return[];

	return site->address > (uintptr_t)trap_entry && site->address < (uintptr_t)trap_return &&
	       site->vector >= TRAP_FIRST_IRQ;
}
