/* Drivers in user mode, as the rest of the kernel sees them. driver.h is the place to start reading. */
#pragma once

#include <stdbool.h>

#ifndef WITHOUT_USERMODE
/* Takes the place of ide_init(), and returns true, if the boot line asks for that. */
bool user_ide_init(void);
bool user_pro100_init(void); /* likewise, for pro100_init() */

/* Once all drivers have started: if none is a process, gives back the memory that was kept for them. */
void usermode_trim(void);
#else
static inline bool user_ide_init(void)
{
	return false;
}

static inline bool user_pro100_init(void)
{
	return false;
}

static inline void usermode_trim(void)
{
}
#endif
