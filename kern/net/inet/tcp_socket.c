/* TCP's operations for the socket layer. A write only fills the send buffer, and a read empties the other. */
#include "kern/net/inet/tcp.h"

#define QUICK_ACKS 8  /* the first ACKs are not delayed, so as not to hold back the peer's slow start */
#define QUEUE_SHARE 4 /* one accept queue may hold a quarter of all sockets, so that others can be made */

static struct socket *tcp_create(const struct protocol *protocol)
{
	struct inet_socket *inet = inet_alloc(protocol, sizeof(struct connection), &tcp_sockets);

	if (!inet)
		return NULL;

	struct connection *connection = connection_of(&inet->socket);
	list_init(&connection->queue);
	list_init(&connection->queue_link);
	list_init(&connection->stalled_link);
	net_timer_init(&connection->timer, tcp_timer_expired);
	net_timer_init(&connection->delayed_ack, tcp_delayed_ack_expired);
	connection->quick_acks = QUICK_ACKS;
	return &connection->socket;
}

/* With a page reserved in each direction, a connection keeps moving when memory has run out. */
static bool reserve_pages(struct connection *connection, unsigned pages)
{
	if (buffer_reserve(&connection->send_buffer, pages) &&
	    buffer_reserve(&connection->socket.received, pages))
		return true;
	buffer_reserve(&connection->send_buffer, 0);
	buffer_reserve(&connection->socket.received, 0);
	return false;
}

/* An active open: sends the SYN. Returns -EAGAIN if all is well, since the handshake has yet to finish. */
static int begin_connecting(struct connection *connection, struct endpoint remote)
{
	struct inet_socket *inet = &connection->inet;
	struct route route;
	int error = ip_route(&route, inet->local.address, remote.address);

	if (!error && route.next_hop == INADDR_BROADCAST)
		error = -ENETUNREACH;
	if (!error)
		error = inet_ensure_bound(inet);
	if (error)
		return error;
	if (tcp_find((struct endpoint){ route.source, inet->local.port }, remote))
		return -EADDRNOTAVAIL;
	if (!reserve_pages(connection, 1))
		return -ENOBUFS;

	inet->local.address = route.source;
	inet->remote = remote;
	inet->socket.error = 0;
	connection->connect_is_due = true;
	tcp_begin(connection, TCP_SYN_SENT, &route);
	tcp_output(connection);
	return -EAGAIN;
}

static int tcp_connect(struct socket *socket, const struct socket_address *address, bool is_retry)
{
	struct connection *connection = connection_of(socket);
	struct endpoint remote;
	int error = inet_decode_destination(address, &remote);

	if (error)
		return error;
	if (connection->state == TCP_SYN_SENT || connection->state == TCP_SYN_RECEIVED)
		return is_retry ? -EAGAIN : -EALREADY;
	if (connection->connect_is_due || is_retry) {
		connection->connect_is_due = false;
		if (socket->read_shut ||
		    connection->state != TCP_CLOSED) /* established, even if closed since */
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
	int error = inet_ensure_bound(&connection->inet);
	if (error)
		return error;

	/* Of the sockets that share a port, only one may listen. */
	if (connection->state != TCP_LISTEN &&
	    inet_port_is_taken(&connection->inet, connection->inet.local, true))
		return -EADDRINUSE;
	connection->state = TCP_LISTEN;
	connection->inet.is_listening = true;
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
	tcp_update_window(child);
	*accepted = &child->socket;
	return 0;
}

static size_t room_to_send(const struct connection *connection)
{
	size_t held = buffer_length(&connection->send_buffer);
	size_t limit = MIN(connection->socket.options.send_size, buffer_limit(&connection->send_buffer));

	return held < limit ? limit - held : 0;
}

static int tcp_send(struct socket *socket, struct uio *uio, size_t size, const struct socket_address *to)
{
	struct connection *connection = connection_of(socket);
	struct endpoint ignored; /* a destination must be well formed, although a stream has no use for it */
	int error = to ? inet_decode_destination(to, &ignored) : 0;

	if (error)
		return error;
	if (socket->error)
		return socket_take_error(socket);
	if (socket->write_shut || connection->state < TCP_SYN_SENT)
		return -EPIPE;
	if (connection->state < TCP_ESTABLISHED || (size > 0 && room_to_send(connection) == 0))
		return -EAGAIN;

	int result =
	        buffer_append_from_user(&connection->send_buffer, uio, MIN(size, room_to_send(connection)));
	if (result == 0 && size > 0) /* out of memory; an ACK will free the reserved page for reuse */
		return -EAGAIN;
	tcp_output(connection);
	return result;
}

static int tcp_read(struct socket *socket, struct uio *uio, size_t size, int flags,
                    struct socket_address *from)
{
	struct connection *connection = connection_of(socket);
	size_t ready = buffer_length(&socket->received);

	(void)from;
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
		tcp_update_window(connection);
	}
	return size;
}

/* tcp_output() sends the FIN, once all the data before it has been sent. */
static void tcp_finish_sending(struct socket *socket)
{
	struct connection *connection = connection_of(socket);

	if (connection->state == TCP_ESTABLISHED)
		connection->state = TCP_FIN_WAIT_1;
	else if (connection->state == TCP_CLOSE_WAIT)
		connection->state = TCP_LAST_ACK;
	tcp_output(connection);
}

/* The program has closed the socket. The connection lives on as an orphan, until its data is delivered. */
static void tcp_release(struct socket *socket)
{
	struct connection *connection = connection_of(socket);

	connection->is_orphan = true;
	reserve_pages(connection, 0);
	if (connection->state == TCP_CLOSED)
		buffer_clear(&connection->send_buffer);
	/* If received data is left unread, send a reset, so that the peer knows that it was lost. */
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

static size_t tcp_bytes_ready(const struct socket *socket)
{
	return buffer_length(&socket->received);
}

/* These have been written and not yet acknowledged, so some of them may have been sent. */
static size_t tcp_bytes_unsent(const struct socket *socket)
{
	return buffer_length(&connection_of(socket)->send_buffer);
}

static int tcp_set_option(struct socket *socket, int level, int name, const void *user, int size)
{
	int value;

	if (level != IPPROTO_TCP || name != TCP_NODELAY)
		return -ENOPROTOOPT;

	int error = socket_copy_option_in(&value, sizeof value, user, size);
	if (!error)
		connection_of(socket)->no_delay = value;
	return error;
}

static int tcp_get_option(struct socket *socket, int level, int name, void *user, socklen_t *user_size)
{
	int value = connection_of(socket)->no_delay;

	if (level != IPPROTO_TCP || name != TCP_NODELAY)
		return -ENOPROTOOPT;
	return socket_copy_out(&value, sizeof value, user, user_size);
}

const char *tcp_state_name(const struct socket *socket)
{
	static const char *const names[] = { "CLOSED",      "LISTEN",     "SYN_SENT",   "SYN_RECEIVED",
		                             "ESTABLISHED", "CLOSE_WAIT", "FIN_WAIT_1", "FIN_WAIT_2",
		                             "CLOSING",     "LAST_ACK",   "TIME_WAIT" };

	return names[connection_of(socket)->state];
}

const struct protocol tcp_protocol = {
	.type = SOCK_STREAM,
	.address_size = sizeof(struct sockaddr_in),
	.create = tcp_create,
	.close = tcp_release,
	.bind = inet_bind,
	.connect = tcp_connect,
	.is_connected = tcp_is_connected,
	.get_address = inet_get_address,
	.send = tcp_send,
	.receive = tcp_read,
	.poll = tcp_poll,
	.bytes_ready = tcp_bytes_ready,
	.listen = tcp_listen,
	.accept = tcp_accept,
	.finish_sending = tcp_finish_sending,
	.bytes_unsent = tcp_bytes_unsent,
	.set_option = tcp_set_option,
	.get_option = tcp_get_option,
};
