/* Naming the kernel's own code. Safe in an interrupt. */
#pragma once

#include "kern/lib/base.h"

/* What a function's first two instructions leave on the stack. */
struct call_frame {
	uintptr_t caller_frame, return_address;
};

/* Returns the name of the function that `address` is in, and where that starts; or null. */
const char *symbol_find(uintptr_t address, uintptr_t *start);
