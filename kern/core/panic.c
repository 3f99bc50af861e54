/* Giving up. Nothing is written to any disk, since the kernel's data can no longer be trusted. */
#include "arch/x86/layout.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/power.h"
#include "kern/core/symbol.h"
#include "kern/core/task.h"

static NORETURN void report_and_stop(uintptr_t eip, uintptr_t ebp, const char *pattern, va_list arguments)
{
	static int depth;

	interrupts_disable();
	/* Reporting may fault as well: the second time say less, and the third time nothing. */
	if (++depth <= 2) {
		log_printf("\npanic: ");
		log_vprintf(pattern, arguments);
		log_printf("\n");
	}
	if (depth == 1) {
		log_printf("in %s%s, at:\n", in_interrupt ? "an interrupt of " : "",
		           current ? current->name : "boot");
		backtrace_log(eip, ebp);
	}
	power_off(depth <= 2 ? "System stopped." : NULL);
}

void panic(const char *pattern, ...)
{
	const uintptr_t *frame = __builtin_frame_address(0);
	va_list arguments;

	va_start(arguments, pattern);
	report_and_stop((uintptr_t)__builtin_return_address(0) - 1, *frame, pattern, arguments);
	va_end(arguments);
}

void panic_at(uintptr_t eip, uintptr_t ebp, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	report_and_stop(eip, ebp, pattern, arguments);
	va_end(arguments);
}

void assertion_failed(const char *file, int line, const char *condition)
{
	panic("%s:%d: expected %s", file, line, condition);
}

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
