/* Stands in for abi/signal.h in a 64-bit fake. The real signal frame can be laid out only in 32 bits. */
#pragma once

#ifdef __i386__
#include_next "abi/signal.h"
#else
#include <stdint.h>

typedef uint64_t sigset_t;
#endif
