/*
 * Sockets that carry whole messages: UDP (RFC 768), and raw ICMP, which differs only in having no header of
 * its own. A socket's buffer is a queue of records, each the sender's endpoint and then the message.
 */
#include "kern/net/udp.h"

#include "kern/core/kstat.h"
#include "kern/lib/string.h"

struct udp_header {
	uint16_t source, destination, length, checksum;
} PACKED;

COUNTER(datagrams_in, "udp.datagrams_in", "UDP datagrams received");
COUNTER(datagrams_out, "udp.datagrams_out", "UDP datagrams sent");
COUNTER(malformed, "udp.malformed", "datagrams with a bad length or checksum");
COUNTER(unwanted, "udp.no_port", "datagrams that no socket wanted");
COUNTER(overflows, "udp.overflows", "datagrams dropped because a socket was full");

static bool accepts(const struct socket *socket, struct endpoint local, struct endpoint remote)
{
	return socket->local.port == local.port &&
	       (!socket->local.address || socket->local.address == local.address) &&
	       (!socket->remote.address || endpoints_equal(socket->remote, remote));
}

/* A card that has no address yet passes on everything as a broadcast, whatever its destination claims. */
static bool hears(const struct socket *socket, const struct datagram *datagram)
{
	const struct interface *only = socket->options.interface;

	if (datagram->is_broadcast && socket->local.address)
		return false;
	return !only || only == datagram->interface ||
	       (datagram->is_local && only->address == datagram->destination);
}

static void deliver(struct socket *socket, struct endpoint from, const void *message, size_t length)
{
	socket->received.unlimited = buffer_length(&socket->received) == 0; /* one message of any size */
	if (buffer_length(&socket->received) < socket->options.receive_size &&
	    buffer_add_record(&socket->received, &from, sizeof from, message, length))
		wake_all(&socket->changed);
	else
		overflows++;
}

void udp_receive(const struct datagram *datagram)
{
	const struct udp_header *header = datagram->payload;
	size_t length = datagram->length >= sizeof *header ? swap16(header->length) : 0;
	struct socket *best = NULL;

	datagrams_in++;
	if (length < sizeof *header || length > datagram->length || header->destination == 0 ||
	    (header->checksum &&
	     ip_transport_checksum(datagram->source, datagram->destination, IPPROTO_UDP, header, length))) {
		malformed++;
		return;
	}

	struct endpoint local = { datagram->destination, swap16(header->destination) };
	struct endpoint remote = { datagram->source, swap16(header->source) };
	list_for_each (struct socket, socket, &udp_protocol.sockets, link)
		if (accepts(socket, local, remote) && hears(socket, datagram) &&
		    (!best || !best->remote.address))
			best = socket;
	if (best) {
		deliver(best, remote, header + 1, length - sizeof *header);
	} else {
		unwanted++;
		icmp_send_unreachable(datagram, ICMP_NO_PORT);
	}
}

void raw_receive(const struct datagram *datagram)
{
	list_for_each (struct socket, socket, &raw_protocol.sockets, link)
		if (!socket->remote.address || socket->remote.address == datagram->source)
			deliver(socket, (struct endpoint){ datagram->source, 0 }, datagram->header,
			        datagram->header->words * 4 + datagram->length);
}

/* Only a connected socket is told, since another could not know which of its messages was meant. */
void udp_note_error(struct endpoint local, struct endpoint remote, int error)
{
	list_for_each (struct socket, socket, &udp_protocol.sockets, link) {
		if (socket->remote.address && accepts(socket, local, remote)) {
			socket->error = error;
			wake_all(&socket->changed);
		}
	}
}

static int choose_route(struct socket *socket, struct endpoint remote, struct route *route)
{
	int error = ip_route_by(route, socket->options.interface, socket->local.address, remote.address);

	if (!error && route->neighbour == INADDR_BROADCAST && !socket->options.broadcast)
		return -EACCES;
	return error ? error : socket_ensure_bound(socket);
}

static int message_connect(struct socket *socket, struct endpoint remote, bool is_retry)
{
	struct route route;
	int error = choose_route(socket, remote, &route);

	(void)is_retry;
	if (!error) {
		socket->local.address = route.source;
		socket->remote = remote;
	}
	return error;
}

static void send_message(const struct socket *socket, const struct route *route, uint16_t port,
                         const void *message, size_t size)
{
	struct udp_header *header = ip_outgoing_payload();
	size_t length = sizeof *header + size;

	if (socket->protocol == &raw_protocol) {
		memcpy(ip_outgoing_payload(), message, size);
		ip_send(route, IPPROTO_ICMP, size);
		return;
	}
	*header = (struct udp_header){ swap16(socket->local.port), swap16(port), swap16(length), 0 };
	memcpy(header + 1, message, size);
	if (!route->interface->is_loopback) {
		uint16_t checksum =
		        ip_transport_checksum(route->source, route->destination, IPPROTO_UDP, header, length);

		header->checksum = checksum ? checksum : UINT16_MAX; /* 0 would mean that there is none */
	}
	datagrams_out++;
	ip_send(route, IPPROTO_UDP, length);
}

static int message_send(struct socket *socket, struct uio *uio, size_t size, const struct endpoint *to)
{
	/* The copy may sleep, so it cannot go straight to ip_outgoing(). */
	static char staged[IP_LONGEST_PAYLOAD - sizeof(struct udp_header)];
	static struct sleep_lock staging = { .queue = WAIT_QUEUE_INIT(staging.queue) };
	struct endpoint remote = to ? *to : socket->remote;
	struct route route;

	if (size > sizeof staged)
		return -EMSGSIZE;
	if (!remote.address)
		return -EDESTADDRREQ;
	if (!remote.port && socket->protocol == &udp_protocol)
		return -EINVAL;
	if (socket->error || socket->write_shut)
		return socket->error ? socket_take_error(socket) : -EPIPE;

	sleep_lock_acquire(&staging);
	int error = uio_copy(uio, staged, size, false);
	if (!error)
		error = choose_route(socket, remote, &route);
	if (!error)
		send_message(socket, &route, remote.port, staged, size);
	sleep_lock_release(&staging);
	return error ? error : (int)size;
}

static size_t message_bytes_ready(const struct socket *socket)
{
	uint32_t position;

	return buffer_length(&socket->received)
	               ? buffer_first_record(&socket->received, &position) - sizeof(struct endpoint)
	               : 0;
}

static int message_receive(struct socket *socket, struct uio *uio, size_t size, int flags,
                           struct endpoint *from)
{
	uint32_t position;

	if (socket->error)
		return socket_take_error(socket);
	if (buffer_length(&socket->received) == 0)
		return socket->read_shut ? 0 : -EAGAIN;

	size_t length = buffer_first_record(&socket->received, &position) - sizeof *from;
	buffer_fetch(&socket->received, position, from, sizeof *from);
	int error = buffer_fetch_to_user(&socket->received, position + sizeof *from, uio, MIN(size, length));
	if (!error && !(flags & MSG_PEEK))
		buffer_drop_record(&socket->received);
	return error ? error : (int)(flags & MSG_TRUNC ? length : MIN(size, length));
}

static int message_poll(const struct socket *socket)
{
	return POLLOUT | (buffer_length(&socket->received) > 0 ? POLLIN : 0);
}

static bool message_is_connected(const struct socket *socket)
{
	return socket->remote.address != INADDR_ANY;
}

static bool message_can_share_port(const struct socket *socket)
{
	(void)socket;
	return true;
}

static const char *message_state_name(const struct socket *socket)
{
	return message_is_connected(socket) ? "ESTABLISHED" : "-";
}

#define MESSAGE_PROTOCOL(self, name_, type_)                                                            \
	{                                                                                               \
		.name = name_, .type = type_, .socket_size = sizeof(struct socket),                     \
		.sockets = LIST_INIT(self.sockets), .close = socket_free, .connect = message_connect,   \
		.send = message_send, .receive = message_receive, .is_connected = message_is_connected, \
		.can_share_port = message_can_share_port, .poll = message_poll,                         \
		.bytes_ready = message_bytes_ready, .state_name = message_state_name,                   \
	}

struct protocol udp_protocol = MESSAGE_PROTOCOL(udp_protocol, "udp", SOCK_DGRAM);
struct protocol raw_protocol = MESSAGE_PROTOCOL(raw_protocol, "raw", SOCK_RAW);
