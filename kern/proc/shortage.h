/* What happens when a program touches a page and there is no memory left for it. */
#pragma once

#include "kern/lib/base.h"

/*
 * Tries to free some, for the current process. Returns whether to try again; if not, it is being killed. May
 * sleep.
 */
bool shortage_relieve(void);
