/* Stacks to switch between. They need the host's headers, which cannot be mixed with the kernel's. */
#pragma once

/* With a null function, the result stands for the code that is running. */
struct coroutine *coroutine_create(void (*function)(void));
void coroutine_switch(struct coroutine *from, struct coroutine *to);
