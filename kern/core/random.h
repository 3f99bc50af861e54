/* Unpredictable bytes, for /dev/urandom and for new programs. */
#pragma once

#include "kern/lib/base.h"

/* Mixes in something that is hard to guess, such as the time of an interrupt. Safe in an interrupt. */
void random_stir(uint32_t value);

void random_fill(void *buffer, size_t size);
