/* The inside of a driver's process. The driver's own sources see none of this. */
#pragma once

#include "drivers/hardware.h"
#include "drivers/usermode/protocol.h"

#define MAILBOX ((struct mailbox *)DRIVER_ADDRESS(MAILBOX_PAGE))

/* The kernel may change the mailbox and the knobs during any call. */
static inline int kernel_call(uint32_t number, uintptr_t first, uintptr_t second, uintptr_t third)
{
	int result;

	__asm__ volatile("int $0x80"
	                 : "=a"(result)
	                 : "a"(number), "b"(first), "c"(second), "d"(third)
	                 : "memory");
	return result;
}

/* Dies of a general protection fault, since only the kernel may halt the processor. */
static inline NORETURN void crash(void)
{
	for (;;)
		__asm__ volatile("hlt");
}

void services_init(void);

/* Each program has these two. The first finds and starts the hardware. */
void program_start(void);

/* The second is called before every wait, and does what the mailbox asks. */
void program_serve(void);
