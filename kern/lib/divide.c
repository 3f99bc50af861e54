/*
 * The functions that gcc calls for `/` and `%` on 64-bit numbers. Its own library has them too, but built
 * with instructions that a 486 does not know.
 */
#include "kern/lib/divide.h"

#include <stddef.h>

uint64_t __udivmoddi4(uint64_t dividend, uint64_t divisor, uint64_t *remainder)
{
	uint64_t quotient = 0;

	if (divisor <= UINT32_MAX) {
		/* Long division with two digits of 32 bits. */
		uint32_t rest;
		uint32_t high = divide_narrow(dividend >> 32, divisor, &rest);
		uint32_t low = divide_narrow((uint64_t)rest << 32 | (uint32_t)dividend, divisor, &rest);

		quotient = (uint64_t)high << 32 | low;
		dividend = rest;
	} else {
		for (int shift = __builtin_clz(divisor >> 32); shift >= 0; shift--) {
			quotient <<= 1;
			if (dividend >= divisor << shift) {
				dividend -= divisor << shift;
				quotient |= 1;
			}
		}
	}
	if (remainder)
		*remainder = dividend;
	return quotient;
}

static uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

int64_t __divmoddi4(int64_t dividend, int64_t divisor, int64_t *remainder)
{
	uint64_t rest, quotient = __udivmoddi4(magnitude(dividend), magnitude(divisor), &rest);

	if (remainder)
		*remainder = dividend < 0 ? -rest : rest;
	return (dividend < 0) != (divisor < 0) ? -quotient : quotient;
}

uint64_t __udivdi3(uint64_t dividend, uint64_t divisor)
{
	return __udivmoddi4(dividend, divisor, NULL);
}

uint64_t __umoddi3(uint64_t dividend, uint64_t divisor)
{
	uint64_t remainder;

	__udivmoddi4(dividend, divisor, &remainder);
	return remainder;
}

int64_t __divdi3(int64_t dividend, int64_t divisor)
{
	return __divmoddi4(dividend, divisor, NULL);
}

int64_t __moddi3(int64_t dividend, int64_t divisor)
{
	int64_t remainder;

	__divmoddi4(dividend, divisor, &remainder);
	return remainder;
}
