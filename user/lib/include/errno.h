/* Why the last call failed. */
#pragma once

#include "abi/errno.h"
#include "abi/net/errno.h"

extern int errno;
