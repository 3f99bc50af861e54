/*
 * The call stack of interrupted kernel code. Frame pointers give most of it. They skip the caller of a
 * function that has no frame at that moment, and the function that a page fault interrupted.
 */
#include "arch/x86/layout.h"
#include "kern/core/task.h"
#include "kern/observe/profile/internal.h"

#define OPCODE_PUSH_EBP 0x55
#define OPCODE_RETURN 0xc3
#define OPCODE_CALL 0xe8
#define OPCODE_CALL_INDIRECT 0xff
#define CALL_SIZE 5
#define CALL_REGISTER_SIZE 2
#define CALL_MEMBER_SIZE 3

extern const char trap_return[]; /* in entry.asm: where trap_dispatch() returns to */

static bool is_code(uintptr_t address)
{
	return address >= (uintptr_t)kernel_start + CALL_SIZE && address < (uintptr_t)kernel_text_end;
}

static bool follows_call(uintptr_t address)
{
	const uint8_t *code = (const uint8_t *)address;

	return is_code(address) &&
	       (code[-CALL_SIZE] == OPCODE_CALL || code[-CALL_REGISTER_SIZE] == OPCODE_CALL_INDIRECT ||
	        code[-CALL_MEMBER_SIZE] == OPCODE_CALL_INDIRECT);
}

/*
 * Returns the return address of a function that has not yet made its frame, has left it, or has none; or 0.
 */
static uintptr_t caller_without_frame(const struct trap_frame *frame, uintptr_t start)
{
	const uintptr_t *stack = &frame->esp; /* in the kernel, the processor pushes nothing from here on */

	if (stack[0] == frame->ebp) /* between `push ebp` and `mov ebp, esp` */
		return follows_call(stack[1]) ? stack[1] : 0;
	if (frame->eip == start || *(const uint8_t *)frame->eip == OPCODE_RETURN ||
	    *(const uint8_t *)start != OPCODE_PUSH_EBP)
		return follows_call(stack[0]) ? stack[0] : 0;
	return 0;
}

unsigned callers_collect(const struct trap_frame *frame, uintptr_t *places, unsigned room)
{
	uintptr_t bottom = (uintptr_t)&frame->esp, ebp = frame->ebp;
	uintptr_t top = current->context.stack_top ? (uintptr_t)context_user_frame(&current->context)
	                                           : (uintptr_t)kernel_end;
	unsigned count = 1;

	function_at(frame->eip, &places[0]);
	/* A call that never returns may be a function's last instruction, hence each "- 1". */
	uintptr_t caller = caller_without_frame(frame, places[0]);
	if (caller)
		places[count++] = caller - 1;

	/* The chain ends in the program's own ebp, which may be anything. */
	while (count + 2 <= room && ebp >= bottom && ebp <= top - 2 * sizeof ebp) {
		const uintptr_t *saved = (const uintptr_t *)ebp;

		if (!is_code(saved[1]))
			break;
		places[count++] = saved[1] - 1;
		bottom = (uintptr_t)&saved[2];
		ebp = saved[0];

		const struct trap_frame *trap = (const struct trap_frame *)bottom;
		if (saved[1] == (uintptr_t)trap_return && !trap_is_from_user(trap))
			places[count++] = trap->eip;
	}
	return count;
}
