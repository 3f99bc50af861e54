#include "tests/host/storage/coroutine.h"

#include <stdlib.h>
#include <ucontext.h>

#define STACK_SIZE 65536

struct coroutine {
	ucontext_t context;
};

struct coroutine *coroutine_create(void (*function)(void))
{
	struct coroutine *coroutine = calloc(1, sizeof(*coroutine));

	if (!coroutine)
		abort();
	if (function) {
		getcontext(&coroutine->context);
		coroutine->context.uc_stack = (stack_t){ .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE };
		makecontext(&coroutine->context, function, 0);
	}
	return coroutine;
}

void coroutine_switch(struct coroutine *from, struct coroutine *to)
{
	swapcontext(&from->context, &to->context);
}
