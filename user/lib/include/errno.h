/* Why the last call failed. */
#pragma once

#include "abi/errno.h"
#include "abi/net/errno.h"

/* No system call gives these. */
#define ENFILE 23
#define EDOM 33

/* Other names. */
#define EWOULDBLOCK EAGAIN
#define ENOTSUP EOPNOTSUPP

extern int errno;
