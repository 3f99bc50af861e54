/*
 * What lab 3's programs share. Their children do more than POSIX allows one, but nothing that Linux forbids.
 */
#pragma once

#include "labs/support/lab.h"

/* Like spawn, with vfork. Variables that the block sets for the parent must be volatile. */
#define borrow(child)          \
	pid_t child = vfork(); \
	must(child);           \
	for (; child == 0; _exit(0))

/* Long enough for a parent that has been woken to run. */
static inline void linger(void)
{
	sleep_for(random_between(20, 40) * MILLISECOND);
}

static inline int new_secret(void)
{
	return random_between(1000, 1000000);
}
