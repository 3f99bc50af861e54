/* What inline functions tell the checking build, drivers/check/. In the ordinary kernel, nothing is left. */
#pragma once

#ifdef CHECK
#define IF_CHECKING(statement) statement
#else
#define IF_CHECKING(statement) ((void)0)
#endif

void check_lock_taken(const void *lock);
void check_lock_released(const void *lock);
void check_reference_taken(const void *vnode);
