/* Attaching and detaching volumes. The type is "ufs"; the options are NULL or "async". */
#pragma once

#include "abi/system.h"

int mount(const char *source, const char *target, const char *type, unsigned long flags, const void *options);
int umount(const char *target);
int umount2(const char *target, int flags);
