/* What TCP, UDP and raw sockets share: their addresses, and the allocation of ports. */
#include "kern/net/inet/inet.h"

#include "kern/core/random.h"
#include "kern/net/inet/tcp.h"
#include "kern/net/inet/udp.h"
#include "kern/proc/process.h"

#define FIRST_UNPRIVILEGED_PORT 1024
#define FIRST_EPHEMERAL_PORT 32768 /* these are given to sockets that ask for no port in particular */
#define EPHEMERAL_PORTS 28232

/* While there are any, the loopback interface keeps memory in reserve. */
static unsigned socket_count;

struct inet_socket *inet_alloc(const struct protocol *protocol, size_t size, struct list *list)
{
	struct socket *socket = socket_alloc(protocol, size);

	if (!socket)
		return NULL;

	struct inet_socket *inet = inet_of(socket);
	inet->list = list;
	list_append(list, &inet->link);
	if (socket_count++ == 0 && !loopback_reserve()) {
		inet_free(socket);
		return NULL;
	}
	return inet;
}

void inet_free(struct socket *socket)
{
	list_remove(&inet_of(socket)->link);
	if (--socket_count == 0)
		loopback_unreserve();
	socket_free(socket);
}

void inet_encode_address(struct endpoint endpoint, struct socket_address *address)
{
	address->length = sizeof(struct sockaddr_in);
	*(struct sockaddr_in *)address->bytes = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(endpoint.port),
		.sin_addr = { htonl(endpoint.address) },
	};
}

static int decode_address(const struct socket_address *address, struct endpoint *endpoint)
{
	const struct sockaddr_in *given = (const struct sockaddr_in *)address->bytes;

	if (address->length < sizeof *given)
		return -EINVAL;
	*endpoint = (struct endpoint){ ntohl(given->sin_addr.s_addr), ntohs(given->sin_port) };
	return given->sin_family == AF_INET ? 0 : -EAFNOSUPPORT;
}

int inet_decode_destination(const struct socket_address *address, struct endpoint *endpoint)
{
	int error = decode_address(address, endpoint);

	/* As a destination, the wildcard address means this host. */
	if (!error && endpoint->address == INADDR_ANY)
		endpoint->address = INADDR_LOOPBACK;
	return error;
}

void inet_get_address(const struct socket *socket, bool of_peer, struct socket_address *address)
{
	inet_encode_address(of_peer ? inet_of(socket)->remote : inet_of(socket)->local, address);
}

bool inet_port_is_taken(const struct inet_socket *inet, struct endpoint wanted, bool may_share)
{
	list_for_each (struct inet_socket, other, inet->list, link) {
		if (other == inet || other->local.port != wanted.port)
			continue;
		if (other->local.address && wanted.address && other->local.address != wanted.address)
			continue;
		if (other->interface && inet->interface && other->interface != inet->interface)
			continue;
		if (!may_share || !other->socket.options.reuse_address || other->is_listening)
			return true;
	}
	return false;
}

/* A port of 0 asks for an ephemeral one. */
static int bind_endpoint(struct inet_socket *inet, struct endpoint local)
{
	static uint32_t next_port;

	if (local.address != INADDR_ANY && !ip_is_ours(local.address))
		return -EADDRNOTAVAIL;
	if (local.port && local.port < FIRST_UNPRIVILEGED_PORT && !cred_is_root(current->cred))
		return -EACCES;
	if (inet->local.port)
		return -EINVAL;

	if (local.port) {
		if (inet_port_is_taken(inet, local, inet->socket.options.reuse_address))
			return -EADDRINUSE;
	} else {
		/*
		 * Ports are given out in order from a random start, so that a reboot does not repeat the
		 * last boot's connections. The loop ends, since there are fewer sockets than ports.
		 */
		if (!next_port)
			random_fill(&next_port, sizeof next_port);
		do
			local.port = FIRST_EPHEMERAL_PORT + next_port++ % EPHEMERAL_PORTS;
		while (inet_port_is_taken(inet, local, false));
	}
	inet->local = local;
	return 0;
}

int inet_bind(struct socket *socket, const struct socket_address *address)
{
	struct endpoint local;
	int error = decode_address(address, &local);

	return error ? error : bind_endpoint(inet_of(socket), local);
}

int inet_ensure_bound(struct inet_socket *inet)
{
	return inet->local.port ? 0 : bind_endpoint(inet, (struct endpoint){ inet->local.address, 0 });
}

static int find_protocol(int type, int number, const struct protocol **protocol)
{
	switch (type) {
	case SOCK_STREAM:
		*protocol = &tcp_protocol;
		return number == 0 || number == IPPROTO_TCP ? 0 : -EPROTONOSUPPORT;
	case SOCK_DGRAM:
		*protocol = &udp_protocol;
		return number == 0 || number == IPPROTO_UDP ? 0 : -EPROTONOSUPPORT;
	case SOCK_RAW:
		*protocol = &raw_protocol;
		return number != IPPROTO_ICMP ? -EPROTONOSUPPORT : cred_is_root(current->cred) ? 0 : -EPERM;
	default:
		return -ESOCKTNOSUPPORT;
	}
}

const struct family inet_family = {
	.number = AF_INET,
	.find_protocol = find_protocol,
	.init = loopback_init,
	.reclaim_socket = tcp_reclaim_time_wait,
};
