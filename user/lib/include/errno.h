/* Why the last call failed. */
#pragma once

#include "abi/errno.h"
#include "abi/net/errno.h"

/* Other names. */
#define EWOULDBLOCK EAGAIN
#define ENOTSUP EOPNOTSUPP

extern int errno;
