/* Comparing without regard to case, and finding the lowest set bit. */
#pragma once

#include <stddef.h>

int strncasecmp(const char *left, const char *right, size_t limit);
int strcasecmp(const char *left, const char *right);
int ffs(int bits);
