/* Why the last call failed. */
#pragma once

#include "abi/errno.h"
#include "abi/net/errno.h"

/* The kernel uses none of these names. */
#define ENFILE 23
#define EDOM 33
#define EWOULDBLOCK EAGAIN
#define ENOTSUP EOPNOTSUPP

extern int errno;
