/* The stand-in machine takes no interrupts of its own accord, so there are none to mask. */
#pragma once

#include "kern/lib/base.h"

static inline uint32_t interrupts_save(void)
{
	return 0;
}

static inline void interrupts_restore(uint32_t saved)
{
	(void)saved;
}
