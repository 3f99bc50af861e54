/* TCP as a program sees it. Sending only fills a buffer, and receiving only empties one. */
#include "kern/net/tcp.h"

#define QUICK_ACKS 8 /* the first few are not delayed, so that the other side's slow start gets going */
#define QUEUE_SHARE 4

static void tcp_open(struct socket *socket)
{
	struct connection *connection = connection_of(socket);

	list_init(&connection->queue);
	list_init(&connection->queue_link);
	list_init(&connection->stalled_link);
	net_timer_init(&connection->timer, tcp_timer_expired);
	net_timer_init(&connection->delayed_ack, tcp_delayed_ack_expired);
	connection->quick_acks = QUICK_ACKS;
}

/* With a page for each direction, a connection that a program holds keeps moving when memory has run out. */
static bool reserve_pages(struct connection *connection, unsigned pages)
{
	if (buffer_reserve(&connection->outgoing, pages) &&
	    buffer_reserve(&connection->socket.received, pages))
		return true;
	buffer_reserve(&connection->outgoing, 0);
	buffer_reserve(&connection->socket.received, 0);
	return false;
}

static int begin_connecting(struct connection *connection, struct endpoint remote)
{
	struct socket *socket = &connection->socket;
	struct route route;
	int error = ip_route(&route, socket->local.address, remote.address);

	if (!error && route.neighbour == INADDR_BROADCAST)
		error = -ENETUNREACH;
	if (!error)
		error = socket_ensure_bound(socket);
	if (error)
		return error;
	if (tcp_find((struct endpoint){ route.source, socket->local.port }, remote))
		return -EADDRNOTAVAIL;
	if (!reserve_pages(connection, 1))
		return -ENOBUFS;

	socket->local.address = route.source;
	socket->remote = remote;
	socket->error = 0;
	connection->connect_is_due = true;
	tcp_begin(connection, TCP_SYN_SENT, &route);
	tcp_output(connection);
	return -EAGAIN;
}

static int tcp_connect(struct socket *socket, struct endpoint remote, bool is_retry)
{
	struct connection *connection = connection_of(socket);

	if (connection->state == TCP_SYN_SENT || connection->state == TCP_SYN_RECEIVED)
		return is_retry ? -EAGAIN : -EALREADY;
	if (connection->connect_is_due || is_retry) {
		connection->connect_is_due = false;
		if (socket->read_shut ||
		    connection->state != TCP_CLOSED) /* it was established, if only briefly */
			return 0;
		return socket->error ? socket_take_error(socket) : -ECONNABORTED;
	}
	return connection->state != TCP_CLOSED || socket->read_shut ? -EISCONN
	                                                            : begin_connecting(connection, remote);
}

static int tcp_listen(struct socket *socket, int backlog)
{
	struct connection *connection = connection_of(socket);

	if (connection->state > TCP_LISTEN || socket->read_shut)
		return -EINVAL;
	int error = socket_ensure_bound(socket);
	if (error)
		return error;

	/* Of the sockets that share a port, only one may listen. */
	if (connection->state != TCP_LISTEN && socket_port_is_taken(socket, socket->local, true))
		return -EADDRINUSE;
	connection->state = TCP_LISTEN;
	/* Callers that are waiting their turn must leave sockets for the machine's other work. */
	connection->backlog = MIN((unsigned)backlog, MIN(SOMAXCONN, socket_limit() / QUEUE_SHARE)) + 1;
	return 0;
}

static struct connection *first_established(const struct connection *listener)
{
	list_for_each (struct connection, child, &listener->queue, queue_link)
		if (child->state >= TCP_ESTABLISHED)
			return child;
	return NULL;
}

static int tcp_accept(struct socket *socket, struct socket **accepted)
{
	if (connection_of(socket)->state != TCP_LISTEN)
		return -EINVAL;

	struct connection *child = first_established(connection_of(socket));
	if (!child)
		return -EAGAIN;
	if (!reserve_pages(child, 1))
		return -ENOBUFS;
	tcp_leave_listener(child);
	child->is_orphan = false;
	tcp_offer_window(child);
	*accepted = &child->socket;
	return 0;
}

static size_t room_to_send(const struct connection *connection)
{
	size_t held = buffer_length(&connection->outgoing);
	size_t limit = MIN(connection->socket.options.send_size, buffer_limit(&connection->outgoing));

	return held < limit ? limit - held : 0;
}

static int tcp_send(struct socket *socket, struct uio *uio, size_t size, const struct endpoint *to)
{
	struct connection *connection = connection_of(socket);

	(void)to;
	if (socket->error)
		return socket_take_error(socket);
	if (socket->write_shut || connection->state < TCP_SYN_SENT)
		return -EPIPE;
	if (connection->state < TCP_ESTABLISHED || (size > 0 && room_to_send(connection) == 0))
		return -EAGAIN;

	int result = buffer_append_from_user(&connection->outgoing, uio, MIN(size, room_to_send(connection)));
	if (result == 0 && size > 0) /* no memory; an acknowledgement will free the reserved page */
		return -EAGAIN;
	tcp_output(connection);
	return result;
}

static int tcp_read(struct socket *socket, struct uio *uio, size_t size, int flags, struct endpoint *from)
{
	struct connection *connection = connection_of(socket);
	size_t ready = buffer_length(&socket->received);

	*from = (struct endpoint){ 0 };
	if (ready == 0) {
		if (socket->error && !connection->fin_received)
			return socket_take_error(socket);
		if (socket->read_shut || connection->fin_received)
			return 0;
		return connection->state < TCP_SYN_SENT ? -ENOTCONN : size ? -EAGAIN : 0;
	}

	size = MIN(size, ready);
	if (buffer_fetch_to_user(&socket->received, socket->received.start, uio, size) < 0)
		return -EFAULT;
	if (!(flags & MSG_PEEK)) {
		buffer_consume(&socket->received, size);
		tcp_offer_window(connection);
	}
	return size;
}

/* The FIN goes when all the data before it has. */
static void tcp_finish_sending(struct socket *socket)
{
	struct connection *connection = connection_of(socket);

	if (connection->state == TCP_ESTABLISHED)
		connection->state = TCP_FIN_WAIT_1;
	else if (connection->state == TCP_CLOSE_WAIT)
		connection->state = TCP_LAST_ACK;
	tcp_output(connection);
}

static void tcp_release(struct socket *socket)
{
	struct connection *connection = connection_of(socket);

	connection->is_orphan = true;
	reserve_pages(connection, 0);
	if (connection->state == TCP_CLOSED)
		buffer_clear(&connection->outgoing);
	/* Data that will never be read has been lost, and the other side must not think otherwise. */
	if (connection->state < TCP_ESTABLISHED || buffer_length(&socket->received) > 0 ||
	    socket->options.abort_on_close) {
		tcp_abort(connection, 0);
		return;
	}
	if (connection->state == TCP_FIN_WAIT_2)
		net_timer_start(&connection->timer, TCP_LINGER_MS);
	tcp_finish_sending(socket);
}

static int tcp_poll(const struct socket *socket)
{
	const struct connection *connection = connection_of(socket);
	bool input_ended = connection->fin_received || socket->read_shut;
	int events = 0;

	if (connection->state == TCP_LISTEN)
		return first_established(connection) ? POLLIN : 0;
	if (connection->state == TCP_CLOSED)
		return POLLOUT | POLLHUP | (input_ended || socket->error ? POLLIN : 0);
	if (buffer_length(&socket->received) > 0 || input_ended)
		events |= POLLIN;
	if (socket->write_shut || (connection->state >= TCP_ESTABLISHED && room_to_send(connection) > 0))
		events |= POLLOUT;
	return events | (socket->write_shut && input_ended ? POLLHUP : 0);
}

static bool tcp_is_connected(const struct socket *socket)
{
	return connection_of(socket)->state >= TCP_ESTABLISHED &&
	       connection_of(socket)->state != TCP_TIME_WAIT;
}

static bool tcp_can_share_port(const struct socket *socket)
{
	return connection_of(socket)->state != TCP_LISTEN;
}

static size_t tcp_bytes_ready(const struct socket *socket)
{
	return buffer_length(&socket->received);
}

static const char *tcp_state_name(const struct socket *socket)
{
	static const char *const names[] = { "CLOSED",      "LISTEN",     "SYN_SENT",   "SYN_RECEIVED",
		                             "ESTABLISHED", "CLOSE_WAIT", "FIN_WAIT_1", "FIN_WAIT_2",
		                             "CLOSING",     "LAST_ACK",   "TIME_WAIT" };

	return names[connection_of(socket)->state];
}

struct protocol tcp_protocol = {
	.name = "tcp",
	.type = SOCK_STREAM,
	.socket_size = sizeof(struct connection),
	.sockets = LIST_INIT(tcp_protocol.sockets),
	.open = tcp_open,
	.close = tcp_release,
	.connect = tcp_connect,
	.listen = tcp_listen,
	.accept = tcp_accept,
	.send = tcp_send,
	.receive = tcp_read,
	.finish_sending = tcp_finish_sending,
	.is_connected = tcp_is_connected,
	.can_share_port = tcp_can_share_port,
	.poll = tcp_poll,
	.bytes_ready = tcp_bytes_ready,
	.state_name = tcp_state_name,
};
