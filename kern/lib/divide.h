/* Division of 64-bit numbers by the processor's own instruction, where the quotient is known to be small. */
#pragma once

#include <stdint.h>

/* The quotient must fit in 32 bits. */
static inline uint32_t divide_narrow(uint64_t dividend, uint32_t divisor, uint32_t *remainder)
{
	uint32_t quotient, rest;

	__asm__("divl %4"
	        : "=a"(quotient), "=d"(rest)
	        : "0"((uint32_t)dividend), "1"((uint32_t)(dividend >> 32)), "rm"(divisor)
	        : "cc");
	*remainder = rest;
	return quotient;
}
