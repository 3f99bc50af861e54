/*
 * TCP's state machine: "segment arrives", section 3.10.7 of RFC 9293. tcp_receive() finds the connection and
 * dispatches on its state. Once the peer's SYN has come, every segment goes through the same steps: check RST
 * and SYN (as RFC 5961 does, against forgery); trim it to our window; process its ACK, its data and its FIN.
 */
#include "kern/core/kstat.h"
#include "kern/net/inet/tcp.h"

#define DEFAULT_MSS 536 /* for a peer whose SYN gives none */
#define SMALLEST_MSS 64
#define FURTHEST_BEHIND (128 * KB) /* that a genuine duplicate can be: two of the largest windows */

COUNTER(segments_in, "tcp.segments_in", "TCP segments received");
COUNTER(malformed, "tcp.malformed", "segments with a bad length or checksum");
COUNTER(duplicates, "tcp.duplicates", "segments with data that we had already");
COUNTER(outside_window, "tcp.outside_window", "segments that went beyond our window");
COUNTER(listen_drops, "tcp.listen_drops",
        "connections turned away or dropped because a listener's queue was full");

/* Returns the value of the MSS option; or 0, if there is none or the options are malformed. */
static uint32_t find_mss(const uint8_t *option, const uint8_t *end)
{
	while (option < end && *option != TCP_OPTION_END) {
		size_t length = *option == TCP_OPTION_NOP ? 1 : end - option >= 2 ? option[1] : 0;

		if (length == 0 || length > (size_t)(end - option))
			break;
		if (*option == TCP_OPTION_MSS && length == 4)
			return option[2] << 8 | option[3];
		option += length;
	}
	return 0;
}

/* Returns false if the segment has a bad length or checksum, or was broadcast. */
static bool parse(const struct datagram *datagram, struct segment *segment)
{
	const struct tcp_header *header = datagram->payload;
	size_t header_length = datagram->length >= sizeof *header ? header->words * 4 : 0;

	if (header_length < sizeof *header || header_length > datagram->length || datagram->is_broadcast ||
	    (!datagram->is_local && ip_transport_checksum(datagram->source, datagram->destination,
	                                                  IPPROTO_TCP, header, datagram->length)))
		return false;
	*segment = (struct segment){
		.local = { datagram->destination, ntohs(header->destination) },
		.remote = { datagram->source, ntohs(header->source) },
		.sequence = ntohl(header->sequence),
		.acknowledgement = ntohl(header->acknowledgement),
		.flags = header->flags,
		.window = ntohs(header->window),
		.data = (const char *)header + header_length,
		.length = datagram->length - header_length,
	};
	if (header->flags & TCP_SYN)
		segment->mss = find_mss((const uint8_t *)(header + 1), (const uint8_t *)segment->data);
	return true;
}

/* Answers a segment that belongs to no connection. We use its own numbers, so that its sender obeys. */
static void reply_with_reset(const struct segment *segment)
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

static void process_window(struct connection *connection, const struct segment *segment)
{
	connection->snd_wnd = segment->window;
	connection->snd_wl1 = segment->sequence;
	connection->snd_wl2 = segment->acknowledgement;
}

/* Learns the peer's initial sequence number and MSS. Any data in the SYN is dropped, and will come again. */
static void process_syn(struct connection *connection, const struct segment *segment)
{
	struct buffer *received = &connection->socket.received;

	connection->rcv_adv = received->start = received->end = segment->sequence + 1;
	connection->mss = MIN(connection->mss, segment->mss ? MAX(segment->mss, SMALLEST_MSS) : DEFAULT_MSS);
	process_window(connection, segment);
	tcp_start_congestion_control(connection);
}

/*
 * Returns whether the accept queue has room. If it is full, a half-open connection that has already timed out
 * once is dropped. Otherwise a SYN flood, whose handshakes are never completed, would keep it full.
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

/* A passive open: a SYN makes a new connection in the accept queue, which answers with SYN and ACK. */
static void receive_in_listen(struct connection *listener, const struct segment *segment)
{
	struct route route;

	if (segment->flags & TCP_ACK)
		reply_with_reset(segment);
	if ((segment->flags & (TCP_SYN | TCP_ACK | TCP_RST | TCP_FIN)) != TCP_SYN ||
	    ip_route(&route, segment->local.address, segment->remote.address) < 0 ||
	    !make_room_in_queue(listener))
		return;

	struct socket *socket = tcp_protocol.create(&tcp_protocol);
	if (!socket)
		return;

	struct connection *connection = connection_of(socket);
	connection->inet.local = segment->local;
	connection->inet.remote = segment->remote;
	connection->socket.options = listener->socket.options;
	connection->no_delay = listener->no_delay;
	connection->is_orphan = true; /* until it is accepted */
	connection->listener = listener;
	list_append(&listener->queue, &connection->queue_link);
	listener->queued++;
	tcp_begin(connection, TCP_SYN_RECEIVED, &route);
	process_syn(connection, segment);
	tcp_output(connection);
}

/* Our SYN has been acknowledged, which completes the three-way handshake. Wakes accept() or connect(). */
static void establish(struct connection *connection)
{
	connection->state = TCP_ESTABLISHED;
	connection->snd_nxt = ++connection->snd_una;
	tcp_note_established(connection);
	wake_all(connection->listener ? &connection->listener->socket.changed : &connection->socket.changed);
}

static void receive_in_syn_sent(struct connection *connection, const struct segment *segment)
{
	bool acknowledges = segment->flags & TCP_ACK;

	if (acknowledges && segment->acknowledgement != connection->snd_una + 1) {
		reply_with_reset(segment);
	} else if (segment->flags & TCP_RST) {
		if (acknowledges)
			tcp_close(connection, ECONNREFUSED);
	} else if (segment->flags & TCP_SYN) {
		process_syn(connection, segment);
		if (acknowledges)
			establish(connection);
		else
			connection->state = TCP_SYN_RECEIVED; /* a simultaneous open */
		connection->ack_is_due = true;
		tcp_output(connection);
	}
}

/*
 * Trims the segment to our window: from its front what we have had already, and from its end what we have no
 * room for. Returns false if it lies so far outside that even its ACK should be ignored.
 */
static bool trim(struct connection *connection, struct segment *segment)
{
	uint32_t expected = rcv_nxt(connection), old = expected - segment->sequence;

	if (seq_before(segment->sequence, expected)) {
		duplicates += segment->length > 0;
		connection->ack_is_due = true;
		if (old > segment->length)
			segment->flags &= ~TCP_FIN;
		segment->data += MIN(old, segment->length);
		segment->length -= MIN(old, segment->length);
		segment->sequence = expected;
		if (old > FURTHEST_BEHIND)
			return false;
	}

	uint32_t window = seq_before(expected, connection->rcv_adv) ? connection->rcv_adv - expected : 0;
	uint32_t offset = segment->sequence - expected;
	if (offset <= BUFFER_CAPACITY + 1 && segment->length == 0 && !(segment->flags & TCP_FIN))
		return true; /* a pure ACK needs no answer, even beyond a window that we have shrunk */
	if (offset > window || segment->length > window - offset) {
		outside_window++;
		connection->ack_is_due = true;
		segment->flags &= ~TCP_FIN;
		segment->length = offset < window ? window - offset : 0;
	}
	return offset <= window + 1; /* a probe of a zero window may be one byte beyond it */
}

/* Returns false if that closed the connection, which may then have been freed. */
static bool process_ack_of_fin(struct connection *connection)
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
 * Takes the peer's window from the segment, and drops from the send buffer what it acknowledges.
 * `is_pure_ack` says that it had no data or FIN, even before trimming. Returns false if that closed the
 * connection.
 */
static bool process_ack(struct connection *connection, const struct segment *segment, bool is_pure_ack)
{
	uint32_t acknowledged = segment->acknowledgement - connection->snd_una,
	         old_window = connection->snd_wnd;

	if (seq_before(segment->acknowledgement, connection->snd_una))
		return true;
	/* Segments may be reordered, so take the window only from one that is no older than the last. */
	if (seq_before(connection->snd_wl1, segment->sequence) || acknowledged > 0 ||
	    (connection->snd_wl1 == segment->sequence &&
	     !seq_before(segment->acknowledgement, connection->snd_wl2)))
		process_window(connection, segment);

	/* A peer that has shrunk its window drops what we sent beyond the new edge, so resend. */
	uint32_t edge = segment->acknowledgement + connection->snd_wnd;
	if (seq_before(edge, connection->snd_una + old_window) && seq_before(edge, connection->snd_nxt))
		connection->snd_nxt = connection->snd_una;

	if (acknowledged == 0) {
		if (connection->snd_wnd == 0 && !connection->is_orphan)
			connection->timeouts = 0; /* a peer that answers probes may stall us for ever */
		else if (is_pure_ack && connection->snd_wnd == old_window &&
		         connection->snd_una != connection->snd_max)
			tcp_note_duplicate_ack(connection);
		return true;
	}

	bool includes_fin = acknowledged > buffer_length(&connection->send_buffer);
	buffer_consume(&connection->send_buffer, acknowledged - includes_fin);
	connection->snd_una = segment->acknowledgement;
	if (seq_before(connection->snd_nxt, connection->snd_una))
		connection->snd_nxt = connection->snd_una;
	tcp_note_new_ack(connection, acknowledged);

	/* A writer is woken only once half of the buffer is free, to save a task switch for each ACK. */
	if (buffer_length(&connection->send_buffer) <= connection->socket.options.send_size / 2)
		wake_all(&connection->socket.changed);
	return !includes_fin || process_ack_of_fin(connection);
}

static void process_fin(struct connection *connection)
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
 * A reset is obeyed only if it has exactly the sequence number that we expect, which a forger can hardly
 * guess. One that is merely near gets a "challenge ACK" (RFC 5961), and a genuine sender answers that
 * exactly.
 */
static void receive_reset(struct connection *connection, const struct segment *segment)
{
	uint32_t expected = rcv_nxt(connection);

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

/* For SYN_RECEIVED and all later states. Returns false if the connection was closed, and may be freed. */
static bool receive_synchronized(struct connection *connection, struct segment *segment)
{
	bool is_pure_ack = segment->length == 0 && !(segment->flags & TCP_FIN);

	if (segment->flags & TCP_SYN) {
		/*
		 * In SYN_RECEIVED the peer may repeat its SYN: because our answer was lost or, with an ACK,
		 * to finish a simultaneous open. Any other SYN only gets a challenge ACK.
		 */
		bool is_repeat =
		        connection->state == TCP_SYN_RECEIVED && segment->sequence + 1 == rcv_nxt(connection);

		connection->ack_is_due = true;
		if (!is_repeat)
			return true;
		segment->sequence++;
	}
	if (!trim(connection, segment) || !(segment->flags & TCP_ACK))
		return true;

	if (connection->state == TCP_SYN_RECEIVED) {
		if (segment->acknowledgement != connection->snd_una + 1) {
			reply_with_reset(segment);
			return true;
		}
		establish(connection);
	}
	if (seq_before(connection->snd_max, segment->acknowledgement)) { /* we never sent that */
		connection->ack_is_due = true;
		return true;
	}
	if (!process_ack(connection, segment, is_pure_ack))
		return false;

	if (connection->fin_received || (segment->length == 0 && !(segment->flags & TCP_FIN)))
		return true;
	if (segment->length > 0 && connection->is_orphan && !connection->listener) {
		tcp_abort(connection,
		          0); /* the program has closed the socket, so nobody will read this data */
		return false;
	}
	if (tcp_process_data(connection, segment))
		process_fin(connection);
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
	    seq_before(rcv_nxt(connection), segment.sequence)) {
		/* A new connection may replace the old one, since its sequence numbers are all higher. */
		tcp_close(connection, 0);
		connection = NULL;
	}
	if (!connection)
		connection = tcp_find_listener(segment.local);

	if (!connection)
		reply_with_reset(&segment);
	else if (connection->state == TCP_LISTEN)
		receive_in_listen(connection, &segment);
	else if (connection->state == TCP_SYN_SENT)
		receive_in_syn_sent(connection, &segment);
	else if (segment.flags & TCP_RST)
		receive_reset(connection, &segment);
	else if (receive_synchronized(connection, &segment))
		tcp_output(connection);
}
