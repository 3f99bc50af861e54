/*
 * The sending side of the sliding window. Whenever anything changes, tcp_output() works out afresh what may
 * be sent: as much as both the peer's window (flow control) and the congestion window allow, in full segments
 * where it can. No packets are kept. A segment that must be retransmitted is built again from the send
 * buffer.
 */
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/net/inet/tcp.h"

#define MSS_OPTION_SIZE 4

static struct list stalled = LIST_INIT(stalled); /* connections that found their interface full */

COUNTER(segments_out, "tcp.segments_out", "TCP segments sent");
COUNTER(bytes_out, "tcp.bytes_out", "bytes of data sent, repeats included");
COUNTER(resets_out, "tcp.resets_out", "resets sent");
COUNTER(delayed_acks, "tcp.delayed_acks", "acknowledgements sent because no data came to carry them");
COUNTER(probes, "tcp.window_probes", "probes of a closed window");

/* Builds a segment and hands it to IP. Its data, if it has any, is copied from `source`. */
static void transmit(const struct route *route, const struct segment *segment, const struct buffer *source)
{
	struct tcp_header *header = ip_outgoing_payload();
	size_t header_length = sizeof *header + (segment->mss ? MSS_OPTION_SIZE : 0),
	       length = header_length + segment->length;

	*header = (struct tcp_header){
		.source = htons(segment->local.port),
		.destination = htons(segment->remote.port),
		.sequence = htonl(segment->sequence),
		.acknowledgement = htonl(segment->acknowledgement),
		.words = header_length / 4,
		.flags = segment->flags,
		.window = htons(segment->window),
	};
	if (segment->mss)
		memcpy(header + 1,
		       (uint8_t[]){ TCP_OPTION_MSS, MSS_OPTION_SIZE, segment->mss >> 8, segment->mss },
		       MSS_OPTION_SIZE);
	if (segment->length > 0)
		buffer_fetch(source, segment->sequence, (char *)header + header_length, segment->length);
	if (!route->interface->is_loopback)
		header->checksum =
		        ip_transport_checksum(route->source, route->destination, IPPROTO_TCP, header, length);
	segments_out++;
	bytes_out += segment->length;
	ip_send(route, IPPROTO_TCP, length);
}

void tcp_send_reset(struct endpoint local, struct endpoint remote, uint32_t sequence,
                    uint32_t acknowledgement, uint8_t flags)
{
	struct route route;

	if (ip_route(&route, local.address, remote.address) < 0)
		return;
	resets_out++;
	transmit(&route,
	         &(struct segment){ local, remote, sequence, acknowledgement, .flags = TCP_RST | flags },
	         NULL);
}

/*
 * Returns how many bytes our advertised window can grow by. It grows only by a whole segment or half the
 * buffer, since smaller steps would have the peer send tiny segments: silly window syndrome (RFC 1122).
 */
static uint32_t window_gain(const struct connection *connection)
{
	const struct socket *socket = &connection->socket;
	uint32_t size = MIN(socket->options.receive_size, buffer_limit(&socket->received));

	/*
	 * Data was just dropped for want of memory, and memory may look free only because of that. A large
	 * window would have the peer send it again, to be dropped again, for ever.
	 */
	if (connection->lacked_memory)
		size = MIN(size, PAGE_SIZE);

	uint32_t edge = socket->received.start + size;
	return seq_before(edge, connection->rcv_adv + MIN(size / 2, connection->mss))
	               ? 0
	               : edge - connection->rcv_adv;
}

/*
 * Sends one segment, which also carries our latest ACK and window. Returns false if the interface is full;
 * tcp_resume() then tries again later. With no route it returns true, as if the network had lost the segment.
 */
static bool send_segment(struct connection *connection, uint32_t sequence, uint32_t length, uint8_t flags)
{
	struct segment segment = { connection->inet.local, connection->inet.remote, sequence, .flags = flags,
		                   .length = length };
	struct route route;
	bool has_route = ip_route(&route, segment.local.address, segment.remote.address) == 0;

	if (has_route && !interface_has_room(route.interface)) {
		if (list_is_empty(&connection->stalled_link))
			list_append(&stalled, &connection->stalled_link);
		return false;
	}

	if (connection->state == TCP_SYN_SENT) {
		segment.window = connection->socket.options.receive_size;
	} else {
		connection->rcv_adv += window_gain(connection);
		segment.flags |= TCP_ACK;
		segment.acknowledgement = rcv_nxt(connection);
		if (seq_before(segment.acknowledgement, connection->rcv_adv))
			segment.window = connection->rcv_adv - segment.acknowledgement;
	}
	if (connection->segments_to_ack > 0)
		net_timer_cancel(&connection->delayed_ack);
	connection->segments_to_ack = 0;
	connection->ack_is_due = false;

	if (has_route && (flags & TCP_SYN))
		segment.mss = tcp_mss_for(&route);
	if (has_route)
		transmit(&route, &segment, &connection->send_buffer);
	return true;
}

static bool must_send_fin(const struct connection *connection)
{
	return connection->state == TCP_FIN_WAIT_1 || connection->state == TCP_CLOSING ||
	       connection->state == TCP_LAST_ACK;
}

/* Sends data, with the FIN if that comes next. Returns how many sequence numbers that used, or 0. */
static uint32_t send_data(struct connection *connection, uint32_t sequence, uint32_t length)
{
	bool is_last = sequence + length == connection->send_buffer.end,
	     has_fin = is_last && must_send_fin(connection);

	if (!send_segment(connection, sequence, length,
	                  (is_last && length ? TCP_PSH : 0) | (has_fin ? TCP_FIN : 0)))
		return 0;
	tcp_note_sent(connection, sequence, sequence + length + has_fin);
	return length + has_fin;
}

/*
 * Whether to send `length` bytes, less than a full segment, of the `waiting` bytes that are unsent. This is
 * Nagle's algorithm (RFC 896) with Minshall's change: a short segment waits while an earlier short one is
 * unacknowledged. So a typist's keys are gathered up, but the tail of a large write is not held back.
 */
static bool may_send_short(const struct connection *connection, uint32_t length, uint32_t waiting)
{
	if (length < waiting) /* a window is the limit: wait for ACKs to open it, if any are coming */
		return length > 0 && connection->snd_nxt == connection->snd_una;
	if (must_send_fin(connection))
		return true;
	return length > 0 && (connection->no_delay || !seq_before(connection->snd_una, connection->snd_sml) ||
	                      seq_before(connection->snd_nxt, connection->snd_max));
}

/* Sends the segment at snd_nxt, if the windows allow. Returns whether it did. */
static bool send_next(struct connection *connection)
{
	if (seq_before(connection->send_buffer.end, connection->snd_nxt)) /* even the FIN has been sent */
		return false;

	/* Limited transmit (RFC 3042): a duplicate ACK means that a segment has left the network. */
	uint32_t allowance =
	        connection->cwnd +
	        (connection->in_fast_recovery ? 0 : connection->duplicate_acks * connection->mss);
	uint32_t limit = MIN(connection->snd_wnd, allowance),
	         in_flight = connection->snd_nxt - connection->snd_una;
	uint32_t waiting = connection->send_buffer.end - connection->snd_nxt;
	uint32_t length = MIN(MIN(waiting, connection->mss), limit > in_flight ? limit - in_flight : 0);

	if (length < connection->mss && !may_send_short(connection, length, waiting))
		return false;

	uint32_t sent = send_data(connection, connection->snd_nxt, length);
	connection->snd_nxt += sent;
	if (sent > 0 && length < connection->mss)
		connection->snd_sml = connection->snd_nxt;
	else if (seq_before(connection->snd_sml, connection->snd_una))
		connection->snd_sml = connection->snd_una; /* or after 2 GB it would wrap, and seem ahead */
	return sent > 0;
}

static void send_syn(struct connection *connection)
{
	if (send_segment(connection, connection->snd_una, 0, TCP_SYN)) {
		connection->snd_nxt = connection->snd_una + 1;
		tcp_note_sent(connection, connection->snd_una, connection->snd_nxt);
	}
}

void tcp_output(struct connection *connection)
{
	if (connection->state >= TCP_ESTABLISHED) {
		while (send_next(connection))
			continue;
		if (connection->ack_is_due)
			send_segment(connection, connection->snd_max, 0, 0);
	} else if (connection->state < TCP_SYN_SENT) {
		return;
	} else if (connection->snd_nxt == connection->snd_una || connection->ack_is_due) {
		send_syn(connection);
	}
	tcp_keep_timer_running(connection);
}

void tcp_retransmit_first(struct connection *connection)
{
	uint32_t sent_before =
	        MIN(connection->snd_max - connection->snd_una, buffer_length(&connection->send_buffer));

	send_data(connection, connection->snd_una, MIN(sent_before, connection->mss));
}

/*
 * The update that opens a zero window may be lost, and nobody retransmits an ACK. So we ask: an empty segment
 * with an old sequence number makes the peer answer with an ACK, which has its current window.
 */
void tcp_send_window_probe(struct connection *connection)
{
	probes++;
	send_segment(connection, connection->snd_una - 1, 0, 0);
}

/* A window update is worth a segment of its own only if it at least doubles what the peer may send. */
void tcp_update_window(struct connection *connection)
{
	if (connection->state < TCP_ESTABLISHED || connection->fin_received)
		return;

	connection->lacked_memory = false;
	uint32_t gain = window_gain(connection);
	if (gain > 0 && gain >= connection->rcv_adv - rcv_nxt(connection)) {
		connection->ack_is_due = true;
		tcp_output(connection);
	}
}

void tcp_delayed_ack_expired(struct net_timer *timer)
{
	struct connection *connection = container_of(timer, struct connection, delayed_ack);

	delayed_acks++;
	connection->ack_is_due = true;
	tcp_output(connection);
}

/* Round robin. A connection that stalls again goes to the back of the list, and the rest must wait too. */
void tcp_resume(void)
{
	while (!list_is_empty(&stalled)) {
		struct connection *connection = list_first(&stalled, struct connection, stalled_link);

		list_detach(&connection->stalled_link);
		tcp_output(connection);
		if (!list_is_empty(&connection->stalled_link))
			return;
	}
}
