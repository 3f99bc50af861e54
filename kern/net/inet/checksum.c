/*
 * The Internet checksum (RFC 1071) is the ones'-complement sum of 16-bit words: carries out of the top come
 * back in at the bottom. That sum is the same in either byte order, and may be taken 32 bits at a time and
 * folded at the end.
 */
#include "kern/net/inet/wire.h"

typedef uint32_t __attribute__((aligned(1), may_alias)) any_word;

uint32_t checksum_add(uint32_t sum, const void *data, size_t length)
{
	const any_word *word = data;
	uint64_t total = sum;

	/* Every byte sent or received comes through here, so the loop is unrolled eight times. */
	for (; length >= 8 * sizeof *word; length -= 8 * sizeof *word, word += 8)
		total += (uint64_t)word[0] + word[1] + word[2] + word[3] + word[4] + word[5] + word[6] +
		         word[7];
	for (; length >= sizeof *word; length -= sizeof *word)
		total += *word++;
	for (size_t i = 0; i < length; i++)
		total += (uint32_t)((const uint8_t *)word)[i] << 8 * i;

	total = (total & UINT32_MAX) + (total >> 32);
	return total + (total >> 32);
}

uint16_t checksum_finish(uint32_t sum)
{
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return ~(sum + (sum >> 16));
}
