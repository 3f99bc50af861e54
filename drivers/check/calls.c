/* What is checked around every system call. The entry code gets our table, whose slots all lead here. */
#include "drivers/check/internal.h"
#include "kern/lib/string.h"

#define CALL_SLOTS 1024 /* no fewer than the real table has */
#define SYS_CLOSE 6
#define POISONED_STACK (3 * KB)

typedef int system_call(uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t);

extern system_call *const syscall_table[];

KNOB(poisoning, "check.poison_stack", 0, 0, 1,
     "fill the kernel's stack before each system call, so that what is copied out unset shows");

static __attribute__((noinline)) void poison_stack(void)
{
	char below[POISONED_STACK];

	memset(below, (uint8_t)FRESH_POISON, sizeof below);
	__asm__ volatile("" : : "r"(below) : "memory");
}

static int check_call(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e, uint32_t f)
{
	uint32_t number = context_user_frame(&current->context)->eax;

	if (poisoning)
		poison_stack();

	int result = syscall_table[number](a, b, c, d, e, f);

	check_no_locks("when the system call returns");
	failures_end_run();
	if (number == SYS_CLOSE) {
		quarantine_note_close();
		ledger_report_if_due();
	}
	return result;
}

system_call *const checked_calls[CALL_SLOTS] = { [0 ... CALL_SLOTS - 1] = check_call };
