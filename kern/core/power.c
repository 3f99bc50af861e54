/* Stopping and restarting the machine, on request or in a panic. */

#include "arch/x86/pit.h"
#include "drivers/usb/usb.h"
#include "drivers/usermode/usermode.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/task.h"
#include "kern/net/net.h"
#include "kern/observe/observe.h"

#define READING_SECONDS 4

KNOB(in_emulator, "power.emulator", 0, 0, 1, "this is Bochs or QEMU, so halt may switch it off");

void power_off(const char *last_words)
{
	interrupts_disable();
	if (last_words)
		log_printf("%s\n", last_words);
	if (in_emulator)
		emulator_power_off();
	machine_stop();
}

void power_restart(const char *last_words, bool pause)
{
	interrupts_disable();
	/* A device that does DMA would go on writing to the memory of whatever boots next. */
	net_stop();
	usermode_stop();
	usb_stop();
	log_printf("Restarting.\n%s%s", last_words, *last_words ? "\n" : "");
	if (pause)
		delay_us(READING_SECONDS * 1000000);
	machine_reset();
}

/* A panic writes nothing to any disk, since the kernel's data can no longer be trusted. */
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
