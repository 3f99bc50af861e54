/*
 * What a process does when it is out of memory (OOM):
 *
 *	struct oom_state oom = { .may_fail = true };
 *
 *	do
 *		error = allocate_and_work();
 *	while (error == -ENOMEM && oom_should_retry(&oom));
 */
#pragma once

#include "kern/lib/base.h"

struct oom_state {
	bool may_fail; /* the caller can report an error, so only an expendable process is killed for it */
	uint64_t deadline; /* starts as 0 */
};

/*
 * Waits for memory, or frees some by killing a process. Returns whether to try again. If not, and the caller
 * may not fail, it is itself being killed. May sleep.
 */
bool oom_should_retry(struct oom_state *oom);
