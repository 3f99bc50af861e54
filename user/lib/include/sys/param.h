/* BSD's small arithmetic. The arguments are evaluated more than once. */
#pragma once

#include <limits.h>

#define MIN(left, right) ((left) < (right) ? (left) : (right))
#define MAX(left, right) ((left) > (right) ? (left) : (right))
#define howmany(amount, unit) (((amount) + (unit)-1) / (unit))
#define roundup(amount, unit) (howmany(amount, unit) * (unit))
