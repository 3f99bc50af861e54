/* Why the last call failed. */
#pragma once

#include "abi/errno.h"

extern int errno;
