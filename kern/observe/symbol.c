/*
 * Backtraces. The build adds a symbol table to the kernel: for each function, in order of address, that
 * address and then its name. Each function's frame starts with its caller's frame pointer, so the frames form
 * a list.
 */
#include "kern/observe/symbol.h"

#include "arch/x86/paging.h"
#include "kern/core/log.h"
#include "kern/lib/string.h"
#include "kern/observe/observe.h"

#define BACKTRACE_LINES 18 /* so that a whole panic fits a screen of 25 */

extern const char symbols_start[], symbols_end[];

const char *symbol_find(uintptr_t address, uintptr_t *start)
{
	const char *found = NULL;

	if (address < (uintptr_t)kernel_start || address >= (uintptr_t)kernel_text_end)
		return NULL;
	for (const char *entry = symbols_start; entry != symbols_end; entry += strlen(entry) + 1) {
		uintptr_t function;

		memcpy(&function, entry, sizeof function);
		if (function > address)
			break;
		*start = function;
		found = entry += sizeof function;
	}
	return found;
}

/* Logs `address`, as an offset in the function that has the address `inside`. */
static void log_place(uintptr_t address, uintptr_t inside)
{
	uintptr_t start;
	const char *name = symbol_find(inside, &start);

	if (name)
		log_printf("  %08x %s+0x%x\n", address, name, address - start);
	else
		log_printf("  %08x ?\n", address);
}

void backtrace_log(uintptr_t eip, uintptr_t ebp)
{
	log_place(eip, eip);
	for (int line = 1; line < BACKTRACE_LINES; line++) {
		const struct call_frame *frame = (const void *)ebp;

		if (!paging_is_mapped(ebp) || !paging_is_mapped(ebp + sizeof *frame - 1))
			return;
		/* Less 1: after a call that never returns, the return address may be in the next function. */
		log_place(frame->return_address, frame->return_address - 1);
		ebp = frame->caller_frame;
	}
}
