/* Stands in for arch/x86/cpu.h. A test delivers interrupts itself, so there are none to mask. */
#pragma once

#include "kern/lib/base.h"

extern struct cpu {
	bool has_tsc;
} cpu;

extern uint32_t (*tsc_read)(void);

static inline uint32_t interrupts_save(void)
{
	return 0;
}

#define interrupts_restore(saved) ((void)(saved))
#define interrupts_enable() ((void)0)
#define interrupts_disable() ((void)0)
