/* Stands in for abi/signal.h, whose structures exist only in 32 bits. */
#pragma once

#include <stdint.h>

typedef uint64_t sigset_t;
