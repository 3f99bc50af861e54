/*
 * Backtraces. The build adds a symbol table to the kernel: for each function, in order of address, that
 * address and then its name. Each function's frame starts with its caller's frame pointer, so the frames form
 * a list.
 */
#include "kern/observe/symbol.h"

#include "arch/x86/paging.h"
#include "arch/x86/trap.h"
#include "kern/core/log.h"
#include "kern/lib/string.h"
#include "kern/observe/observe.h"

#define BACKTRACE_LINES 18 /* so that a whole panic fits a screen of 25 */

extern const char symbols_start[], symbols_end[];
extern const char trap_return[]; /* in entry.asm: where trap_dispatch() returns to */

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

bool is_readable(const void *object, size_t size)
{
	return paging_is_mapped((uintptr_t)object) && paging_is_mapped((uintptr_t)object + size - 1);
}

bool stack_walk_next(struct stack_walk *walk)
{
	const struct call_frame *frame = walk->frame;

	if (!is_readable(frame, sizeof *frame))
		return false;

	/* A function that was interrupted called nothing, so only the trap frame names it. */
	const struct trap_frame *trap = (const void *)(frame + 1);
	bool trapped = frame->return_address == (uintptr_t)trap_return &&
	               is_readable(trap, offsetof(struct trap_frame, esp));

	walk->trap = trapped ? trap : NULL;
	/* Less 1: a return address may be in the next line, or even in the next function. */
	walk->address = trapped ? trap->eip : frame->return_address - 1;
	walk->frame = trapped && trap_is_from_user(trap) ? NULL : (const void *)frame->caller_frame;
	return true;
}

void stack_log_addresses(const uintptr_t *addresses, unsigned count)
{
	unsigned i = 0;

	for (; i < count && addresses[i] >= KERNEL_BASE; i++)
		log_printf("%s %08x", i == 0 ? "    at" : "", addresses[i]);
	if (i > 0)
		log_printf("\n");
}

static void log_place(uintptr_t address)
{
	uintptr_t start;
	const char *name = symbol_find(address, &start);

	if (name)
		log_printf("  %08x %s+0x%x\n", address, name, address - start);
	else
		log_printf("  %08x ?\n", address);
}

void backtrace_log(uintptr_t eip, uintptr_t ebp)
{
	struct stack_walk walk = { .frame = (const void *)ebp };

	log_place(eip);
	for (int line = 1; line < BACKTRACE_LINES && stack_walk_next(&walk); line++)
		log_place(walk.address);
}
