/* Naming the kernel's own code. Safe in an interrupt. */
#pragma once

#include "kern/lib/base.h"

/* What a function's first two instructions leave on the stack. */
struct call_frame {
	uintptr_t caller_frame, return_address;
};

/* Returns the name of the function that `address` is in, and where that starts; or null. */
const char *symbol_find(uintptr_t address, uintptr_t *start);

/* A walk up a stack, which may be damaged. Start it with only `frame` set. */
struct stack_walk {
	const struct call_frame *frame;
	uintptr_t address;             /* within the caller's call, or the instruction that trapped */
	const struct trap_frame *trap; /* null, unless it was a trap */
};

/* Moves to the next caller. Returns false if there is none. */
bool stack_walk_next(struct stack_walk *walk);

/* Logs a line of the kernel's addresses, up to the first 0. The host's tools turn it into files and lines. */
void stack_log_addresses(const uintptr_t *addresses, unsigned count);

bool is_readable(const void *object, size_t size);
