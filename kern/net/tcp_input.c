/*
 * A segment arrives. Once a connection is synchronized, each goes through the same steps: its RST and SYN,
 * which are believed only if they are exactly in place; trimming to the window; its acknowledgement; its
 * data; its FIN.
 */
#include "kern/core/kstat.h"
#include "kern/net/tcp.h"

#define DEFAULT_MSS 536
#define SMALLEST_MSS 64
#define OLDEST_BELIEVABLE (128 * KB) /* how far behind a genuine duplicate can be */

COUNTER(segments_in, "tcp.segments_in", "TCP segments received");
COUNTER(malformed, "tcp.malformed", "segments with a bad length or checksum");
COUNTER(duplicates, "tcp.duplicates", "segments with data that we had already");
COUNTER(outside_window, "tcp.outside_window", "segments that went beyond our window");
COUNTER(listen_drops, "tcp.listen_drops",
        "connections turned away or dropped because a listener's queue was full");

static uint32_t find_mss(const uint8_t *option, const uint8_t *end)
{
	while (option < end && *option != TCP_OPTION_END) {
		size_t length = *option == TCP_OPTION_NOTHING ? 1 : end - option >= 2 ? option[1] : 0;

		if (length == 0 || length > (size_t)(end - option))
			break;
		if (*option == TCP_OPTION_MSS && length == 4)
			return option[2] << 8 | option[3];
		option += length;
	}
	return 0;
}

static bool parse(const struct datagram *datagram, struct segment *segment)
{
	const struct tcp_header *header = datagram->payload;
	size_t header_length = datagram->length >= sizeof *header ? header->words * 4 : 0;

	if (header_length < sizeof *header || header_length > datagram->length || datagram->is_broadcast ||
	    (!datagram->is_local && ip_transport_checksum(datagram->source, datagram->destination,
	                                                  IPPROTO_TCP, header, datagram->length)))
		return false;
	*segment = (struct segment){
		.local = { datagram->destination, swap16(header->destination) },
		.remote = { datagram->source, swap16(header->source) },
		.sequence = swap32(header->sequence),
		.acknowledgement = swap32(header->acknowledgement),
		.flags = header->flags,
		.window = swap16(header->window),
		.data = (const char *)header + header_length,
		.length = datagram->length - header_length,
	};
	if (header->flags & TCP_SYN)
		segment->mss = find_mss((const uint8_t *)(header + 1), (const uint8_t *)segment->data);
	return true;
}

/* Answers a segment that belongs to no connection, with the numbers that its sender will believe. */
static void refuse(const struct segment *segment)
{
	uint32_t end = segment->sequence + segment->length + !!(segment->flags & TCP_SYN) +
	               !!(segment->flags & TCP_FIN);

	if (segment->flags & TCP_RST)
		return;
	if (segment->flags & TCP_ACK)
		tcp_send_reset(segment->local, segment->remote, segment->acknowledgement, 0, 0);
	else
		tcp_send_reset(segment->local, segment->remote, 0, end, TCP_ACK);
}

static void take_window(struct connection *connection, const struct segment *segment)
{
	connection->window = segment->window;
	connection->window_sequence = segment->sequence;
	connection->window_acknowledgement = segment->acknowledgement;
}

/* Any data that came with the SYN is dropped, and will be sent again. */
static void take_syn(struct connection *connection, const struct segment *segment)
{
	struct buffer *received = &connection->socket.received;

	connection->offered = received->start = received->end = segment->sequence + 1;
	connection->mss = MIN(connection->mss, segment->mss ? MAX(segment->mss, SMALLEST_MSS) : DEFAULT_MSS);
	take_window(connection, segment);
	tcp_start_congestion_control(connection);
}

/*
 * When the queue is full, an attempt that was never completed makes way, or forged SYNs could shut the port.
 */
static bool make_room_in_queue(struct connection *listener)
{
	if (listener->queued < listener->backlog)
		return true;
	listen_drops++;
	list_for_each (struct connection, child, &listener->queue, queue_link) {
		if (child->state == TCP_SYN_RECEIVED && child->timeouts > 0) {
			tcp_close(child, 0);
			return true;
		}
	}
	return false;
}

static void receive_at_listener(struct connection *listener, const struct segment *segment)
{
	struct route route;

	if (segment->flags & TCP_ACK)
		refuse(segment);
	if ((segment->flags & (TCP_SYN | TCP_ACK | TCP_RST | TCP_FIN)) != TCP_SYN ||
	    ip_route(&route, segment->local.address, segment->remote.address) < 0 ||
	    !make_room_in_queue(listener))
		return;

	struct socket *socket = socket_create(&tcp_protocol);
	if (!socket)
		return;
	socket->local = segment->local;
	socket->remote = segment->remote;
	socket->options = listener->socket.options;

	struct connection *connection = connection_of(socket);
	connection->is_orphan = true; /* until it is accepted */
	connection->listener = listener;
	list_append(&listener->queue, &connection->queue_link);
	listener->queued++;
	tcp_begin(connection, TCP_SYN_RECEIVED, &route);
	take_syn(connection, segment);
	tcp_output(connection);
}

static void establish(struct connection *connection)
{
	connection->state = TCP_ESTABLISHED;
	connection->next = ++connection->oldest;
	tcp_note_established(connection);
	wake_all(connection->listener ? &connection->listener->socket.changed : &connection->socket.changed);
}

static void receive_while_connecting(struct connection *connection, const struct segment *segment)
{
	bool acknowledges = segment->flags & TCP_ACK;

	if (acknowledges && segment->acknowledgement != connection->oldest + 1) {
		refuse(segment);
	} else if (segment->flags & TCP_RST) {
		if (acknowledges)
			tcp_close(connection, ECONNREFUSED);
	} else if (segment->flags & TCP_SYN) {
		take_syn(connection, segment);
		if (acknowledges)
			establish(connection);
		else
			connection->state = TCP_SYN_RECEIVED; /* both sides called at once */
		connection->ack_is_due = true;
		tcp_output(connection);
	}
}

/*
 * Cuts off what we have had already, and what we have no room for. Returns false if it is too far out to
 * believe.
 */
static bool trim(struct connection *connection, struct segment *segment)
{
	uint32_t expected = tcp_expected(connection), old = expected - segment->sequence;

	if (before(segment->sequence, expected)) {
		duplicates += segment->length > 0;
		connection->ack_is_due = true;
		if (old > segment->length)
			segment->flags &= ~TCP_FIN;
		segment->data += MIN(old, segment->length);
		segment->length -= MIN(old, segment->length);
		segment->sequence = expected;
		if (old > OLDEST_BELIEVABLE)
			return false;
	}

	uint32_t window = before(expected, connection->offered) ? connection->offered - expected : 0;
	uint32_t offset = segment->sequence - expected;
	if (offset <= BUFFER_CAPACITY + 1 && segment->length == 0 && !(segment->flags & TCP_FIN))
		return true; /* a bare ACK may lie beyond a window that has shrunk, and needs no answer */
	if (offset > window || segment->length > window - offset) {
		outside_window++;
		connection->ack_is_due = true;
		segment->flags &= ~TCP_FIN;
		segment->length = offset < window ? window - offset : 0;
	}
	return offset <= window + 1; /* a probe of a closed window may be one beyond */
}

/* Returns false if that was the end of the connection. */
static bool take_fin_acknowledgement(struct connection *connection)
{
	if (connection->state == TCP_LAST_ACK) {
		tcp_close(connection, 0);
		return false;
	}
	if (connection->state == TCP_CLOSING) {
		tcp_enter_time_wait(connection);
	} else {
		connection->state = TCP_FIN_WAIT_2;
		if (connection->is_orphan)
			net_timer_start(&connection->timer, TCP_LINGER_MS);
	}
	return true;
}

/*
 * Returns false if that was the end of the connection. `is_bare` says that it had no data, even before
 * trimming.
 */
static bool take_acknowledgement(struct connection *connection, const struct segment *segment, bool is_bare)
{
	uint32_t acknowledged = segment->acknowledgement - connection->oldest,
	         old_window = connection->window;

	if (before(segment->acknowledgement, connection->oldest))
		return true;
	if (before(connection->window_sequence, segment->sequence) || acknowledged > 0 ||
	    (connection->window_sequence == segment->sequence &&
	     !before(segment->acknowledgement, connection->window_acknowledgement)))
		take_window(connection, segment);

	/* If they have shrunk their window, they are dropping what we sent beyond it. */
	uint32_t edge = segment->acknowledgement + connection->window;
	if (before(edge, connection->oldest + old_window) && before(edge, connection->next))
		connection->next = connection->oldest;

	if (acknowledged == 0) {
		if (connection->window == 0 && !connection->is_orphan)
			connection->timeouts = 0; /* they are there, and may keep us waiting at will */
		else if (is_bare && connection->window == old_window &&
		         connection->oldest != connection->highest)
			tcp_note_duplicate_ack(connection);
		return true;
	}

	bool includes_fin = acknowledged > buffer_length(&connection->outgoing);
	buffer_consume(&connection->outgoing, acknowledged - includes_fin);
	connection->oldest = segment->acknowledgement;
	if (before(connection->next, connection->oldest))
		connection->next = connection->oldest;
	tcp_note_progress(connection, acknowledged);

	/* A writer is woken when there is room for a good deal, not for every segment. */
	if (buffer_length(&connection->outgoing) <= connection->socket.options.send_size / 2)
		wake_all(&connection->socket.changed);
	return !includes_fin || take_fin_acknowledgement(connection);
}

static void take_fin(struct connection *connection)
{
	connection->fin_received = connection->ack_is_due = true;
	if (connection->state == TCP_ESTABLISHED)
		connection->state = TCP_CLOSE_WAIT;
	else if (connection->state == TCP_FIN_WAIT_1)
		connection->state = TCP_CLOSING;
	else
		tcp_enter_time_wait(connection);
	wake_all(&connection->socket.changed);
}

/*
 * RFC 5961: a reset that is only nearly in place gets an ACK, to which a genuine sender replies with an exact
 * one.
 */
static void receive_reset(struct connection *connection, const struct segment *segment)
{
	uint32_t expected = tcp_expected(connection);

	if (connection->state == TCP_TIME_WAIT)
		return;
	if (segment->sequence == expected ||
	    (connection->fin_received && segment->sequence == expected - 1)) {
		tcp_close(connection, connection->state == TCP_SYN_RECEIVED ? ECONNREFUSED
		                      : connection->state == TCP_CLOSE_WAIT ? EPIPE
		                                                            : ECONNRESET);
	} else if (segment->sequence - expected <= BUFFER_CAPACITY + 1) {
		connection->ack_is_due = true;
		tcp_output(connection);
	}
}

/* Returns false if that was the end of the connection. */
static bool receive_synchronized(struct connection *connection, struct segment *segment)
{
	bool is_bare = segment->length == 0 && !(segment->flags & TCP_FIN);

	if (segment->flags & TCP_SYN) {
		/*
		 * Their SYN again, so our answer was lost; or, with an ACK, their answer to a call made at
		 * the same time.
		 */
		bool is_repeat = connection->state == TCP_SYN_RECEIVED &&
		                 segment->sequence + 1 == tcp_expected(connection);

		connection->ack_is_due = true;
		if (!is_repeat)
			return true;
		segment->sequence++;
	}
	if (!trim(connection, segment) || !(segment->flags & TCP_ACK))
		return true;

	if (connection->state == TCP_SYN_RECEIVED) {
		if (segment->acknowledgement != connection->oldest + 1) {
			refuse(segment);
			return true;
		}
		establish(connection);
	}
	if (before(connection->highest, segment->acknowledgement)) { /* of something that we never sent */
		connection->ack_is_due = true;
		return true;
	}
	if (!take_acknowledgement(connection, segment, is_bare))
		return false;

	if (connection->fin_received || (segment->length == 0 && !(segment->flags & TCP_FIN)))
		return true;
	if (segment->length > 0 && connection->is_orphan && !connection->listener) {
		tcp_abort(connection, 0); /* nobody will ever read it */
		return false;
	}
	if (tcp_take_data(connection, segment))
		take_fin(connection);
	return true;
}

void tcp_receive(const struct datagram *datagram)
{
	struct segment segment;

	segments_in++;
	if (!parse(datagram, &segment)) {
		malformed++;
		return;
	}

	struct connection *connection = tcp_find(segment.local, segment.remote);
	if (connection && connection->state == TCP_TIME_WAIT &&
	    (segment.flags & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN &&
	    before(tcp_expected(connection), segment.sequence)) {
		/* A new call, whose numbers cannot be confused with the old one's. */
		tcp_close(connection, 0);
		connection = NULL;
	}
	if (!connection)
		connection = tcp_find_listener(segment.local);

	if (!connection)
		refuse(&segment);
	else if (connection->state == TCP_LISTEN)
		receive_at_listener(connection, &segment);
	else if (connection->state == TCP_SYN_SENT)
		receive_while_connecting(connection, &segment);
	else if (segment.flags & TCP_RST)
		receive_reset(connection, &segment);
	else if (receive_synchronized(connection, &segment))
		tcp_output(connection);
}
