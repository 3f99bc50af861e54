/*
 * Datagram sockets: UDP (RFC 768), and raw ICMP, which differs only in adding no header of its own. A
 * socket's receive buffer is a queue of records, each of which is the sender's endpoint followed by the
 * message.
 */
#include "kern/net/inet/udp.h"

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

struct list udp_sockets = LIST_INIT(udp_sockets), raw_sockets = LIST_INIT(raw_sockets);

/* Whether the socket is bound to `local`, and is either connected to `remote` or not connected at all. */
static bool matches_endpoints(const struct inet_socket *inet, struct endpoint local, struct endpoint remote)
{
	return inet->local.port == local.port &&
	       (!inet->local.address || inet->local.address == local.address) &&
	       (!inet->remote.address || endpoints_equal(inet->remote, remote));
}

/* Whether the socket takes datagrams that came in the way that this one did. */
static bool matches_interface(const struct inet_socket *inet, const struct datagram *datagram)
{
	const struct interface *only = inet->interface;

	/*
	 * A card that has no address yet passes everything up as a broadcast, whatever its destination. Such
	 * a datagram must not reach a socket that is bound to another card's address.
	 */
	if (datagram->is_broadcast && inet->local.address)
		return false;
	return !only || only == datagram->interface ||
	       (datagram->is_local && only->address == datagram->destination);
}

static void deliver(struct socket *socket, struct endpoint from, const void *message, size_t length)
{
	/* An empty socket takes a message of any size, even when buffers are over their share of memory. */
	socket->received.unlimited = buffer_length(&socket->received) == 0;
	if (buffer_length(&socket->received) < socket->options.receive_size &&
	    buffer_add_record(&socket->received, &from, sizeof from, message, length))
		wake_all(&socket->changed);
	else
		overflows++;
}

void udp_receive(const struct datagram *datagram)
{
	const struct udp_header *header = datagram->payload;
	size_t length = datagram->length >= sizeof *header ? ntohs(header->length) : 0;
	struct inet_socket *best = NULL;

	datagrams_in++;
	if (length < sizeof *header || length > datagram->length || header->destination == 0 ||
	    (header->checksum &&
	     ip_transport_checksum(datagram->source, datagram->destination, IPPROTO_UDP, header, length))) {
		malformed++;
		return;
	}

	struct endpoint local = { datagram->destination, ntohs(header->destination) };
	struct endpoint remote = { datagram->source, ntohs(header->source) };
	/* If several sockets share the port, one that is connected to the sender comes first. */
	list_for_each (struct inet_socket, inet, &udp_sockets, link)
		if (matches_endpoints(inet, local, remote) && matches_interface(inet, datagram) &&
		    (!best || !best->remote.address))
			best = inet;
	if (best) {
		deliver(&best->socket, remote, header + 1, length - sizeof *header);
	} else {
		unwanted++;
		icmp_send_unreachable(datagram, ICMP_PORT_UNREACHABLE);
	}
}

void raw_receive(const struct datagram *datagram)
{
	list_for_each (struct inet_socket, inet, &raw_sockets, link)
		if (!inet->remote.address || inet->remote.address == datagram->source)
			deliver(&inet->socket, (struct endpoint){ datagram->source, 0 }, datagram->header,
			        datagram->header->words * 4 + datagram->length);
}

/* Only a connected socket is told, since any other could not tell which of its peers the error is about. */
void udp_note_error(struct endpoint local, struct endpoint remote, int error)
{
	list_for_each (struct inet_socket, inet, &udp_sockets, link) {
		if (inet->remote.address && matches_endpoints(inet, local, remote)) {
			inet->socket.error = error;
			wake_all(&inet->socket.changed);
		}
	}
}

/* Finds the route to `remote`, and gives the socket a port if it has none yet. */
static int prepare_to_send(struct inet_socket *inet, struct endpoint remote, struct route *route)
{
	int error = ip_route_by(route, inet->interface, inet->local.address, remote.address);

	if (!error && route->next_hop == INADDR_BROADCAST && !inet->socket.options.broadcast)
		return -EACCES;
	return error ? error : inet_ensure_bound(inet);
}

/* Nothing is sent. Connecting only sets the default destination, and the one sender to listen to. */
static int datagram_connect(struct socket *socket, const struct socket_address *address, bool is_retry)
{
	struct inet_socket *inet = inet_of(socket);
	struct endpoint remote;
	struct route route;
	int error = inet_decode_destination(address, &remote);

	(void)is_retry;
	if (error)
		return error;
	error = prepare_to_send(inet, remote, &route);
	if (error)
		return error;
	inet->local.address = route.source;
	inet->remote = remote;
	return 0;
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
	*header = (struct udp_header){ htons(inet_of(socket)->local.port), htons(port), htons(length), 0 };
	memcpy(header + 1, message, size);
	if (!route->interface->is_loopback) {
		uint16_t checksum =
		        ip_transport_checksum(route->source, route->destination, IPPROTO_UDP, header, length);

		header->checksum = checksum ? checksum : UINT16_MAX; /* 0 would mean "no checksum" */
	}
	datagrams_out++;
	ip_send(route, IPPROTO_UDP, length);
}

static int datagram_send(struct socket *socket, struct uio *uio, size_t size, const struct socket_address *to)
{
	/* The copy may sleep, so it cannot go straight to ip_outgoing(), which others would reuse. */
	static char staged[IP_LONGEST_PAYLOAD - sizeof(struct udp_header)];
	static struct sleep_lock staging = { .queue = WAIT_QUEUE_INIT(staging.queue) };
	struct endpoint remote = inet_of(socket)->remote;
	struct route route;
	int error = to ? inet_decode_destination(to, &remote) : 0;

	if (error)
		return error;
	if (size > sizeof staged)
		return -EMSGSIZE;
	if (!remote.address)
		return -EDESTADDRREQ;
	if (!remote.port && socket->protocol == &udp_protocol)
		return -EINVAL;
	if (socket->error || socket->write_shut)
		return socket->error ? socket_take_error(socket) : -EPIPE;

	sleep_lock_acquire(&staging);
	error = uio_copy(uio, staged, size, false);
	if (!error)
		error = prepare_to_send(inet_of(socket), remote, &route);
	if (!error)
		send_message(socket, &route, remote.port, staged, size);
	sleep_lock_release(&staging);
	return error ? error : (int)size;
}

static size_t datagram_bytes_ready(const struct socket *socket)
{
	uint32_t position;

	return buffer_length(&socket->received)
	               ? buffer_first_record(&socket->received, &position) - sizeof(struct endpoint)
	               : 0;
}

/* Takes one message. Whatever of it does not fit in `size` bytes is lost. */
static int datagram_read(struct socket *socket, struct uio *uio, size_t size, int flags,
                         struct socket_address *from)
{
	struct endpoint sender = { 0 };
	uint32_t position;

	if (socket->error)
		return socket_take_error(socket);
	if (buffer_length(&socket->received) == 0) {
		if (from)
			inet_encode_address(sender, from);
		return socket->read_shut ? 0 : -EAGAIN;
	}

	size_t length = buffer_first_record(&socket->received, &position) - sizeof sender;
	if (from) {
		buffer_fetch(&socket->received, position, &sender, sizeof sender);
		inet_encode_address(sender, from);
	}

	int error = buffer_fetch_to_user(&socket->received, position + sizeof sender, uio, MIN(size, length));
	if (!error && !(flags & MSG_PEEK))
		buffer_drop_record(&socket->received);
	return error ? error : (int)(flags & MSG_TRUNC ? length : MIN(size, length));
}

static int datagram_poll(const struct socket *socket)
{
	return POLLOUT | (buffer_length(&socket->received) > 0 ? POLLIN : 0);
}

static bool datagram_is_connected(const struct socket *socket)
{
	return inet_of(socket)->remote.address != INADDR_ANY;
}

/* SO_BINDTODEVICE. Its value is an interface's name; an empty one stands for all interfaces again. */
static int udp_set_option(struct socket *socket, int level, int name, const void *user, int size)
{
	char wanted[sizeof inet_of(socket)->interface->name + 1] = "";

	if (level != SOL_SOCKET || name != SO_BINDTODEVICE)
		return -ENOPROTOOPT;
	if (copy_from_user(wanted, user, MIN((size_t)size, sizeof wanted - 1)) < 0)
		return -EFAULT;

	struct interface *interface = interface_find(wanted);
	if (!interface && *wanted)
		return -ENODEV;
	inet_of(socket)->interface = interface;
	return 0;
}

/* With a page in reserve, a socket can still receive when memory has run out. */
static struct socket *datagram_create(const struct protocol *protocol)
{
	struct inet_socket *inet =
	        inet_alloc(protocol, sizeof *inet, protocol == &raw_protocol ? &raw_sockets : &udp_sockets);

	if (!inet)
		return NULL;
	if (buffer_reserve(&inet->socket.received, 1))
		return &inet->socket;
	inet_free(&inet->socket);
	return NULL;
}

#define DATAGRAM_OPERATIONS                                                                        \
	.address_size = sizeof(struct sockaddr_in), .create = datagram_create, .close = inet_free, \
	.bind = inet_bind, .connect = datagram_connect, .is_connected = datagram_is_connected,     \
	.get_address = inet_get_address, .send = datagram_send, .receive = datagram_read,          \
	.poll = datagram_poll, .bytes_ready = datagram_bytes_ready

const struct protocol udp_protocol = { .type = SOCK_DGRAM,
	                               DATAGRAM_OPERATIONS,
	                               .set_option = udp_set_option };
const struct protocol raw_protocol = { .type = SOCK_RAW, DATAGRAM_OPERATIONS };
