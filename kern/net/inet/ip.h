/* IPv4 and ICMP, for a host: packets are not forwarded. */
#pragma once

#include "abi/net/socket.h"
#include "kern/net/inet/interface.h"

#define IP_LONGEST_PACKET (16 * KB) /* header included; longer ones are neither sent nor reassembled */
#define IP_LONGEST_PAYLOAD (IP_LONGEST_PACKET - sizeof(struct ip_header))

#define IP_MORE_FRAGMENTS 0x2000
#define IP_OFFSET_MASK 0x1fff
#define IP_FRAGMENT_UNIT 8

struct ip_header {
	uint8_t words : 4, version : 4; /* `words` is the length of this header, in 32-bit words */
	uint8_t service;
	uint16_t length, id, fragment;
	uint8_t time_to_live, protocol;
	uint16_t checksum;
	uint32_t source, destination;
} PACKED;

/* A whole packet that has arrived for us. */
struct datagram {
	const struct interface *interface; /* that it came in by */
	const struct ip_header *header;
	const void *payload;
	size_t length; /* of the payload */
	uint32_t source, destination;
	bool is_broadcast;
	bool is_local; /* it came by loopback, so TCP and UDP have left out their checksums */
};

struct route {
	struct interface *interface;
	uint32_t source, destination;
	uint32_t next_hop; /* the destination itself or the gateway; or INADDR_BROADCAST */
};

static inline bool ip_is_loopback(uint32_t address)
{
	return address >> 24 == INADDR_LOOPBACK >> 24;
}

/* Whether it could be a single host's address: not 0.x.x.x, multicast or reserved. */
static inline bool ip_is_unicast(uint32_t address)
{
	return address >> 24 != 0 && address >> 24 < 224;
}

bool ip_is_ours(uint32_t address);

/*
 * Chooses the interface and the next hop for a packet. With a `source` of INADDR_ANY, the interface's address
 * becomes the source. Unless `only` is null, no other card is considered.
 * Fails with -ENETUNREACH.
 */
int ip_route_by(struct route *route, const struct interface *only, uint32_t source, uint32_t destination);

static inline int ip_route(struct route *route, uint32_t source, uint32_t destination)
{
	return ip_route_by(route, NULL, source, destination);
}

/*
 * Packets are built in one static buffer, where other kernels allocate an mbuf or sk_buff for each. The
 * sender puts its payload at ip_outgoing_payload() and, without sleeping in between, calls ip_send(). That
 * adds the headers in front, and may overwrite the payload.
 */
struct ip_header *ip_outgoing(void);
void ip_send(const struct route *route, uint8_t protocol, size_t length);

static inline void *ip_outgoing_payload(void)
{
	return ip_outgoing() + 1;
}

/* The checksum of TCP and UDP, which also covers a pseudo-header with the two addresses. */
uint16_t ip_transport_checksum(uint32_t source, uint32_t destination, uint8_t protocol, const void *payload,
                               size_t length);

void ip_receive(struct interface *interface, const void *packet, size_t length);

/* Where a packet is put together to be received, by reassembly or by the loopback interface. */
extern char ip_incoming[sizeof(struct ethernet_header) + IP_LONGEST_PACKET];

/* Takes a fragment. If it was the last one missing, makes `datagram` the whole packet and returns true. */
bool ip_reassemble(struct datagram *datagram);

#define ICMP_PROTOCOL_UNREACHABLE 2
#define ICMP_PORT_UNREACHABLE 3

void icmp_receive(const struct datagram *datagram);

/* Tells the sender of `cause` that it could not be delivered, with one of the codes above. */
void icmp_send_unreachable(const struct datagram *cause, uint8_t code);
