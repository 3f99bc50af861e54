/* The size of a volume, and how much of it is free. */
#pragma once

#include "abi/stat.h"

int statfs(const char *path, struct statfs *status);
