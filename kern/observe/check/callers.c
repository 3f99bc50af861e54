/* Backtraces for reports. The checking build makes no tail calls, so every caller has a frame. */
#include "kern/lib/string.h"
#include "kern/observe/check/internal.h"

const char *check_name(uintptr_t return_address)
{
	uintptr_t start;
	const char *name = symbol_find(return_address - 1, &start);

	return name ? name : "an unknown function";
}

bool check_is_bystander(const char *function)
{
	static const char *const prefixes[] = { "check_",    "heap_alloc",   "vnode_find",
		                                "vnode_get", "vnode_create", "scheduler_",
		                                "wait_",     "sleep_",       "block_on" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

void check_callers(uintptr_t *callers, unsigned count)
{
	const struct call_frame *frame = __builtin_frame_address(0);
	uintptr_t top = (uintptr_t)current->context.stack_top - sizeof *frame;

	for (unsigned i = 0; i < count; i++) {
		uintptr_t next = frame ? frame->caller_frame : 0;

		frame = next > (uintptr_t)frame && next <= top ? (const void *)next : NULL;
		callers[i] = frame ? frame->return_address : 0;
	}
}
