/* What is checked around every system call. */
#include "kern/lib/string.h"
#include "kern/observe/check/internal.h"

#define SYS_CLOSE 6
#define POISONED_STACK (3 * KB)

KNOB(poisoning, "check.poison_stack", 0, 0, 1,
     "fill the kernel's stack before each system call, so that what is copied out unset shows");

static __attribute__((noinline)) void poison_stack(void)
{
	char below[POISONED_STACK];

	memset(below, (uint8_t)FRESH_POISON, sizeof below);
	__asm__ volatile("" : : "r"(below) : "memory");
}

void check_call_begins(void)
{
	if (poisoning)
		poison_stack();
}

void check_call_ends(uint32_t number)
{
	uint32_t flags = interrupts_save();

	interrupts_restore(flags);
	if (!(flags & EFLAGS_INTERRUPTS))
		panic("interrupts masked: system call %u returns within a critical section", number);
	check_no_locks("when the system call returns");
	failures_end_run();
	if (number == SYS_CLOSE)
		quarantine_note_close();
	ledger_end_call(number == SYS_CLOSE);
}
