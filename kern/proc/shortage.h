/*
 * What a process does when it needs memory and there is none:
 *
 *	struct shortage shortage = { .may_fail = true };
 *
 *	do
 *		error = allocate_and_work();
 *	while (error == -ENOMEM && shortage_relieve(&shortage));
 */
#pragma once

#include "kern/lib/base.h"

struct shortage {
	bool may_fail; /* the caller can report an error, so only an expendable process is killed for it */
	uint64_t deadline; /* starts as 0 */
};

/*
 * Waits for memory, or frees some by killing a process. Returns whether to try again. If not, and the caller
 * may not fail, it is itself being killed. May sleep.
 */
bool shortage_relieve(struct shortage *shortage);
