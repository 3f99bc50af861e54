/* Panics on request, so that a student has seen one before their own first. */
#include "arch/x86/layout.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"

static void demonstrate_panic(void);

enum { NO_PANIC, PLAIN_PANIC, BAD_POINTER, STACK_OVERFLOW };
KNOB_WITH_HOOK(demonstration, "debug.panic", NO_PANIC, NO_PANIC, STACK_OVERFLOW,
               "panic now: 1 plainly, 2 by a bad pointer, 3 by overflowing the stack", demonstrate_panic);

static __attribute__((noinline)) int recurse(volatile int depth)
{
	return depth < INT32_MAX ? recurse(depth + 1) + depth : 0;
}

static void demonstrate_panic(void)
{
	if (demonstration == BAD_POINTER)
		*(volatile int *)USER_START = 0;
	if (demonstration == STACK_OVERFLOW)
		recurse(0);
	if (demonstration != NO_PANIC)
		panic("debug.panic was set");
}
