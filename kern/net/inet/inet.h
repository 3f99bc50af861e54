/*
 * The Internet family, AF_INET: IPv4 for a host, with TCP, UDP and raw ICMP sockets. From the top down:
 *
 *   inet.c                   what those sockets share: addresses and ports
 *   tcp*.c, udp.c            the transport layer; tcp.h lists TCP's files
 *   ip.c, reassembly.c       the network layer, with icmp.c
 *   interface.c, arp.c       the link layer: Ethernet, and loopback.c
 *
 * Nothing here sleeps, except in a copy to or from user memory.
 */
#pragma once

#include "kern/net/socket.h"

extern const struct family inet_family;

/* One end of a conversation, in host byte order. */
struct endpoint {
	uint32_t address;
	uint16_t port;
};

static inline bool endpoints_equal(struct endpoint a, struct endpoint b)
{
	return a.address == b.address && a.port == b.port;
}

/* BSD calls this the Internet protocol control block, struct inpcb. */
struct inet_socket {
	struct socket socket;
	struct list *list, link;       /* of all its protocol's sockets, which share one space of ports */
	struct endpoint local, remote; /* zero until it is bound, and connected */
	struct interface *interface;   /* SO_BINDTODEVICE: the only one that it uses; or null */
	bool is_listening;
};

static inline struct inet_socket *inet_of(const struct socket *socket)
{
	return container_of(socket, struct inet_socket, socket);
}

/* As socket_alloc() and socket_free(), for a socket that starts with a struct inet_socket. */
struct inet_socket *inet_alloc(const struct protocol *protocol, size_t size, struct list *list);
void inet_free(struct socket *socket);

/* Between an endpoint and a struct sockaddr_in. The second fails with -EINVAL or -EAFNOSUPPORT. */
void inet_encode_address(struct endpoint endpoint, struct socket_address *address);
int inet_decode_destination(const struct socket_address *address, struct endpoint *endpoint);

/* Whether another is bound there. With `may_share`, one with SO_REUSEADDR counts only if it listens. */
bool inet_port_is_taken(const struct inet_socket *inet, struct endpoint wanted, bool may_share);

/* Binds it to an ephemeral port, unless it has a port already. */
int inet_ensure_bound(struct inet_socket *inet);

/* For a struct protocol. */
int inet_bind(struct socket *socket, const struct socket_address *address);
void inet_get_address(const struct socket *socket, bool of_peer, struct socket_address *address);
