/* Stands in for abi/types.h, whose names the host has for other sizes. */
#pragma once

#include <sys/types.h>
