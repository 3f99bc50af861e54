/* Processor time, in ticks of 1/CLK_TCK seconds. */
#pragma once

#include "abi/resource.h"
#include <sys/types.h>

clock_t times(struct tms *times);
