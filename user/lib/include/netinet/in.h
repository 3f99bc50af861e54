/* Internet addresses, and the network's byte order, which has the high byte first. */
#pragma once

#include <sys/socket.h>

#define INADDR_NONE INADDR_BROADCAST
#define INET_ADDRSTRLEN sizeof "255.255.255.255"

typedef uint32_t in_addr_t;
typedef uint16_t in_port_t;

#define htons(value) __builtin_bswap16(value)
#define ntohs(value) __builtin_bswap16(value)
#define htonl(value) __builtin_bswap32(value)
#define ntohl(value) __builtin_bswap32(value)
