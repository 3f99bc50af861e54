/* What processes have used. */
#pragma once

#include "abi/resource.h"
#include <sys/time.h>

int getrusage(int who, struct rusage *usage);
