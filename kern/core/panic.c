/* Giving up. Nothing is written to any disk, since the kernel's data can no longer be trusted. */
#include "kern/core/log.h"
#include "kern/core/task.h"
#include "kern/observe/observe.h"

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
		log_printf("in %s%s, at:\n", in_interrupt ? "an interrupt of " : "", current->name);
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
