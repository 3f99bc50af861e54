/* Non-local jumps. */
#pragma once

#include "abi/signal.h"

typedef struct jump_buffer {
	uint32_t registers[6]; /* laid out in setjmp.asm */
	int has_mask;
	sigset_t mask;
} jmp_buf[1], sigjmp_buf[1];

int setjmp(jmp_buf place) __attribute__((returns_twice));
_Noreturn void longjmp(jmp_buf place, int value);

/* A macro, because setjmp must be called from the frame that is to be resumed. */
#define sigsetjmp(place, save_mask) setjmp(__note_signal_mask(place, save_mask))
struct jump_buffer *__note_signal_mask(sigjmp_buf place, int save_mask);
_Noreturn void siglongjmp(sigjmp_buf place, int value);
