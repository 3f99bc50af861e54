/*
 * What the headers of packets have in common. Their numbers are in network byte order, which is big-endian.
 * Everywhere else, addresses and ports are kept in the host's order.
 */
#pragma once

#include "kern/lib/base.h"

#define PACKED __attribute__((packed))

/* Host to network order, and back; for a 16-bit "short" and a 32-bit "long". A PC is little-endian. */
#define htons(value) __builtin_bswap16(value)
#define ntohs(value) __builtin_bswap16(value)
#define htonl(value) __builtin_bswap32(value)
#define ntohl(value) __builtin_bswap32(value)

/* Adds bytes to a running Internet checksum, which starts at 0. Only the last part may have an odd length. */
uint32_t checksum_add(uint32_t sum, const void *data, size_t length);

/* Returns the checksum field, in network order. If a correct field was among the bytes added, returns 0. */
uint16_t checksum_finish(uint32_t sum);
