/* The name of the system. */
#pragma once

#include "abi/system.h"

int uname(struct utsname *name);
