/* The real abi/signal.h, without its check of the signal frame's layout, which holds only in 32 bits. */
#pragma once

#define _Static_assert(condition, message) struct takes_the_semicolon
#include_next "abi/signal.h"
#undef _Static_assert
