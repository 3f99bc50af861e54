/* Stands in for arch/x86/cpu.h, since the host need not be a PC. A fake defines what its code uses. */
#pragma once

#include "kern/lib/base.h"

extern struct cpu {
	bool has_tsc;
} cpu;

extern uint32_t (*tsc_read)(void);

uint32_t interrupts_save(void);
void interrupts_restore(uint32_t saved);
void interrupts_enable(void);
void interrupts_disable(void);
